"""The plan of a round of reboots or restarts. Each node comes back on the release that it runs."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import Iterator, Sequence

from . import plans, restarts
from .findings import RERUN, Finding, warning
from .hosts import Host
from .nodes import Node
from .plans import Entry, Survey
from .versions import Version

NAME = "evenkeel-reboots"


@dataclass(frozen=True)
class Round:
    """No version tells a node that has had its turn from one that has not, so this does, until all have."""

    id: str
    mode: str
    since: str
    pending: list[str] = field(default_factory=list)
    done: list[str] = field(default_factory=list)

    def finish(self, name: str) -> Round:
        return replace(self, pending=sorted(set(self.pending) - {name}), done=sorted({*self.done, name}))


def carry_on(earlier: Round | None, fresh: Round) -> Round:
    """A node that was only restarted has not been rebooted, so another mode begins another round."""
    return earlier if earlier and earlier.mode == fresh.mode else fresh


def _action(survey: Survey, host: Host, entry: Entry, mode: str) -> tuple[str, str]:
    if mode != restarts.IF_REQUIRED:
        return plans.REBOOT if mode == restarts.ALWAYS else plans.RESTART, ""
    if host.asks_reboot == restarts.ASKS:
        return plans.REBOOT, "its OS asks for it"
    if host.name in survey.selected and survey.selected[host.name].patches:
        return plans.PATCH, "then reboot, if its OS asks for it"
    return (plans.RESTART, "") if entry.unfinished else (plans.DONE, "its OS asks for no reboot")


def make(survey: Survey, current: Round) -> list[Entry]:
    done = set(current.done)

    def choose(survey: Survey, node: Node, host: Host | None, blank: Entry) -> Entry:
        entry = replace(blank, staged=False, release=(host and host.settled) or node.version)
        if node.name in done and not entry.unfinished:
            return replace(entry, action=plans.DONE, reason="it has had its turn in this round", later=False)
        if host is None or (entry.action and not entry.later):
            return entry
        if entry.unfinished and (host.is_through(current.id) or (node.name in done and not host.restart_unfinished)):
            return replace(entry, action=plans.FINISH, reason=plans.UNFINISHED)
        action, reason = _action(survey, host, entry, current.mode)
        if entry.later and action != plans.DONE:
            return entry
        return replace(entry, action=action, reason=plans.UNFINISHED if entry.unfinished else reason, later=False)

    return plans.make(survey, choose)


def with_plan(current: Round, plan: Sequence[Entry]) -> Round:
    """A node that this run cannot reach stays pending, unless it is excluded or gone."""
    waiting = {each.node for each in plan if each.action == plans.LEAVE and each.reason != "excluded"}
    pending = {each.node for each in plan if each.due or each.later} | (waiting & set(current.pending))
    return replace(current, pending=sorted(pending))


def upgrade_unfinished(name: str) -> Finding:
    problem = f"{name} is still out: an upgrade began on it and did not finish."
    return Finding("node-unfinished", name, problem, "run that upgrade again first.")


def check(survey: Survey, plan: Sequence[Entry], earlier: Round | None, current: Round) -> Iterator[Finding | None]:
    hosts = {host.node: host for host in survey.hosts}
    if earlier == current and current.done:
        problem = f"This goes on with the round of {current.since}, in which {len(current.done)} nodes had their turn."
        remedy = f"to begin afresh instead, run `kubectl -n kube-system delete configmap {NAME}`."
        yield warning("round-continued", NAME, problem, remedy)
    for entry in [entry for entry in plan if entry.due]:
        host = hosts[entry.node]
        ours = bool(earlier and entry.node in earlier.pending + earlier.done) or bool(host.round)
        if entry.unfinished and (not ours or (host.restart_unfinished and not host.round)):
            yield upgrade_unfinished(entry.node)
            continue
        yield host.changes_release(entry.release)
        yield host.floating_address()
        if survey.selected[host.name].keep_pods and current.mode == restarts.RESTART_ONLY:
            yield host.cannot_keep_pods(Version.parse(entry.release)) if host.on_disk == entry.release else None


def check_hosts(survey: Survey, plan: Sequence[Entry]) -> Iterator[Finding | None]:
    """What speaks against a reboot, in an upgrade too."""
    hosts, mode = {host.name: host for host in survey.hosts}, survey.settings.reboot
    boots = {node.name: node.boot_id for node in survey.nodes}
    for entry in plan if mode in restarts.REBOOTING else ():
        is_judged = entry.restarts or (entry.release and entry.action == plans.DONE and entry.host in survey.selected)
        if is_judged and mode == restarts.IF_REQUIRED and hosts[entry.host].asks_reboot == restarts.UNKNOWN:
            problem = f"{entry.node} cannot tell whether it needs a reboot: `needs-restarting -r` gives no answer."
            remedy = f"install dnf-plugins-core or yum-utils there, or set evenkeel_reboot=always; then {RERUN}."
            yield Finding("reboot-need-unknown", entry.node, problem, remedy)
        if entry.restarts and survey.selected[entry.host].keep_pods:
            problem = f"{entry.node} cannot keep its pods through a reboot."
            yield Finding("drain-needed", entry.node, problem, "turn evenkeel_keep_pods off for it.")
        if entry.restarts and survey.own_boot and boots[entry.node] == survey.own_boot:
            problem = f"This playbook runs on {entry.node}, and would end with its reboot."
            remedy = f"run it from another machine, or leave that node out with --limit '!{entry.host}'."
            yield Finding("own-node", entry.node, problem, remedy, waivable=True)
