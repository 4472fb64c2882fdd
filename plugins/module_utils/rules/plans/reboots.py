"""The plan of a rolling reboot, restart or rotation of the certificates. Each node keeps its release."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from typing import Collection, Iterator, Sequence

from ..drains.pods import listing
from ..findings import RERUN, Finding, warning
from ..hosts.hosts import Host
from ..inputs import reboot_modes
from ..releases.versions import Version
from . import plans
from .nodes import Node
from .plans import Entry, Survey

NAME, ROTATION = "evenkeel-reboots", "evenkeel-rotation"
# The mode of a rotation, beside those of evenkeel_reboot.
CERTIFICATES = "certificates"
# Shorter than a month, so that a forgotten rolling reboot does not excuse its nodes from the next monthly one.
LAPSE = timedelta(days=20)
HOOKS_CHANGED = "its hooks have changed since this rolling reboot did it"


@dataclass(frozen=True)
class RollingReboot:
    """No version shows which nodes have been rebooted, so this record does, until all are done.

    `active` is when a run last worked on it. `selectors` are those whose nodes are all done. `hooks` has, by node, the
    fingerprint of the hooks that it was done with. Format 1 lacks it.
    """

    FORMAT = 2

    id: str
    mode: str
    since: str
    active: str
    pending: list[str] = field(default_factory=list)
    done: list[str] = field(default_factory=list)
    selectors: list[str] = field(default_factory=list)
    hooks: dict[str, str] = field(default_factory=dict)

    @property
    def title(self) -> str:
        return "rotation" if self.mode == CERTIFICATES else "rolling reboot"

    @property
    def name(self) -> str:
        return ROTATION if self.mode == CERTIFICATES else NAME

    def id_with(self, hooks: str) -> str:
        """What a host records. With other hooks, it owes another restart."""
        return f"{self.id}-{hooks}" if hooks else self.id

    def finish(self, name: str, now: str, hooks: str = "") -> RollingReboot:
        pending, done = sorted(set(self.pending) - {name}), sorted({*self.done, name})
        return replace(self, active=now, pending=pending, done=done, hooks={**self.hooks, name: hooks})

    def has_lapsed(self, now: str) -> bool:
        return datetime.fromisoformat(now[:19]) - datetime.fromisoformat(self.active[:19]) > LAPSE


def carry_on(earlier: RollingReboot | None, fresh: RollingReboot, selector: str) -> RollingReboot:
    """A node that was only restarted has not been rebooted, and a command that has had its way asks for more."""
    is_same = earlier and earlier.mode == fresh.mode and selector not in earlier.selectors
    return earlier if earlier and is_same and not earlier.has_lapsed(fresh.since) else fresh


def _action(survey: Survey, host: Host, entry: Entry, mode: str) -> tuple[str, str]:
    if mode == CERTIFICATES:
        return plans.ROTATE, ""
    if mode != reboot_modes.IF_REQUIRED:
        return plans.REBOOT if mode == reboot_modes.ALWAYS else plans.RESTART, ""
    if host.asks_reboot in (reboot_modes.ASKS, reboot_modes.UNKNOWN):
        return plans.REBOOT, "its OS asks for it" if host.asks_reboot == reboot_modes.ASKS else "its OS cannot tell"
    if host.name in survey.selected and survey.selected[host.name].patches:
        return plans.PATCH, "then reboot, if its OS asks for it"
    return (plans.RESTART, "") if entry.unfinished else (plans.DONE, "its OS asks for no reboot")


def make(survey: Survey, current: RollingReboot) -> list[Entry]:
    done = set(current.done)

    def choose(survey: Survey, node: Node, host: Host | None, blank: Entry) -> Entry:
        entry = replace(blank, staged=False, release=(host and host.settled) or node.version)
        if host is None or (entry.action and not entry.later):
            return entry
        hooks = survey.hooks.get(host.name, "")
        is_done = node.name in done and current.hooks.get(node.name, hooks) == hooks
        if is_done and not entry.unfinished:
            action, reason = plans.DONE, f"this {current.title} has already done it"
        elif host.is_through(current.id_with(hooks)) or (is_done and not host.restart_unfinished):
            action, reason = plans.FINISH, "it has restarted, and is yet to be proven"
        else:
            action, reason = _action(survey, host, entry, current.mode)
            reason = HOOKS_CHANGED if node.name in done and action != plans.DONE else reason
        if entry.later and action != plans.DONE:
            return entry
        return replace(entry, action=action, reason=plans.UNFINISHED if entry.unfinished else reason, later=False)

    return plans.make(survey, choose)


def with_plan(current: RollingReboot, plan: Sequence[Entry]) -> RollingReboot:
    """A node outside --limit stays pending, if it was. One that is excluded, waived or gone does not."""
    waiting = {each.node for each in plan if each.reason == plans.LIMITED}
    pending = {each.node for each in plan if each.due or each.later} | (waiting & set(current.pending))
    return replace(current, pending=sorted(pending))


def after(current: RollingReboot, plan: Sequence[Entry], selector: str) -> RollingReboot | None:
    """What stays of the rolling reboot after a run that has not failed."""
    left = set(current.pending) & {each.node for each in plan if each.later or each.reason == plans.LIMITED}
    if not left:
        return None
    is_cut_short = any(each.node in left and each.reason != plans.UNSELECTED for each in plan)
    return current if is_cut_short else replace(current, selectors=sorted({*current.selectors, selector}))


def upgrade_unfinished(name: str) -> Finding:
    problem = f"{name} is unfinished: an upgrade began on it and did not complete."
    return Finding("node-unfinished", name, problem, "run that upgrade again first.")


def _earlier_reboot(plan: Sequence[Entry], earlier: RollingReboot, current: RollingReboot) -> Finding | None:
    give_up = f"`kubectl -n kube-system delete configmap {current.name}`"
    if earlier.id == current.id:
        problem = f"This goes on with the {current.title} of {current.since}, which has done {listing(current.done)}."
        return warning("round-continued", current.name, problem, f"to begin afresh instead, run {give_up}.")
    is_open = earlier.mode != current.mode and earlier.pending and not earlier.has_lapsed(current.since)
    if not (is_open and any(entry.due for entry in plan)):
        return None
    problem = f"The rolling reboot of {earlier.since} ({earlier.mode}) has yet to do {listing(earlier.pending)}."
    remedy = f"finish it with evenkeel_reboot={earlier.mode}, or give it up with {give_up}."
    return Finding("round-open", NAME, problem, remedy)


def check(
    _survey: Survey, plan: Sequence[Entry], earlier: RollingReboot | None, current: RollingReboot
) -> Iterator[Finding | None]:
    yield _earlier_reboot(plan, earlier, current) if earlier and earlier.done else None


def check_same_release(survey: Survey, plan: Sequence[Entry], own: Collection[str] = ()) -> Iterator[Finding | None]:
    """For every run that keeps the releases. `own` are the nodes that its record lists."""
    hosts, out = {host.node: host for host in survey.hosts}, {node.name for node in survey.nodes if node.taken_out}
    # The lock has a target only while upgrades hold it.
    ours = {*own, *out, *(() if survey.lock.target else survey.lock.out)}
    for entry in [entry for entry in plan if entry.due]:
        host = hosts[entry.node]
        if entry.unfinished and (entry.node not in ours or (host.restart_unfinished and not host.round)):
            yield upgrade_unfinished(entry.node)
            continue
        yield host.changes_release(entry.release)
        yield host.floating_address()
        if survey.selected[host.name].keep_pods and survey.settings.reboot not in reboot_modes.REBOOTING:
            yield host.cannot_keep_pods(Version.parse(entry.release)) if host.on_disk == entry.release else None


def check_hosts(survey: Survey, plan: Sequence[Entry]) -> Iterator[Finding | None]:
    """What speaks against a reboot, in an upgrade too."""
    hosts, mode = {host.name: host for host in survey.hosts}, survey.settings.reboot
    boots = {node.name: node.boot_id for node in survey.nodes}
    for entry in [entry for entry in plan if entry.restarts and mode in reboot_modes.REBOOTING]:
        if hosts[entry.host].asks_reboot == reboot_modes.UNKNOWN:
            problem = f"{entry.node} cannot tell whether it needs a reboot: `needs-restarting -r` gives no answer."
            remedy = f"install dnf-plugins-core or yum-utils there, or set evenkeel_reboot=always; then {RERUN}."
            yield Finding("reboot-need-unknown", entry.node, problem, remedy)
        if survey.selected[entry.host].keep_pods:
            problem = f"{entry.node} cannot keep its pods through a reboot."
            yield Finding("drain-needed", entry.node, problem, "turn evenkeel_keep_pods off for it.")
        if survey.own_boot and boots[entry.node] == survey.own_boot:
            problem = f"This playbook runs on {entry.node}, and would end with its reboot."
            remedy = f"run it from another machine, or leave that node out with --limit '!{entry.host}'."
            yield Finding("own-node", entry.node, problem, remedy, waivable=True)
