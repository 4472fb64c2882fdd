"""Whether a Ceph cluster that Rook runs has recovered, and whether it can spare a node."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from typing import Collection, Iterator, Mapping, Sequence

from ..drains.pods import listing
from ..findings import RERUN, Finding, waive_as, warning

OSD, MON = "osd", "mon"
# With one of these health checks failing, the loss of another OSD may stop I/O. Without a manager the placement
# groups' states are stale, and "error" is what Rook writes when Ceph does not answer.
DATA_CHECKS = ("PG_AVAILABILITY", "PG_DEGRADED", "MGR_DOWN", "error")
FILESYSTEM_CHECKS = ("FS_DEGRADED", "MDS_ALL_DOWN")
# Their messages begin with how many daemons are down: "2 osds down", "1/3 mons down, quorum a,b".
DOWN_CHECKS = {"OSD_DOWN": OSD, "MON_DOWN": MON}
# The placement groups of an OSD that has just started have yet to peer and report.
PEERING_SECONDS = 15


@dataclass(frozen=True)
class Daemon:
    """An OSD or a monitor. `node` is where it runs or must run. It is stranded if that node's cordon keeps it off."""

    name: str
    kind: str
    node: str = ""
    problem: str = ""
    ready_since: float = 0
    is_stranded: bool = False


@dataclass(frozen=True)
class Ceph:
    """`checks` holds the message of each failing health check, as Rook copied it at `checked_at`."""

    namespace: str
    name: str
    daemons: Sequence[Daemon] = ()
    health: str = "HEALTH_OK"
    checks: Mapping[str, str] = field(default_factory=dict)
    # None if Rook's status check is turned off.
    checked_at: float | None = None
    closed_budgets: Sequence[str] = ()

    @property
    def label(self) -> str:
        return f"{self.namespace}/{self.name}"

    @property
    def down(self) -> list[Daemon]:
        return [each for each in self.daemons if each.problem]

    def runs_on(self, node: str) -> bool:
        return any(each.node == node for each in self.daemons)

    def reported_down(self, code: str) -> int:
        count = re.match(r"\d+", self.checks.get(code, "0"))
        return int(count[0]) if count else 1

    def __str__(self) -> str:
        return f"Ceph cluster {self.label}"


@dataclass(frozen=True)
class Baseline:
    """What was wrong before the run."""

    down: Sequence[str] = ()
    checks: Sequence[str] = ()
    reported_down: Mapping[str, int] = field(default_factory=dict)


def baseline(ceph: Ceph, unfinished: Collection[str]) -> Baseline:
    """What our own unfinished nodes cause is no part of it, and must be repaired."""
    down = [each.name for each in ceph.down if each.node not in unfinished]
    if any(map(ceph.runs_on, unfinished)):
        return Baseline(down)
    return Baseline(down, list(ceph.checks), {code: ceph.reported_down(code) for code in DOWN_CHECKS})


def foresee(ceph: Ceph, before: Baseline) -> Finding | None:
    relevant = (*DATA_CHECKS, *FILESYSTEM_CHECKS, *DOWN_CHECKS)
    reasons = [ceph.checks[code] for code in before.checks if code in relevant or ceph.health == "HEALTH_ERR"]
    reasons += [f"{name} is down" for name in before.down]
    if not reasons:
        return None
    waits = any(code in DATA_CHECKS for code in before.checks) and ceph.daemons
    outlook = "Nodes with its OSDs or monitors wait until it has recovered" if waits else "It must not get worse"
    return warning("ceph-unhealthy", ceph.label, f"The {ceph} is unhealthy already: {listing(reasons)}. {outlook}.")


def _daemon_down(ceph: Ceph, daemon: Daemon, waivers: Collection[str]) -> Finding:
    name, place = f"{ceph.namespace}/{daemon.name}", f" on {daemon.node}" if daemon.node else ""
    problem = f"{daemon.name} of the {ceph} is down{place}: its pod is {daemon.problem}."
    remedy = f"see `kubectl describe deployment -n {ceph.namespace} {daemon.name}` and its pod's log, then {RERUN}."
    if daemon.is_stranded:
        problem = f"{daemon.name} of the {ceph} can run only on {daemon.node}, which is cordoned."
        remedy = f"run `kubectl uncordon {daemon.node}`, then {RERUN}."
    return waive_as(Finding("ceph-daemon-down", name, problem, remedy, waivable=True), [name], waivers)


