"""Reads Longhorn, in either version of its API."""

from __future__ import annotations

import json
from collections import defaultdict
from typing import Collection, Iterable, Iterator, Mapping

from ..rules.drains.pods import Pod
from ..rules.plans.nodes import Node
from ..rules.storage.storage import DEFAULT_POLICY, Disk, Replica, Storage, StorageNode, Volume
from . import attachments, nodes, pods
from .api import Api, Object

GROUP = "/apis/longhorn.io"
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
NAMES_AT_ONCE, LONGEST_LABEL = 100, 63
# What is read of a replica or an engine.
RELATED_KEYS = {
    *("nodeID", "active", "healthyAt", "failedAt", "currentState"),
    *("replicaModeMap", "currentReplicaAddressMap", "rebuildStatus", "purgeStatus"),
}
Settings = Mapping[str, str]


def root(api: Api) -> str:
    """The path of Longhorn's API. Only a 404 means that it is not installed."""
    group = api.find(GROUP)
    if group is None:
        return ""
    served = [each["version"] for each in group["versions"]]
    return f"{GROUP}/{'v1beta2' if 'v1beta2' in served else group['preferredVersion']['version']}"


def _part(item: Object, name: str) -> Object:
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
    spec, status = _part(item, "spec"), _part(item, "status")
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
    spec, name = _part(item, "spec"), item["metadata"]["name"]
    address = f"tcp://{engine.get('currentReplicaAddressMap', {}).get(name)}"
    rebuild, purge = (engine.get(key, {}).get(address) or {} for key in ("rebuildStatus", "purgeStatus"))
    return Replica(
        node=spec["nodeID"],
        has_data=bool(spec.get("healthyAt")),
        failed=bool(spec.get("failedAt")),
        running=_part(item, "status").get("currentState") == "running",
        mode=engine.get("replicaModeMap", {}).get(name, ""),
        progress=rebuild.get("progress") or 0,
        purge=(purge.get("progress") or 0) if purge.get("isPurging") else None,
    )


def _share_problem(manager: Object | None, pod: Pod | None, status: Object) -> str:
    if pod is None or not pod.ready:
        return f"its share manager is {pod.status if pod else 'not there'}"
    state = _part(manager or {}, "status").get("state", "unknown")
    attached = (status.get("state"), status.get("currentNodeID")) == ("attached", pod.node)
    return "" if state == "running" and attached else f"its share manager on {pod.node} is starting"


def read_volume(item: Object, related: Mapping[str, list[Object]], settings: Settings, *, by_hand: bool) -> Object:
    """The fields of a Volume. `related` holds its replicas and engines: a live migration doubles both."""
    spec, status = _part(item, "spec"), _part(item, "status")
    engines = sorted(related["engines"], key=lambda each: not _part(each, "spec").get("active"))
    engine = _part(engines[0], "status") if engines else {}
    placed = [each for each in related["replicas"] if each["spec"].get("nodeID") and each["spec"].get("active", True)]
    claim = _part(status, "kubernetesStatus")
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


def _of_volumes(api: Api, path: str, names: Collection[str] | None) -> Iterator[Object]:
    """Longhorn finds replicas and engines by these labels too."""
    if names is None:
        yield from api.items(path)
    ordered = sorted(names or ())
    for start in range(0, len(ordered), NAMES_AT_ONCE):
        yield from api.items(
            path, labelSelector=f"longhornvolume in ({','.join(ordered[start : start + NAMES_AT_ONCE])})"
        )


def _held_by(api: Api, base: str, node: str) -> set[str]:
    found = api.items(f"{base}/replicas", labelSelector=f"longhornnode={node}") if len(node) <= LONGEST_LABEL else ()
    return {each["spec"]["volumeName"] for each in found}


def neighbours(api: Api, base: str, node: str) -> dict[str, str]:
    """By node, a volume that has a replica there and one on this node. One that has failed is expected back."""
    specs = (each["spec"] for each in _of_volumes(api, f"{base}/replicas", _held_by(api, base, node)))
    return {spec["nodeID"]: spec["volumeName"] for spec in specs if spec.get("nodeID") not in (node, "", None)}


