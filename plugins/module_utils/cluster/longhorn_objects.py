"""Understands Longhorn's objects, in either version of its API."""

from __future__ import annotations

import json
from typing import Iterable, Mapping

from ..rules.drains.pods import Pod
from ..rules.plans.nodes import Node
from ..rules.storage.storage import DEFAULT_POLICY, Disk, Replica, StorageNode
from .api import Object

DEFAULTS = {
    "auto-salvage": "true",
    "concurrent-replica-rebuild-per-node-limit": "5",
    "detach-manually-attached-volumes-when-cordoned": "false",
    "disable-scheduling-on-cordoned-node": "true",
    "kubernetes-cluster-autoscaler-enabled": "false",
    "replica-soft-anti-affinity": "false",
    "replica-zone-soft-anti-affinity": "true",
    "storage-minimal-available-percentage": "25",
    "storage-over-provisioning-percentage": "100",
}
Settings = Mapping[str, str]


def part(item: Object, name: str) -> Object:
    """Older releases write null for what is empty."""
    return {key: value for key, value in (item.get(name) or {}).items() if value is not None}


def _reason_against(status: Object, kind: str) -> str:
    """Empty if the condition is true. v1beta1 has a map of conditions, and some releases spell them in lower case."""
    listed = status.get("conditions") or ()
    conditions = listed.values() if isinstance(listed, dict) else listed
    found: Object = next((each for each in conditions if each.get("type", "").lower() == kind), {})
    return "" if found.get("status") == "True" else found.get("reason") or "not reported"


def read_settings(items: Iterable[Object]) -> Settings:
    found = dict(DEFAULTS)
    for item in items:
        name, value = item["metadata"]["name"], str(item.get("value") or "")
        if name in DEFAULTS and value.startswith("{"):
            by_engine = json.loads(value)
            value = str(by_engine.get("v1", by_engine.get("v2", "")))
        found.update({name: value} if value else {})
    permits = found.get("allow-node-drain-with-last-healthy-replica") == "true"
    return {"node-drain-policy": "always-allow" if permits else DEFAULT_POLICY, **found}


def _disk(spec: Object, status: Object, settings: Settings) -> Disk:
    size = status.get("storageMaximum") or 0
    if not size or _reason_against(status, "ready"):
        # A disk that is not reporting is expected back.
        return Disk(spec.get("tags") or ())
    promised = (size - spec.get("storageReserved", 0)) * int(settings["storage-over-provisioning-percentage"]) / 100
    is_full = status.get("storageAvailable", 0) <= size * int(settings["storage-minimal-available-percentage"]) / 100
    return Disk(spec.get("tags") or (), promised - status.get("storageScheduled", 0), is_full)


def read_node(item: Object, node: Node, managers: list[Pod], budgets: set[str], settings: Settings) -> StorageNode:
    spec, status = part(item, "spec"), part(item, "status")
    running = [pod for pod in managers if pod.ready]
    problem = lag = ""
    if _reason_against(status, "ready"):
        problem = f"its node is not Ready ({_reason_against(status, 'ready')})"
    elif not running:
        problem = f"its instance manager is {managers[0].status if managers else 'not there'}"
    elif _reason_against(status, "schedulable"):
        lag = f"its node is not schedulable ({_reason_against(status, 'schedulable')})"
    # For the autoscaler's sake, Longhorn keeps no budget on a node that could be drained.
    elif settings["kubernetes-cluster-autoscaler-enabled"] != "true" and not any(
        pod.name in budgets for pod in running
    ):
        lag = "its instance manager has no budget yet"
    disks = {name: disk for name, disk in spec.get("disks", {}).items() if disk.get("allowScheduling")}
    return StorageNode(
        name=node.name,
        ready=node.ready,
        cordoned=bool(node.cordon),
        problem=problem,
        lag=lag,
        takes_replicas=bool(spec.get("allowScheduling")),
        tags=spec.get("tags", ()),
        zone=status.get("zone", ""),
        disks=[_disk(disk, status.get("diskStatus", {}).get(name) or {}, settings) for name, disk in disks.items()],
    )


def _replica(item: Object, engine: Object) -> Replica:
    spec, name = part(item, "spec"), item["metadata"]["name"]
    address = f"tcp://{engine.get('currentReplicaAddressMap', {}).get(name)}"
    rebuild, purge = (engine.get(key, {}).get(address) or {} for key in ("rebuildStatus", "purgeStatus"))
    return Replica(
        node=spec["nodeID"],
        has_data=bool(spec.get("healthyAt")),
        failed=bool(spec.get("failedAt")),
        running=part(item, "status").get("currentState") == "running",
        mode=engine.get("replicaModeMap", {}).get(name, ""),
        progress=rebuild.get("progress") or 0,
        purge=(purge.get("progress") or 0) if purge.get("isPurging") else None,
    )


def share_problem(manager: Object | None, pod: Pod | None, status: Object) -> str:
    if pod is None or not pod.ready:
        return f"its share manager is {pod.status if pod else 'not there'}"
    state = part(manager or {}, "status").get("state", "unknown")
    attached = (status.get("state"), status.get("currentNodeID")) == ("attached", pod.node)
    return "" if state == "running" and attached else f"its share manager on {pod.node} is starting"


def read_volume(item: Object, related: Mapping[str, list[Object]], settings: Settings, *, by_hand: bool) -> Object:
    """The fields of a Volume. `related` holds its replicas and engines: a live migration doubles both."""
    spec, status = part(item, "spec"), part(item, "status")
    engines = sorted(related["engines"], key=lambda each: not part(each, "spec").get("active"))
    engine = part(engines[0], "status") if engines else {}
    placed = [each for each in related["replicas"] if each["spec"].get("nodeID") and each["spec"].get("active", True)]
    claim = part(status, "kubernetesStatus")
    lets_go = settings["detach-manually-attached-volumes-when-cordoned"] == "true"
    held = "it was attached by hand" if by_hand and not lets_go else ""

    def soft(field: str, setting: str) -> bool:
        return {"enabled": True, "disabled": False}.get(spec.get(field, ""), settings[setting] == "true")

    return {
        "name": item["metadata"]["name"],
        "claim": f"{claim['namespace']}/{claim['pvcName']}"
        if claim.get("pvcName") and not claim.get("lastPVCRefAt")
        else "",
        "wanted": spec.get("numberOfReplicas", 1),
        "replicas": [_replica(each, engine) for each in placed],
        "attached": status.get("state") == "attached",
        "robustness": status.get("robustness", ""),
        "engines": list(filter(None, [status.get("currentNodeID"), status.get("currentMigrationNodeID")])),
        "held": "it is a standby volume" if spec.get("Standby") or status.get("isStandby") else held,
        "shared": spec.get("accessMode") == "rwx" and not spec.get("migratable"),
        "strict_local": spec.get("dataLocality") == "strict-local",
        "sharded": spec.get("dataLayout", {}).get("type") == "sharded",
        "may_share_nodes": soft("replicaSoftAntiAffinity", "replica-soft-anti-affinity"),
        "may_share_zones": soft("replicaZoneSoftAntiAffinity", "replica-zone-soft-anti-affinity"),
        "node_tags": spec.get("nodeSelector", ()),
        "disk_tags": spec.get("diskSelector", ()),
        "size": int(spec.get("size") or 0),
    }
