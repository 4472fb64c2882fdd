"""The start of a run: its input, and the hosts that it is about."""

from __future__ import annotations

import contextlib
import getpass
import re
import secrets
import socket
from collections.abc import Collection, Iterator, Mapping
from dataclasses import asdict, replace
from typing import Any

from ...module_utils.cluster import gates
from ...module_utils.cluster.api import now
from ...module_utils.rules.findings import Failure, Finding, Trouble, refuse, waive
from ...module_utils.rules.inputs import inventories, reboot_modes, settings
from ...module_utils.rules.inputs.gates import Gate
from ...module_utils.rules.inputs.settings import Settings
from ...module_utils.rules.reports import reports
from .. import command_line, connecting
from ..actions import Result, record_failure
from ..releases import web
from ..run import Run, storable
from ..task import Task
from . import backup, hooks, report_files, tags

INSTALLERS_VERSIONS = ("rke2_version", "rke2_install_version", "k3s_version")


def _identity() -> str:
    user = "unknown"
    # An execution environment may run under a user id that has no name.
    with contextlib.suppress(KeyError, OSError):
        user = getpass.getuser()
    return f"{user}@{socket.gethostname()}/{secrets.token_hex(4)}"


def no_hosts(problem: str) -> Failure:
    return Failure(Finding("no-hosts", "inventory", problem, "check -i, --limit and evenkeel_hosts."))


def _ours(variables: Mapping[str, Any]) -> dict[str, Any]:
    return {name: variables[settings.PREFIX + name] for name in settings.NAMES if settings.PREFIX + name in variables}


def _referred_to(variables: Mapping[str, Any]) -> set[str]:
    """`variables` are not yet templated. An earlier job's result may quote the very name that it refused."""
    names = [name for name in variables if name.startswith(settings.PREFIX) and name != f"{settings.PREFIX}result"]
    texts = [str(variables[name]) for name in names if not settings.too_large("artifacts_ca", variables[name])]
    return {word for text in texts if "{{" in text or "{%" in text for word in re.findall(r"\w+", text)}


def misspellings(variables: Mapping[str, Any], extra_vars: Collection[str] = ()) -> list[Finding]:
    """A registered result, or a name that ours refer to, is the user's own."""
    odd = settings.unknown_variables(list(variables), extra_vars)
    used = _referred_to(variables) if odd else set()

    def is_own(name: str) -> bool:
        is_registered = name not in extra_vars and isinstance(variables[name], Mapping) and "changed" in variables[name]
        return name in used or is_registered

    return [each for each in odd if not is_own(each.object)]


def _words_in_use(task: Task) -> Iterator[set[str]]:
    """For each host, the names that its evenkeel_ variables refer to and the words of its hooks."""
    hostvars = task.variables["hostvars"]
    # The variables of an import_playbook are the play's, and no host's.
    own = {key: value for key, value in task.variables.items() if key.startswith(f"{settings.PREFIX}hook_")}
    yield _referred_to(task.variables) | hooks.words(task.given(own))
    for name in task.options["hosts"]:
        raw, templated = hostvars.raw_get(name), hostvars[name]
        given = task.given({key: templated[key] for key in raw if key.startswith(f"{settings.PREFIX}hook_")})
        yield _referred_to(raw) | hooks.words(given)


def _without_effect(task: Task, variables: Mapping[str, Any]) -> list[Finding]:
    """What was typed, and would change nothing. What is typed holds for every host, so any of them may use it."""
    typed = command_line.read()
    odd = misspellings(variables, typed.extra_vars)
    unused = {each.object for each in odd if each.id == "variable-unknown" and each.blocks} | set(typed.skip_tags)
    for words in _words_in_use(task) if unused else ():
        unused -= words
        if not unused:
            break
    found = [each for each in odd if each.id != "variable-unknown" or not each.blocks or each.object in unused]
    found += filter(None, map(settings.stray_words, typed.pairs))
    return found + tags.skipped_in_vain(lambda tag: tag not in unused)


