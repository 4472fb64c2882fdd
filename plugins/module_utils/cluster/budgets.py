"""Reads the PodDisruptionBudgets that allow nothing."""

from __future__ import annotations

from ..rules.budgets import Budget
from .api import Api, Object


def _operator(metadata: Object) -> str:
    """Not every operator leaves an owner reference."""
    owners = [f"{each['kind']} {each['name']}" for each in metadata.get("ownerReferences") or ()]
    writers = [each["manager"] for each in metadata.get("managedFields") or ()]
    writers.append((metadata.get("labels") or {}).get("app.kubernetes.io/managed-by", ""))
    return str(next(iter(owners + [name for name in writers if "operator" in name.lower()]), ""))


def spent(api: Api) -> list[Budget]:
    found = []
    for item in api.items("/apis/policy/v1/poddisruptionbudgets"):
        metadata, selector, status = item["metadata"], item["spec"].get("selector"), item.get("status", {})
        hopeless = status.get("desiredHealthy", 0) >= status.get("expectedPods", 0) > 0
        if selector is not None and not status.get("disruptionsAllowed"):
            found.append(Budget(metadata["namespace"], metadata["name"], selector, _operator(metadata), hopeless))
    return found
