"""Reads PodDisruptionBudgets."""

from __future__ import annotations

from ..rules.drains.budgets import Budget
from .api import Object


def _operator(metadata: Object) -> str:
    """Not every operator leaves an owner reference."""
    owners = [f"{each['kind']} {each['name']}" for each in metadata.get("ownerReferences") or ()]
    writers = [each["manager"] for each in metadata.get("managedFields") or ()]
    writers.append((metadata.get("labels") or {}).get("app.kubernetes.io/managed-by", ""))
    return str(next(iter(owners + [name for name in writers if "operator" in name.lower()]), ""))


def read(item: Object) -> Budget | None:
    """One without a selector covers no pod."""
    metadata, spec, status = item["metadata"], item["spec"], item.get("status", {})
    if spec.get("selector") is None:
        return None
    return Budget(
        metadata["namespace"],
        metadata["name"],
        spec["selector"],
        expected=status.get("expectedPods", 0),
        needed=status.get("desiredHealthy", 0),
        healthy=status.get("currentHealthy", 0),
        allowed=status.get("disruptionsAllowed", 0),
        always_allows_unready=spec.get("unhealthyPodEvictionPolicy") == "AlwaysAllow",
        operator=_operator(metadata),
    )
