"""Reads the PodDisruptionBudgets that allow nothing."""

from __future__ import annotations

from ..rules.budgets import Budget
from .api import Api


def spent(api: Api) -> list[Budget]:
    found = []
    for item in api.items("/apis/policy/v1/poddisruptionbudgets"):
        metadata, selector = item["metadata"], item["spec"].get("selector")
        owners = [f"{each['kind']} {each['name']}" for each in metadata.get("ownerReferences") or ()]
        if selector is not None and not item.get("status", {}).get("disruptionsAllowed"):
            found.append(Budget(metadata["namespace"], metadata["name"], selector, "".join(owners[:1])))
    return found
