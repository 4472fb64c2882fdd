"""Which workloads a node's drain must interrupt, and why."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass, replace
from typing import Iterable, Iterator, Sequence

from ..findings import RERUN, Finding, waive, warning
from . import moves
from .moves import DrainFacts
from .pods import DrainOptions, Key, Pod, Sorting, is_named
from .workloads import Workload, needs


@dataclass(frozen=True)
class Interruption:
    """`pods` are the workload's ready pods, all on one node. It `stays_down` until that node is uncordoned."""

    key: Key
    pods: Sequence[Pod]
    reason: str
    stays_down: bool = False


def by_workload(pods: Iterable[Pod]) -> dict[Key, list[Pod]]:
    """The pods that serve."""
    found = defaultdict(list)
    for pod in pods:
        if pod.ready and pod.is_replica:
            found[pod.workload].append(pod)
    return found


def unavoidable(pods: Sequence[Pod], facts: DrainFacts) -> Interruption | None:
    """`pods` are all the ready pods of a workload, and all must leave one node."""
    key, pinned = pods[0].workload, [moves.why_pinned(pod, facts) for pod in pods]
    if all(pinned):
        return Interruption(key, pods, pinned[0], stays_down=True)
    if len(pods) == 1:
        reason = moves.why_no_surge(pods[0], facts)
        return Interruption(key, pods, f"it has one ready pod, and {reason}") if reason else None
    shared = set.intersection(*(set(moves.exclusive_claims(pod, facts)) for pod in pods))
    return Interruption(key, pods, f"its pods share the volume {min(shared)}, which has to move") if shared else None


def _may_come_straight_back(pods: Sequence[Pod]) -> Interruption | None:
    if not all(map(moves.tolerates_cordon, pods)):
        return None
    return Interruption(pods[0].workload, pods, "its pods tolerate the cordon, and may all start on that node again")


def foresee(sorting: Sorting, facts: DrainFacts, options: DrainOptions) -> Iterator[Interruption]:
    for key, pods in by_workload(sorting.going + sorting.leave).items():
        is_served_elsewhere = any(pod.node != pods[0].node for pod in facts.workload_of(pods[0]).ready)
        if is_served_elsewhere or moves.has_peers(pods[0], facts):
            continue
        unnamed = [pod for pod in pods if not is_named(pod, (*options.leave_pods, *options.delete_pods))]
        if unnamed:
            yield from filter(None, [unavoidable(unnamed, facts) or _may_come_straight_back(unnamed)])
        else:
            is_left = is_named(pods[0], options.leave_pods)
            yield Interruption(key, pods, f"it is named in evenkeel_{'leave' if is_left else 'delete'}_pods")


def finding(interruption: Interruption, options: DrainOptions, *, is_in_plan: bool = True) -> Finding:
    key, node, reason = interruption.key, interruption.pods[0].node, interruption.reason
    if not interruption.stays_down:
        return warning("workload-interrupted", key.label, f"{key} is interrupted on {node}: {reason}.")
    problem = f"{key} would be down until {node} is back: {reason}."
    remedy = "give it a ready pod on another node, or accept that with -e evenkeel_allow_downtime=true."
    found = Finding("workload-interrupted", key.label, problem, remedy, waivable=True)
    # The cluster's own services matter only through the workloads that use them.
    if options.allow_downtime or (is_in_plan and key.namespace == "kube-system"):
        return replace(found, severity="warning", remedy="")
    return waive([found], options.waivers)[0]


def _ordinal(pod: Pod) -> int:
    number = pod.name.rpartition("-")[2]
    return int(number) if number.isdecimal() else 0


def _failing_predecessor(workload: Workload, going: Sequence[Pod]) -> Pod | None:
    """By default a StatefulSet creates a pod only once those with lower ordinals are ready."""
    if workload.key.kind != "StatefulSet" or workload.spec.get("podManagementPolicy") != "OrderedReady":
        return None
    last = max(map(_ordinal, going))
    return next((pod for pod in workload.not_ready if pod.is_failing and _ordinal(pod) < last), None)


def cannot_start_again(going: Sequence[Pod], facts: DrainFacts) -> Finding | None:
    """`going` are ready pods of one workload. A pod that runs can outlive what its replacement needs to start."""
    workload = facts.workload_of(going[0])
    key, failing = workload.key, _failing_predecessor(workload, going)
    if failing:
        problem = f"{key} serves now, but creates no pod again until {failing} is ready, which is {failing.status}."
        return Finding("workload-cannot-start", key.label, problem, f"fix that pod, then {RERUN}.", waivable=True)
    for kind, name in sorted(needs(workload)):
        if kind in facts.names and f"{key.namespace}/{name}" not in facts.names[kind]:
            problem = f'{key} serves now, but a new pod of it cannot start: {kind} "{name}" not found.'
            remedy = f"create the {kind} {key.namespace}/{name} again, then {RERUN}."
            return Finding("workload-cannot-start", key.label, problem, remedy, waivable=True)
    return None