def _given(task: Task, variables: Mapping[str, Any], raw: Mapping[str, Any]) -> tuple[dict[str, Any], list[Finding]]:
    """The values, and why some cannot be read. Size comes first, as templating and YAML take long over a huge value."""
    given, unread = {}, []
    for name, value in {**_ours(task.variables), **_ours(raw)}.items():
        key = settings.PREFIX + name
        try:
            refuse([settings.too_large(name, value)])
            given.update(task.given({key: variables[key] if key in raw else value}))
        except Failure as failure:
            unread += failure.findings
        except RecursionError:
            unread.append(Finding("bad-input", key, f"{key} is not valid: it is nested too deeply."))
    return given, unread


def _read(task: Task, given: Mapping[str, object], variables: Mapping[str, Any]) -> Settings:
    odd = _without_effect(task, variables)
    task.warn([each for each in odd if not each.blocks])
    try:
        chosen = task.settings_from(given)
    except Failure as failure:
        found = failure.findings
        # It may name what is installed as well as what is wanted.
        for name in [name for name in INSTALLERS_VERSIONS if name in variables and not given.get("version")][:1]:
            hint = f" The inventory's {name} is taken only with -e 'evenkeel_version={{{{ {name} }}}}'."
            found = [replace(x, remedy=x.remedy + hint) if x.object == "evenkeel_version" else x for x in found]
        raise Failure(*(each for each in odd if each.blocks), *found) from None
    refuse(waive(odd, chosen.waivers))
    return chosen


def _prepare(task: Task, run: Run) -> None:
    certain, uncertain = inventories.divide(task.options["hosts"], task.variables["groups"])
    hosts, in_play = certain + uncertain, set(task.variables["ansible_play_hosts_all"])
    first = next((name for name in hosts if name in in_play), task.remote.name)
    run.save("first", first)
    # The play's first host may be outside the cluster, and so lack the variables of the cluster's group.
    hostvars, is_here = task.variables["hostvars"], first == task.remote.name
    variables = task.variables if is_here else hostvars.raw_get(first)
    given, unread = _given(task, variables if is_here else hostvars[first], variables)
    report_files.choose_folder(task, given.get("report_dir"))
    hooks.take_up_early(task, given)
    refuse(unread)
    if not hosts:
        raise no_hosts("The inventory holds no host to upgrade.")
    chosen = _read(task, given, variables)
    run.save("settings", asdict(storable(chosen)))
    hooks.check(task, chosen)
    connecting.require_libraries()
    web.authority_file(chosen.artifacts_ca)
    gates.validate(Gate(**each) for each in chosen.gates)
    backup.choose_folder(task, chosen.backup_dir)
    if run.playbook == reports.REBOOT and chosen.reboot == reboot_modes.NEVER:
        problem = "evenkeel_reboot is never, which leaves evenkeel.cluster.reboot nothing to do."
        remedy = "set it to always, if-required or restart-only."
        raise Failure(Finding("bad-input", "evenkeel_reboot", problem, remedy))
    for name in set(chosen.exclude_nodes) & set(task.variables["groups"]["all"]):
        run.append("excluded hosts", name)
    hosts = [name for name in hosts if name not in chosen.exclude_nodes]
    selected = [name for name in hosts if name in in_play]
    if not selected:
        raise no_hosts("--limit and evenkeel_exclude_nodes leave none of the cluster's hosts.")
    run.save("hosts", hosts)
    run.save("selected", selected)
    run.save("uncertain", uncertain)
    if run.playbook == reports.ROLLBACK:
        require_every_host([name for name in hosts if name not in uncertain], selected)


def require_every_host(hosts: list[str], selected: list[str]) -> None:
    if set(hosts) - set(selected):
        problem = "A rollback takes every node, so it does not go with --limit."
        raise Failure(Finding("bad-input", "--limit", problem, "name nodes that are gone in evenkeel_exclude_nodes."))


def begin(task: Task) -> Result:
    """Never fails as a task: that would end the playbook before its report."""
    run = task.run = Run.begin()
    task.waiter.subject, task.step = "input", "check"
    run.save("id", _identity())
    run.save("started", now())
    run.save("playbook", task.options["playbook"])
    run.save("like a slice", inventories.like_a_slice(task.variables))
    try:
        _prepare(task, run)
    except Trouble as trouble:
        record_failure(task, trouble)
    return {}
