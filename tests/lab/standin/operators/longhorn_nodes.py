"""Longhorn's nodes, their instance managers, and the budgets that hold up a drain."""

from __future__ import annotations

from collections.abc import Collection, Mapping

from labkit.places import WORKLOAD_IMAGE

from . import api
from .api import Object
from .volume import Volume

NAMESPACE = "longhorn-system"
PODS = f"/api/v1/namespaces/{NAMESPACE}/pods"
BUDGETS = f"/apis/policy/v1/namespaces/{NAMESPACE}/poddisruptionbudgets"
DISK_BYTES = 100 << 30


def start_pod(name: str, labels: Mapping[str, str], owner: Object, node: str = "") -> None:
    spec = {"restartPolicy": "Never", "nodeName": node, "containers": [{"name": "main", "image": WORKLOAD_IMAGE}]}
    api.call(
        "POST",
        PODS,
        {"metadata": {"name": name, "labels": labels, "ownerReferences": api.owned_by(owner)}, "spec": spec},
    )


def keep_budget(name: str, labels: Mapping[str, str], existing: Collection[str], *, wanted: bool) -> None:
    if wanted and name not in existing:
        spec = {"minAvailable": 1, "selector": {"matchLabels": labels}}
        api.call("POST", BUDGETS, {"metadata": {"name": name}, "spec": spec})
    elif name in existing and not wanted:
        api.call("DELETE", f"{BUDGETS}/{name}")


def manager_labels(node: str) -> dict[str, str]:
    return {"longhorn.io/component": "instance-manager", "longhorn.io/node": node}


def may_drain(node: str, volumes: Collection[Volume], policy: str, protected: Collection[str]) -> bool:
    """`protected` are the uncordoned nodes whose instance manager runs and has a budget."""
    if any(volume.node == node for volume in volumes):
        return False
    local = [(volume, each) for volume in volumes for each in volume.replicas if each.node == node]
    if policy in ("always-allow", "block-for-eviction"):
        return policy == "always-allow" or not local
    return all(
        any(other.node in protected for other in volume.good)
        for volume, each in local
        if (each.healthy_at or each.failed_at) and (each.manager or policy != "allow-if-replica-is-stopped")
    )


def conditions(version: str, **reasons: str) -> object:
    """A condition is true unless there is a reason. The older API keeps them in a map."""
    listed = [{"type": kind, "status": str(not reason), "reason": reason} for kind, reason in reasons.items()]
    return {each["type"]: each for each in listed} if version == "v1beta1" else listed


def status(version: str, node: Object, manager_pod: Object | None, scheduled_bytes: int) -> Object:
    down = "KubernetesNodeNotReady" if not api.is_live(node) else "" if api.is_live(manager_pod) else "ManagerPodDown"
    cordon = "KubernetesNodeCordoned" if node["spec"].get("unschedulable") else ""
    disk = {
        "conditions": conditions(version, Ready=down and "NodeNotReady", Schedulable=down and "NodeNotReady"),
        "storageMaximum": DISK_BYTES,
        "storageAvailable": DISK_BYTES,
        "storageScheduled": scheduled_bytes,
    }
    return {"conditions": conditions(version, Ready=down, Schedulable=cordon), "diskStatus": {"default": disk}}
