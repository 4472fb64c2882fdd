"""The lock's rules. One record holds the run's identity and the nodes that are unfinished."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Collection, Sequence

from .. import durations
from ..findings import RERUN, Failure, Finding, hold
from . import nodes as node_rules
from .overlaps import Limit

LEASE_SECONDS = 20
NAME = "kube-system/evenkeel"
STOP = "evenkeel.cluster/stop"


@dataclass(frozen=True)
class Lock:
    """`active` are those of `out` that this holder has claimed, and `failed` is its first failure among several.

    `stop` is the text of the annotation with which anyone can ask the holder to start no further node.
    """

    holder: str = ""
    target: str = ""
    acquired: str = ""
    renewed: str = ""
    out: list[str] = field(default_factory=list)
    stop: str | None = None
    active: list[str] = field(default_factory=list)
    failed: str = ""

    @property
    def purpose(self) -> str:
        return f"upgrading this cluster to {self.target}" if self.target else "restarting this cluster's nodes"

    @property
    def heartbeat(self) -> str:
        """Changes whenever a holder shows life. It is only ever compared, so no clock needs to be right."""
        return f"{self.holder} {self.renewed}" if self.holder else ""


def age(lock: Lock, now: str) -> str:
    """How long ago the holder showed life. It rests on two clocks, so it is only ever shown."""
    try:
        then, current = (datetime.fromisoformat(moment[:19]) for moment in (lock.renewed, now))
    except ValueError:
        return "an unknown time"
    return durations.show(max(0, (current - then).total_seconds()))


def held(lock: Lock) -> Finding:
    problem = f"{lock.holder} has been {lock.purpose} since {lock.acquired}."
    return Finding("lock-held", NAME, problem, "wait for that run to end, or stop it.")


def take(lock: Lock, me: str, target: str, now: str, silent_heartbeat: str, old_stop: str | None = None) -> Lock:
    """`silent_heartbeat` is the heartbeat that was watched for a whole lease period without changing.

    `old_stop` was there when this run began, and so was meant for an earlier one.
    """
    if lock.holder not in ("", me) and lock.heartbeat != silent_heartbeat:
        raise Failure(held(lock))
    stop = None if lock.stop == old_stop else lock.stop
    return replace(lock, holder=me, target=target, acquired=now, renewed=now, stop=stop, active=[], failed="")


def stop_asked(lock: Lock) -> str:
    """Why no further node may start. Empty if one may."""
    return "" if lock.stop is None else f"the lock was annotated with {STOP}={' '.join(lock.stop.split())[:200]}"


def renew(lock: Lock, me: str, now: str) -> Lock:
    if lock.holder != me:
        problem = f"This run no longer holds the lock: {f'{lock.holder} does' if lock.holder else 'it was removed'}."
        raise Failure(Finding("lock-lost", NAME, problem, "when no other run is at work, run the same command again."))
    return replace(lock, renewed=now)


def _yields(other: node_rules.Node, own: node_rules.Node) -> bool:
    """Two nodes may come to share a volume after their claims. Then one that is still untouched waits."""
    return other.recovered and (not own.recovered or own.name < other.name)


def claim(
    lock: Lock, name: str, nodes: Sequence[node_rules.Node], waivers: Collection[str], limit: Limit | None = None
) -> Lock:
    """The one place that lets work on a node begin. `nodes` may be older than the lock, so a claim counts by itself."""
    by_name, limit = {node.name: node for node in nodes}, limit or Limit()
    own, unrecovered = by_name.get(name, node_rules.Node(name)), node_rules.unrecovered(lock.out, nodes)
    beside = [by_name[other] for other in lock.active if other != name and other in by_name]
    if name in lock.active or name in unrecovered:
        # Agents that were started together must not wait for each other to come back.
        excused = {other for other in lock.out if other in by_name and not (own.is_server or by_name[other].is_server)}
        down = [by_name[other] for other in sorted(excused) if own.ready and not by_name[other].ready]
        sharing = {each.name: each for each in beside + down if not _yields(each, own)}
        found = limit.volumes(own, list(sharing.values())) + Limit().conflicts(
            own, [x for x in beside if x.name not in excused]
        )
    elif lock.failed:
        raise Failure(Finding("not-planned", name, f"No further node starts after {lock.failed}.", f"{RERUN}."))
    else:
        excused, found = {node.name for node in beside}, limit.conflicts(own, beside)
    hold(found + node_rules.gate(name, [node for node in nodes if node.name not in excused], lock.out, waivers))
    active = sorted({name, *(node.name for node in beside)})
    return replace(lock, out=sorted({*active, *excused.intersection(unrecovered)}), active=active)


def fail(lock: Lock, headline: str) -> Lock:
    return replace(lock, failed=lock.failed or headline[:200])


def give_back(lock: Lock, name: str) -> Lock:
    out, active = ([other for other in names if other != name] for names in (lock.out, lock.active))
    return replace(lock, out=out, active=active)