def _slim(item: Object, keys: Collection[str] = ()) -> Object:
    """A large cluster has tens of thousands of these."""
    parts = {
        name: {key: x for key, x in _part(item, name).items() if not keys or key in keys} for name in ("spec", "status")
    }
    return {"metadata": {key: item["metadata"].get(key) for key in ("name", "namespace")}, **parts}


def _by_name(items: Iterable[Object]) -> dict[str, Object]:
    return {item["metadata"]["name"]: _slim(item) for item in items}


def _concerns(volume: Object, node: str) -> bool:
    """A shared volume may have its server there, or may have had."""
    engines = (volume["status"].get(key) for key in ("currentNodeID", "currentMigrationNodeID"))
    return node in engines or volume["spec"].get("accessMode") == "rwx"


def read(api: Api, base: str, around: str = "") -> Storage:
    """Everything is listed afresh: volumes come, go and detach during a wait.

    `around` is a node, and leaves out the volumes that its drain has no bearing on.
    """
    items = [_slim(item) for item in api.items(f"{base}/volumes") if "deletionTimestamp" not in item["metadata"]]
    if not items:
        return Storage()
    namespace, settings = items[0]["metadata"]["namespace"], read_settings(api.items(f"{base}/settings"))
    if around:
        held = _held_by(api, base, around)
        items = [item for item in items if item["metadata"]["name"] in held or _concerns(item, around)]
    related: dict[str, dict[str, list[Object]]] = defaultdict(lambda: defaultdict(list))
    for kind in ("replicas", "engines"):
        for each in _of_volumes(api, f"{base}/{kind}", [x["metadata"]["name"] for x in items] if around else None):
            related[each["spec"]["volumeName"]][kind].append(_slim(each, RELATED_KEYS))
    own = {"key": "longhorn.io/component", "operator": "In", "values": ["instance-manager", "share-manager"]}
    own_pods = {pod.name: pod for pod in pods.selected_by(api, namespace, {"matchExpressions": [own]})}
    kinds = {each["name"] for each in api.request("GET", base)["resources"]}
    shares = _by_name(api.items(f"{base}/sharemanagers"))
    tickets = _by_name(api.items(f"{base}/volumeattachments")) if "volumeattachments" in kinds else None
    asked_for = attachments.wanted_volumes(api)

    volumes = []
    for item in items:
        name, status = item["metadata"]["name"], _part(item, "status")
        has_clients = _part(status, "kubernetesStatus").get("pvName") in asked_for
        if tickets is None:
            # Before there were tickets, only the lack of a pod showed it.
            by_hand = status.get("state") == "attached" and bool(item["spec"].get("nodeID")) and not has_clients
        else:
            held_by = _part(tickets.get(name, {}), "spec").get("attachmentTickets", {}).values()
            by_hand = any(each.get("type") == "longhorn-api" for each in held_by)
        fields = read_volume(item, related[name], settings, by_hand=by_hand)
        if fields["shared"] and has_clients:
            fields["share_problem"] = _share_problem(shares.get(name), own_pods.get(f"share-manager-{name}"), status)
        volumes.append(Volume(**fields))

    budgets = set(_by_name(api.items(f"/apis/policy/v1/namespaces/{namespace}/poddisruptionbudgets")))
    own_nodes, managers = _by_name(api.items(f"{base}/nodes")), defaultdict[str, list[Pod]](list)
    for pod in own_pods.values():
        if pod.is_instance_manager:
            managers[pod.node].append(pod)
    return Storage(
        volumes=volumes,
        nodes={
            node.name: read_node(own_nodes[node.name], node, managers[node.name], budgets, settings)
            for node in nodes.every(api)
            if node.name in own_nodes
        },
        policy=settings["node-drain-policy"],
        rebuilds=settings["concurrent-replica-rebuild-per-node-limit"] != "0",
        avoids_cordons=settings["disable-scheduling-on-cordoned-node"] == "true",
        salvages=settings["auto-salvage"] == "true",
    )
