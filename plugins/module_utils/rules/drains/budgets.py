"""What the budgets foretell of a drain."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Callable, Mapping, NamedTuple, Sequence

from .. import labels
from ..findings import RERUN, Finding, warning
from .pods import Pod

PLAIN_OWNERS = ("", "Deployment", "ReplicaSet", "StatefulSet", "ReplicationController", "Job")
NAME_ITS_PODS = f"relax the budget, or name its pods in evenkeel_delete_pods; then {RERUN}."


@dataclass(frozen=True)
class Budget:
    """A PodDisruptionBudget. Of `expected` pods, `needed` must be healthy."""

    namespace: str
    name: str
    selector: Mapping[str, Any]
    expected: int = 0
    needed: int = 0
    healthy: int = 0
    allowed: int = 0
    always_allows_unready: bool = False
    operator: str = ""

    def covers(self, pod: Pod) -> bool:
        return pod.namespace == self.namespace and labels.matches(pod.labels, self.selector)

    def __str__(self) -> str:
        return f"{self.namespace}/{self.name}"


class PodQuestions(NamedTuple):
    can_surge: Callable[[Pod], bool]
    is_pinned: Callable[[Pod], bool]
    # Whether another pod could take over from it.
    has_others: Callable[[Pod], bool]


def _failing(budget: Budget, covered: Sequence[Pod]) -> Finding | None:
    """The API evicts a running pod that is not ready only while the budget is met."""
    failing = [pod for pod in covered if pod.is_failing and not pod.is_pending]
    if not failing or budget.always_allows_unready or budget.allowed or budget.healthy >= budget.needed > 0:
        return None
    problem = (
        f"{failing[0]} is {failing[0].status}, and PodDisruptionBudget {budget} allows no eviction of it "
        f"({budget.healthy} healthy, {budget.needed} needed)."
    )
    remedy = f"fix the pod, set the budget's unhealthyPodEvictionPolicy to AlwaysAllow, {NAME_ITS_PODS}"
    return Finding("pdb-blocks-drain", str(budget), problem, remedy, waivable=True)


def _ready(budget: Budget, ready: Sequence[Pod], ask: PodQuestions) -> Finding | None:
    margin = budget.expected - budget.needed
    if not ready or budget.allowed >= len(ready):
        return None
    if budget.healthy >= budget.needed and all(map(ask.can_surge, ready)):
        return None
    operator = budget.operator or next((pod.owner for pod in ready if pod.owner_kind not in PLAIN_OWNERS), "")
    may_make_way = bool(operator) and all(map(ask.has_others, ready))
    if budget.expected and not may_make_way:
        if margin <= 0:
            problem = f"PodDisruptionBudget {budget} can never allow an eviction: it needs every one of its pods."
            return Finding("pdb-never-allows", str(budget), problem, f"add a replica, {NAME_ITS_PODS}", waivable=True)
        pinned = sum(map(ask.is_pinned, ready))
        if pinned > margin:
            problem = f"PodDisruptionBudget {budget} can spare {margin} of its pods, but {pinned} can only run on "
            problem += f"{ready[0].node}."
            return Finding("pdb-never-allows", str(budget), problem, NAME_ITS_PODS, waivable=True)
    if budget.allowed:
        return None
    outlook = f"{operator} manages it, and may make way" if may_make_way else "the drain waits for it"
    problem = f"PodDisruptionBudget {budget} allows no eviction of {ready[0]} now: {outlook}."
    return warning("pdb-allows-none", str(budget), problem)


def foresee(budget: Budget, evicted: Sequence[Pod], ask: PodQuestions) -> Finding | None:
    """`evicted` are the pods that must leave one node."""
    covered = [pod for pod in evicted if budget.covers(pod)]
    return _failing(budget, covered) or _ready(budget, [pod for pod in covered if pod.ready], ask)
