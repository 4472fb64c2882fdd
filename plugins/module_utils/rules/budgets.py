"""What the budgets foretell of a drain."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Iterable, Iterator, Mapping

from . import labels
from .findings import RERUN, Finding, warning
from .pods import Pod

PLAIN_OWNERS = ("", "ReplicaSet", "StatefulSet", "ReplicationController", "Job")


@dataclass(frozen=True)
class Budget:
    """One that allows no disruption now. `hopeless`: not with every pod healthy either."""

    namespace: str
    name: str
    selector: Mapping[str, Any]
    operator: str = ""
    hopeless: bool = False


def foresee(budgets: Iterable[Budget], evicted: Iterable[Pod]) -> Iterator[Finding]:
    # Longhorn and KubeVirt lift their budgets as the volumes and VMs leave, and those have checks of their own.
    pods = [pod for pod in evicted if pod.ready and not pod.is_instance_manager and not pod.is_launcher]
    for budget in budgets if pods else ():
        name = f"{budget.namespace}/{budget.name}"
        covered = [
            pod for pod in pods if pod.namespace == budget.namespace and labels.matches(pod.labels, budget.selector)
        ]
        operator = budget.operator or next((pod.owner for pod in covered if pod.owner_kind not in PLAIN_OWNERS), "")
        if covered and budget.hopeless and not operator:
            problem = f"PodDisruptionBudget {name} can never allow an eviction: it needs every one of its pods."
            remedy = f"add a replica, relax the budget, or name its pods in evenkeel_delete_pods; then {RERUN}."
            yield Finding("pdb-never-allows", name, problem, remedy, waivable=True)
        elif covered:
            outlook = f"{operator} manages it, and may make way" if operator else "the drain waits for it"
            problem = f"PodDisruptionBudget {name} allows no eviction of {covered[0]} now: {outlook}."
            yield warning("pdb-allows-none", name, problem)
