"""What the budgets foretell of a drain."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Iterable, Iterator, Mapping

from . import labels
from .findings import Finding, warning
from .pods import Pod


@dataclass(frozen=True)
class Budget:
    """One that allows no disruption now. `operator` is the object that owns it, if any."""

    namespace: str
    name: str
    selector: Mapping[str, Any]
    operator: str = ""


def foresee(budgets: Iterable[Budget], evicted: Iterable[Pod]) -> Iterator[Finding]:
    # Longhorn and KubeVirt lift their budgets as the volumes and VMs leave, and those have checks of their own.
    pods = [pod for pod in evicted if pod.ready and not pod.is_instance_manager and not pod.is_launcher]
    for budget in budgets:
        name = f"{budget.namespace}/{budget.name}"
        covered = [
            pod for pod in pods if pod.namespace == budget.namespace and labels.matches(pod.labels, budget.selector)
        ]
        if covered:
            outlook = f"{budget.operator} manages it, and may make way" if budget.operator else "the drain waits for it"
            problem = f"PodDisruptionBudget {name} allows no eviction of {covered[0]} now: {outlook}."
            yield warning("pdb-allows-none", name, problem)
