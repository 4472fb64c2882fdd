"""The start of a run: its input, and the hosts that it is about."""

from __future__ import annotations

import contextlib
import getpass
import re
import secrets
import socket
from collections.abc import Mapping
from dataclasses import asdict, replace
from typing import Any

from ...module_utils.cluster import gates
from ...module_utils.cluster.api import now
from ...module_utils.rules import inventories, reports, restarts, settings
from ...module_utils.rules.findings import Failure, Finding, Trouble, refuse, waive
from ...module_utils.rules.gates import Gate
from ...module_utils.rules.settings import Settings
from .. import connecting, web
from ..actions import Result, record_failure
from ..run import Run, storable
from ..task import Task
from . import backup, hooks, report_files

INSTALLERS_VERSIONS = ("rke2_version", "rke2_install_version", "k3s_version")


def _identity() -> str:
    user = "unknown"
    # An execution environment may run under a user id that has no name.
    with contextlib.suppress(KeyError, OSError):
        user = getpass.getuser()
    return f"{user}@{socket.gethostname()}/{secrets.token_hex(4)}"


def no_hosts(problem: str) -> Failure:
    return Failure(Finding("no-hosts", "inventory", problem, "check -i, --limit and evenkeel_hosts."))


def misspellings(variables: Mapping[str, Any]) -> list[Finding]:
    """`variables` are not yet templated. A registered result, or a name that ours refer to, is the user's own."""
    odd = settings.strangers(list(variables))
    names = [name for name in variables if name.startswith(settings.PREFIX)] if odd else []
    used = set(re.findall(r"\w+", " ".join(str(variables[name]) for name in names)))

    def is_own(name: str) -> bool:
        return name in used or (isinstance(variables[name], Mapping) and "changed" in variables[name])

    return [each for each in odd if not is_own(each.object)]


def _read(task: Task, given: Mapping[str, object], variables: Mapping[str, Any]) -> Settings:
    odd = misspellings(variables)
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
    given = {**task.given(), **({} if is_here else task.given(hostvars[first]))}
    report_files.choose_folder(task, given.get("report_dir"))
    hooks.take_up_early(task, given)
    if not hosts:
        raise no_hosts("The inventory holds no host to upgrade.")
    chosen = _read(task, given, task.variables if is_here else hostvars.raw_get(first))
    run.save("settings", asdict(storable(chosen)))
    hooks.check(task, chosen)
    connecting.require_libraries()
    web.authority_file(chosen.artifacts_ca)
    gates.validate(Gate(**each) for each in chosen.gates)
    backup.choose_folder(task, chosen.backup_dir)
    if run.playbook == reports.REBOOT and chosen.reboot == restarts.NEVER:
        problem = "evenkeel_reboot is never, which leaves evenkeel.cluster.reboot nothing to do."
        remedy = "set it to always, if-required or restart-only."
        raise Failure(Finding("bad-input", "evenkeel_reboot", problem, remedy))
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
