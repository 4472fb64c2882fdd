"""Reads which releases of Longhorn and KubeVirt are installed."""

from __future__ import annotations

from .api import Api


def versions(api: Api, longhorn: str) -> dict[str, str]:
    """`longhorn` is the path of its API, or nothing where it is not installed."""
    found = {}
    named = "metadata.name=current-longhorn-version"
    for setting in api.items(f"{longhorn}/settings", fieldSelector=named) if longhorn else ():
        found["longhorn"] = str(setting.get("value") or "")
    for kubevirt in api.items_if_defined("kubevirt.io/v1", "kubevirts"):
        found["kubevirt"] = str(kubevirt.get("status", {}).get("observedKubeVirtVersion") or "")
    return found
