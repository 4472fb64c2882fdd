# Copyright (c) the evenkeel.cluster contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Tells the playbook which hosts each phase is for."""

from __future__ import annotations

DOCUMENTATION = r"""
name: internal_hosts
short_description: Internal to the collection's playbooks
version_added: 0.1.0
author: The evenkeel.cluster contributors (!UNKNOWN)
description:
  - Names the hosts of each phase of a run, in order, and none once the run has failed.
  - B(This plugin is private.) It can change or go in any release.
options:
  _terms:
    description: The phase.
    required: true
"""

RETURN = r"""
_raw:
  description: Host names.
  type: list
  elements: str
"""

from collections.abc import Callable
from typing import Any

from ansible import constants
from ansible.errors import AnsibleError
from ansible.plugins.lookup import LookupBase

from ..module_utils.rules.findings import Failure
from ..module_utils.rules.plans import plans
from ..plugin_utils.run import Run
from ..plugin_utils.steps import abrupt_end, backup, cluster_proof, diagnostics, report, tags

# An empty `hosts:` is an error. This pattern matches nothing, without a warning.
NOBODY = ["!all"]


def _turns(run: Run) -> tuple[list[str], list[str]]:
    """The plan's order, cut where the add-ons are proven: after any unfinished agent, which would hold them up."""
    due = [entry for entry in run.plan if entry.due]
    cut = max((number for number, entry in enumerate(due, 1) if entry.role == "server" or entry.unfinished), default=0)
    return [entry.host for entry in due[:cut]], [entry.host for entry in due[cut:]]


def _batches(run: Run, hosts: list[str]) -> list[int]:
    """The play's `serial`."""
    wanted = set(hosts)
    sizes = [len(batch) for batch in plans.batches([entry for entry in run.plan if entry.host in wanted], run.width)]
    return sizes if max(sizes, default=1) > 1 else [1]


def _staged(run: Run) -> list[str]:
    return [entry.host for entry in run.plan if entry.staged]


def _api_source(run: Run) -> list[str]:
    hosts = sorted(
        run.known_hosts(),
        key=lambda host: (
            not host.has_apiserver,
            not host.is_server,
            host.service_state != "active",
        ),
    )
    return [hosts[0].name if hosts else run.load("first")]


def _stranded(run: Run) -> list[str]:
    found = [host.name for host in plans.stranded(run.hosts())]
    return [name for name in found if name in run.load("selected")][:1]


def _rolling_back(run: Run, *roles: str) -> list[str]:
    return [entry.host for entry in run.plan if entry.due and entry.role in roles]


def _share(run: Run, hosts: list[str], worker: str) -> list[str]:
    """Each host inside --limit does its own work, and by delegation a part of that of the hosts outside."""
    selected = run.load("selected")
    inside = set(selected)
    outside = [name for name in hosts if name not in inside]
    return [worker] * (worker in hosts) + outside[selected.index(worker) :: len(selected)]


def _workers(run: Run, hosts: list[str]) -> list[str]:
    selected, wanted = run.load("selected"), set(hosts)
    outside = len(wanted - set(selected))
    return [name for index, name in enumerate(selected) if name in wanted or index < outside]


WORK: dict[str, Callable[[Run], list[str]]] = {
    "all": lambda run: run.load("hosts"),
    "staged": _staged,
    "probed": cluster_proof.hosts,
    "backing up": backup.holders,
    "untidy": lambda run: run.load("untidy", []),
}
PLAYS: dict[str, Callable[[Run], list[str]]] = {
    "first": lambda run: [run.load("first")],
    "selected": lambda run: [name for name in run.load("selected") if name not in run.entries("ignored")],
    "turns": lambda run: [entry.host for entry in run.plan if entry.due],
    "servers": lambda run: _turns(run)[0],
    "agents": lambda run: _turns(run)[1],
    "stranded": _stranded,
    "unfinished": lambda run: [host.name for host in run.hosts() if host.rolls_back or host.restart_unfinished],
    "restorer": lambda run: [run.plan[0].host],
    "rolling back": lambda run: _rolling_back(run, "server", "agent"),
    "servers rolling back": lambda run: _rolling_back(run, "server"),
    "agents rolling back": lambda run: _rolling_back(run, "agent"),
    "first rolling back": lambda run: _rolling_back(run, "server")[:1],
}
# These have their hosts after a failure too.
ALWAYS: dict[str, Callable[[Run], list[str]]] = {
    "reporter": PLAYS["first"],
    "api source": _api_source,
    "every server": lambda run: [host.name for host in run.known_hosts() if host.is_server],
    "keeper": lambda run: report.keeper(run) or PLAYS["first"](run),
    "suspects": lambda run: diagnostics.reachable(run, diagnostics.suspects(run)) if run.load("report dir") else [],
}


def _hosts(run: Run, phase: str) -> list[str]:
    if phase in ALWAYS:
        return ALWAYS[phase](run)
    if phase == "first, or to report" and (run.failed or not run.halted):
        return PLAYS["first"](run)
    if run.halted:
        return NOBODY
    return (_workers(run, WORK[phase](run)) if phase in WORK else PLAYS[phase](run)) or NOBODY


def _after_begin(run: Run | None) -> None:
    """A play's hosts are looked up in ansible-playbook's own process, and whatever the tags are."""
    if run:
        abrupt_end.report_at_exit()
        return
    try:
        tags.explain_skipped_run()
    except Failure as failure:
        raise AnsibleError(str(failure)) from None


class LookupModule(LookupBase):  # type: ignore[misc]
    def run(self, terms: list[str], variables: dict[str, Any] | None = None, **_: object) -> list[Any]:
        """`PHASE` gives a play's hosts, and `PHASE, "share"` those that the current host works on.

        With "serial" or "strategy" it gives that keyword for a play of turns.
        A playbook's second play adds "after begin".
        """
        run, phase = Run.current(), terms[0]
        if terms[1:] == ["after begin"]:
            _after_begin(run)
        # A play of several hosts goes on without one that a hook has lost.
        if run and "inventory_hostname" not in (variables or {}):
            abrupt_end.record_lost_hooks(run)
        if terms[1:] in (["serial"], ["strategy"]):
            sizes = _batches(run, PLAYS[phase](run)) if run else [1]
            strategy = constants.DEFAULT_STRATEGY if sizes == [1] else "ansible.builtin.host_pinned"
            return sizes if terms[1] == "serial" else [strategy]
        if run is None:
            return NOBODY
        if terms[1:] == ["share"]:
            return _share(run, WORK[phase](run), (variables or {})["inventory_hostname"])
        return _hosts(run, phase)