def missing(ceph: Ceph, before: Baseline, waivers: Collection[str]) -> dict[Daemon, Finding]:
    """The daemons that must come back."""
    found = {each: _daemon_down(ceph, each, waivers) for each in ceph.down if each.name not in before.down}
    return {daemon: finding for daemon, finding in found.items() if finding.blocks}


def _last_start(ceph: Ceph, before: Baseline) -> float:
    # A daemon that was down before may be in a crash loop, and so be new at every look.
    return max((each.ready_since for each in ceph.daemons if each.name not in before.down), default=0)


def _is_stale(ceph: Ceph, before: Baseline) -> bool:
    """Both times come from the cluster's clocks, so the controller's does not matter."""
    started = _last_start(ceph, before)
    return ceph.checked_at is not None and started > 0 and ceph.checked_at < started + PEERING_SECONDS


def _reasons(ceph: Ceph, before: Baseline, *, is_affected: bool) -> Iterator[str]:
    for code in (*DATA_CHECKS, *FILESYSTEM_CHECKS):
        if code in ceph.checks and (code not in before.checks or (is_affected and code in DATA_CHECKS)):
            yield ceph.checks[code]
    for code, kind in DOWN_CHECKS.items():
        excused = max(before.reported_down.get(code, 0), sum(each.kind == kind for each in ceph.down))
        if ceph.reported_down(code) > excused:
            yield ceph.checks[code]
    if is_affected and _is_stale(ceph, before):
        yield "Rook has not read Ceph's health since the last OSD or monitor started"
    # Rook keeps these until every placement group is clean. No health check shows a backfill of misplaced objects.
    if is_affected and ceph.closed_budgets:
        yield f"Rook's budgets allow no OSD to stop ({listing(ceph.closed_budgets)})"


def _not_recovered(ceph: Ceph, problem: str, waivers: Collection[str]) -> Finding:
    remedy = f"see `ceph status` in Rook's toolbox, and the log of rook-ceph-operator, then {RERUN}."
    return waive_as(Finding("ceph-not-recovered", ceph.label, problem, remedy, waivable=True), [ceph.label], waivers)


def check(ceph: Ceph, before: Baseline, waivers: Collection[str], *, is_affected: bool) -> list[Finding]:
    """A node with OSDs or monitors affects Ceph, and needs its data to be safe. Any other needs it no worse."""
    found = list(missing(ceph, before, waivers).values())
    reasons = "; ".join(_reasons(ceph, before, is_affected=is_affected))
    return found + ([_not_recovered(ceph, f"The {ceph} has not recovered: {reasons}.", waivers)] if reasons else [])


def quorum(ceph: Ceph, node: str, waivers: Collection[str]) -> Finding | None:
    """With every monitor up there is nothing to wait for, even if they are too few to spare one."""
    monitors = [each for each in ceph.daemons if each.kind == MON]
    down = max(ceph.reported_down("MON_DOWN"), sum(bool(each.problem) for each in monitors))
    local = sum(each.node == node and not each.problem for each in monitors)
    if not (down and local) or 2 * (len(monitors) - down - local) > len(monitors):
        return None
    problem = f"The {ceph} would lose its quorum without {node}: {down} of its {len(monitors)} monitors are down."
    return _not_recovered(ceph, problem, waivers)


def progress(ceph: Ceph, before: Baseline) -> dict[str, float]:
    found: dict[str, float] = {
        f"{ceph} daemons": -len(ceph.down),
        f"{ceph} reasons": -len(list(_reasons(ceph, before, is_affected=True))),
    }
    # The counts grow while an OSD is down, so only those since the last start are compared with each other.
    if not _is_stale(ceph, before):
        text = ", ".join(ceph.checks.get(code, "") for code in ("PG_AVAILABILITY", "PG_DEGRADED"))
        for count, unit, state in re.findall(r"(\d+)(?:/\d+)? (object|pg)s? (\w+)", text):
            found[f"{ceph} {unit}s {state} since {_last_start(ceph, before)}"] = -int(count)
    return found
