"""Which of a workload's pods may leave a node now, so that one of them stays ready."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Collection, Sequence

from ..findings import RERUN, Finding
from . import interruptions, moves
from .interruptions import Interruption
from .moves import DrainFacts
from .pods import DrainOptions, Pod
from .workloads import Workload

# How long the scheduler, or a preemption, gets before a replacement counts as having no node.
UNSCHEDULABLE_SECONDS = 30
# How long a pod that was not ready before either may take to become so. A standby never does.
UNPROVEN_SECONDS = 60
WAITS = ("last-serving-pod", "workload-not-ready")


@dataclass(frozen=True)
class Situation:
    """`local` are the workload's ready pods that must leave the node. A budget has refused the UIDs in `refused`."""

    workload: Workload
    local: Sequence[Pod]
    ready_before: int = 0
    refused: Collection[str] = ()
    waited_seconds: float = 0
    # While other nodes are drained too, it stays 0: their uncordon may make room.
    unschedulable_seconds: float = 0
    # While other nodes are drained too: the workloads of its group that ran on other nodes.
    peers: Sequence[Workload] = ()
    # Whether another workload's eviction is refused, so that the drain may never end.
    others_go_first: bool = False


@dataclass(frozen=True)
class Decision:
    """The pod that must `stay` for now and why, or that the drain `must_stop`. `release` starts a pod's replacement."""

    stay: Pod | None = None
    reason: Finding | None = None
    must_stop: bool = False
    release: Pod | None = None


def is_unschedulable(workload: Workload) -> bool:
    """Whether every pod that could take over lacks a node."""
    return bool(workload.not_ready) and all(pod.is_unschedulable for pod in workload.not_ready)


def lacks_a_node(workload: Workload) -> bool:
    """Whether the replacement of a released pod has yet to be scheduled."""
    live = [pod for pod in workload.pods if not pod.terminating]
    placed = sum(bool(pod.node) and not pod.is_released for pod in live)
    return any(pod.is_released for pod in live) and placed < (workload.replicas or 0)


def _is_recovering(workload: Workload) -> bool:
    """Whether a further pod is on its way without us."""
    live = [pod for pod in workload.pods if not (pod.terminating or pod.is_released)]
    return len(live) < (workload.replicas or 0) or any(not pod.is_failing for pod in workload.not_ready)


def _to_release(now: Situation, facts: DrainFacts) -> Pod | None:
    """A pod that its budget lets go only once a further pod is ready."""
    refused = [pod for pod in now.local if pod.uid in now.refused]
    if not refused or any(pod.is_released for pod in now.local) or _is_recovering(now.workload):
        return None
    return refused[0] if moves.can_surge(refused[0], facts) else None


def _reason(last: Pod, workload: Workload) -> Finding:
    key, evidence = workload.key, "; ".join(workload.evidence) or "no other pod has been created yet"
    problem = f"{last} is the last ready pod of {key}, and stays until another is ready: {evidence}."
    # Only a pod without a node may be waiting for another drain.
    if any(pod.node for pod in workload.not_ready):
        return Finding("workload-not-ready", key.label, problem, f"fix the cause, then {RERUN}.", waivable=True)
    return Finding("last-serving-pod", key.label, problem, f"fix the cause, then {RERUN}.", waivable=True)


def _wait(last: Pod, now: Situation, options: DrainOptions, *, is_in_plan: bool) -> Decision:
    workload = now.workload
    if now.unschedulable_seconds < UNSCHEDULABLE_SECONDS:
        return Decision(last, _reason(last, workload))
    interruption = Interruption(workload.key, [last], workload.evidence[0], stays_down=True)
    found = interruptions.finding(interruption, options, is_in_plan=is_in_plan)
    return Decision(last, found, must_stop=True) if found.blocks else Decision()


def _must_stay_longest(pod: Pod, now: Situation, facts: DrainFacts) -> tuple[bool, bool, bool]:
    return pod.is_released, bool(moves.why_pinned(pod, facts)), pod.uid in now.refused


def _wait_for_peer(last: Pod, peers: Sequence[Workload]) -> Decision | None:
    missing = [peer for peer in peers if peer.replicas and not peer.ready]
    if not missing or any(pod.node != last.node for peer in peers for pod in peer.ready):
        return None
    problem = f"{last} is the last ready pod of its operator's replicas, and stays until {missing[0].key} is ready."
    remedy = f"fix the cause, then {RERUN}."
    return Decision(last, Finding("last-serving-pod", last.workload.label, problem, remedy, waivable=True))


def decide(now: Situation, facts: DrainFacts, options: DrainOptions) -> Decision:
    workload, node = now.workload, now.local[0].node
    is_waived = any(f"{each}:{workload.key.label}" in options.waivers for each in WAITS)
    if workload.replicas == 0:
        return Decision()
    if is_waived or any(pod.node != node for pod in workload.ready):
        return Decision(release=_to_release(now, facts))
    last = max(now.local, key=lambda pod: _must_stay_longest(pod, now, facts))
    is_avoidable = interruptions.unavoidable(now.local, facts) is None
    is_one_missing = workload.at_most(now.ready_before) > len(workload.ready)
    if last.is_released or is_one_missing or (is_avoidable and len(now.local) > 1):
        return replace(_wait(last, now, options, is_in_plan=not is_avoidable), release=_to_release(now, facts))
    if is_avoidable:
        return Decision(last) if now.others_go_first else Decision(last, _reason(last, workload), release=last)
    is_starting = any(pod.node not in ("", node) and not pod.is_failing for pod in workload.not_ready)
    if is_starting and now.waited_seconds < UNPROVEN_SECONDS:
        return Decision(last, _reason(last, workload))
    return _wait_for_peer(last, now.peers) or Decision()
