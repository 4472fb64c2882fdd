"""Begins a run, and checks its variables."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from ..module_utils.cluster import gates as gate_queries
from ..module_utils.rules.findings import Failure, Finding, Trouble, refuse, waive
from ..module_utils.rules.inputs import inventories, reboot_modes, settings
from ..module_utils.rules.inputs.gates import Gate
from ..module_utils.rules.inputs.settings import Settings
from ..module_utils.rules.plans import job_kinds, rollbacks
from ..module_utils.rules.plans.job_kinds import JobKind
from ..module_utils.rules.reports import fleets
from ..plugin_utils import connecting, failures
from ..plugin_utils.actions import Result, action
from ..plugin_utils.ansible_internals import command_line, plain
from ..plugin_utils.releases import web
from ..plugin_utils.state.run import Run
from ..plugin_utils.steps import hook_files, report_files, tags, variables
from ..plugin_utils.task import Task

INSTALLERS_VERSIONS = ("rke2_version", "rke2_install_version", "k3s_version")
HOOK_NAMES = [f"hook_{moment}" for moment in settings.HOOKS]


def _words_in_use(task: Task) -> Iterator[set[str]]:
    """For each host, the names that its evenkeel_ variables refer to and the words of its hooks."""
    for own in map(task.context.variables_of, task.options["hosts"]):
        yield variables.referred_to(own.raw) | hook_files.words(variables.given(own, HOOK_NAMES)[0])


def _without_effect(task: Task, raw: Mapping[str, Any]) -> list[Finding]:
    """What was typed, and would change nothing. What is typed holds for every host, so any of them may use it."""
    typed = command_line()
    odd = variables.misspellings(raw, typed.extra_vars)
    unused = {each.object for each in odd if each.id == "variable-unknown" and each.blocks} | set(typed.skip_tags)
    for words in _words_in_use(task) if unused else ():
        unused -= words
        if not unused:
            break
    found = [each for each in odd if each.id != "variable-unknown" or not each.blocks or each.object in unused]
    found += filter(None, map(settings.stray_words, typed.pairs))
    return found + tags.skipped_in_vain(lambda tag: tag not in unused)


def _misplaced(kind: JobKind, given: Mapping[str, object]) -> list[Finding]:
    """An inventory serves every playbook. But whoever names a node expects the others to be left alone."""
    extra_vars = command_line().extra_vars
    typed = [name for name in job_kinds.PARTICULAR if settings.PREFIX + name in extra_vars]
    named = [name for name in dict.fromkeys([*typed, "node"]) if str(given.get(name) or "").strip("[] ")]
    return [settings.without_effect(name, kind.name) for name in named if name not in (*kind.needs, *kind.uses)]


def _read(task: Task, given: Mapping[str, object], raw: Mapping[str, Any]) -> Settings:
    odd = _without_effect(task, raw)
    task.warn([each for each in odd if not each.blocks])
    try:
        chosen = variables.parse(given, task.run.kind)
    except Failure as failure:
        found = failure.findings
        # It may name what is installed as well as what is wanted.
        for name in [name for name in INSTALLERS_VERSIONS if name in raw and not given.get("version")][:1]:
            hint = f" The inventory's {name} is taken only with -e 'evenkeel_version={{{{ {name} }}}}'."
            found = [replace(x, remedy=x.remedy + hint) if x.object == "evenkeel_version" else x for x in found]
        raise Failure(*(each for each in odd if each.blocks), *found) from None
    refuse(waive(odd, chosen.waivers))
    refuse(_misplaced(task.run.kind, given))
    refuse(settings.missing(name) for name in task.run.kind.needs if not getattr(chosen, name))
    return chosen


def _make_failure_heard(task: Task, given: Mapping[str, object]) -> None:
    """A scheduled job with a bad variable must still write its report and run its hook."""
    if not task.check_mode and not task.run.kind.only_shows:
        folder = str(given.get("report_dir") or "").strip() or Settings().report_dir
        with task.run.setup.edit() as setup:
            setup.report_dir = report_files.writable_folder("evenkeel_report_dir", folder)
    # The full check names this hook's faults.
    with contextlib.suppress(Failure):
        with task.run.setup.edit() as setup:
            setup.settings = settings.read({"hook_on_failure": given.get("hook_on_failure")}, with_version=False)
        hook_files.check(task, setup.settings)


def _check_values(task: Task, chosen: Settings) -> None:
    kind = task.run.kind
    hook_files.check(task, chosen)
    connecting.require_libraries()
    web.authority_file(chosen.artifacts_ca)
    for gate in chosen.gates:
        web.authority_file(gate["ca"], "The `ca` of a gate")
    gate_queries.validate(Gate(**each) for each in chosen.gates)
    if chosen.backup_dir and kind.upgrades and not task.check_mode:
        with task.run.setup.edit() as setup:
            setup.backup_dir = report_files.writable_folder("evenkeel_backup_dir", chosen.backup_dir, 0o700)
    if kind.reboots and chosen.reboot == reboot_modes.NEVER:
        problem = "evenkeel_reboot is never, which leaves a rolling reboot nothing to do."
        remedy = "set it to always, if-required or restart-only."
        raise Failure(Finding("bad-input", "evenkeel_reboot", problem, remedy))


def _excludes_itself(task: Task, host: str) -> bool:
    """In a fleet, each cluster has a list of its own."""
    given = variables.given(task.context.variables_of(host), ["exclude_nodes"])[0]
    return host in settings.read_values(given)[0].get("exclude_nodes", ())


def _check(task: Task, run: Run) -> None:
    groups, in_play = plain(task.variables["groups"]), set(task.variables["ansible_play_hosts"])
    certain, uncertain = inventories.divide(task.options["hosts"], groups)
    # The play's first host may be outside the cluster, and so lack the variables of the cluster's group.
    first = next((name for name in certain + uncertain if name in in_play), task.remote.name)
    is_awx_job = "awx_job_id" in task.variables or "tower_job_id" in task.variables
    with run.setup.edit() as setup:
        setup.takes_hops, setup.is_awx_job = task.options["takes_hops"], is_awx_job
        setup.first, setup.awx_slice_of = first, inventories.like_a_slice(task.variables)
    own = task.context.variables_of(first)
    given, unread = variables.given(own)
    _make_failure_heard(task, given)
    refuse(unread)
    if not certain + uncertain:
        raise Failure(inventories.no_hosts("The inventory holds no host to upgrade."))
    chosen = _read(task, given, own.raw)
    with run.setup.edit() as setup:
        setup.settings, setup.cluster_name = chosen, fleets.name_of(chosen.cluster_name, certain or uncertain, groups)
    _check_values(task, chosen)
    hosts = [name for name in certain + uncertain if name not in chosen.exclude_nodes]
    if run.kind.only_shows:
        hosts = [name for name in hosts if not _excludes_itself(task, name)]
    if not in_play.intersection(hosts):
        raise Failure(inventories.no_hosts("--limit and evenkeel_exclude_nodes leave none of the cluster's hosts."))
    if run.kind.restores_backup:
        refuse([rollbacks.limited(set(hosts) - set(uncertain), in_play)])
    with run.setup.edit() as setup:
        setup.hosts, setup.selected = hosts, [name for name in hosts if name in in_play]
        setup.uncertain, setup.excluded = uncertain, [name for name in chosen.exclude_nodes if name in groups["all"]]


def begin(task: Task) -> Result:
    """Bad input is recorded, and does not fail the task: Ansible would drop the hosts that are to write the report."""
    if task.has_run:
        raise task.bad_input("an earlier run has not ended.", "apply the role evenkeel.cluster.finish first.")
    is_whole = len(task.variables["ansible_play_batch"]) == len(task.variables["ansible_play_hosts"])
    if not (is_whole and task.context.keeps_hosts_in_step):
        raise task.bad_input("the role prepare needs all hosts at once.", "take `serial` and `strategy` off its play.")
    run = Run.begin(job_kinds.PLAYBOOKS[task.options["job"]])
    task.join(run)
    task.waiter.subject = "input"
    try:
        _check(task, run)
    except Trouble as trouble:
        run.failures.add(failures.describe(task, trouble))
    return {}


ActionModule = action(begin, "check")
