"""The lock's rules. One record holds the run's identity and the nodes that are out."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Collection, Sequence

from . import durations
from . import nodes as node_rules
from .findings import Failure, Finding, hold

LEASE_SECONDS = 20
NAME = "kube-system/evenkeel"
STOP = "evenkeel.cluster/stop"


@dataclass(frozen=True)
class Lock:
    """`stop` is the text of the annotation with which anyone can ask the holder to start no further node."""

    holder: str = ""
    target: str = ""
    acquired: str = ""
    renewed: str = ""
    out: list[str] = field(default_factory=list)
    stop: str | None = None

    @property
    def purpose(self) -> str:
        return f"upgrading this cluster to {self.target}" if self.target else "restarting this cluster's nodes"

    @property
    def pulse(self) -> str:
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


def take(lock: Lock, me: str, target: str, now: str, silent_pulse: str, old_stop: str | None = None) -> Lock:
    """`silent_pulse` is the pulse that was watched for a whole lease period without changing.

    `old_stop` was there when this run began, and so was meant for an earlier one.
    """
    if lock.holder not in ("", me) and lock.pulse != silent_pulse:
        raise Failure(held(lock))
    stop = None if lock.stop == old_stop else lock.stop
    return replace(lock, holder=me, target=target, acquired=now, renewed=now, stop=stop)


def stop_asked(lock: Lock) -> str:
    """Why no further node may start. Empty if one may."""
    return "" if lock.stop is None else f"the lock was annotated with {STOP}={' '.join(lock.stop.split())[:200]}"


def renew(lock: Lock, me: str, now: str) -> Lock:
    if lock.holder != me:
        problem = f"This run no longer holds the lock: {f'{lock.holder} does' if lock.holder else 'it was removed'}."
        raise Failure(Finding("lock-lost", NAME, problem, "when no other run is at work, run the same command again."))
    return replace(lock, renewed=now)


def claim(lock: Lock, name: str, nodes: Sequence[node_rules.Node], waivers: Collection[str]) -> Lock:
    hold(node_rules.gate(name, nodes, lock.out, waivers))
    return replace(lock, out=[name])


def give_back(lock: Lock, name: str) -> Lock:
    return replace(lock, out=[other for other in lock.out if other != name])
