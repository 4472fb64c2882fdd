"""Reads Longhorn: all of it, or the part that bears on one node."""

from __future__ import annotations

import functools
from collections import defaultdict
from dataclasses import replace
from typing import Collection, Iterable, Iterator

from ..rules.drains.pods import Pod
from ..rules.storage import storage_drains
from ..rules.storage.storage import Storage, StorageNode, Volume
from . import attachments, longhorn_objects, nodes, pods
from .api import Api, Object
from .longhorn_objects import Settings, part

GROUP = "/apis/longhorn.io"
# Up to this many objects are asked for one by one, and more as a list.
FEW = 30
# The apiserver answers only a list's first page from its cache, and is slow to read custom resources from etcd.
PAGE = "5000"
DETACHED = ("unknown", "detached")
NAMES_AT_ONCE, LONGEST_LABEL = 100, 63
# What is read of a replica or an engine.
RELATED_KEYS = {
    *("nodeID", "active", "healthyAt", "failedAt", "currentState"),
    *("replicaModeMap", "currentReplicaAddressMap", "rebuildStatus", "purgeStatus"),
}


def root(api: Api) -> str:
    """The path of Longhorn's API. Only a 404 means that it is not installed."""
    group = api.find(GROUP)
    if group is None:
        return ""
    served = [each["version"] for each in group["versions"]]
    return f"{GROUP}/{'v1beta2' if 'v1beta2' in served else group['preferredVersion']['version']}"


def _of_volumes(api: Api, path: str, names: Collection[str] | None) -> Iterator[Object]:
    """Longhorn finds replicas and engines by these labels too."""
    if names is None:
        yield from api.items(path, limit=PAGE)
    ordered = sorted(names or ())
    for start in range(0, len(ordered), NAMES_AT_ONCE):
        yield from api.items(
            path, labelSelector=f"longhornvolume in ({','.join(ordered[start : start + NAMES_AT_ONCE])})"
        )


def _held_by(api: Api, base: str, node: str, kind: str = "replicas") -> set[str]:
    found = api.items(f"{base}/{kind}", labelSelector=f"longhornnode={node}") if len(node) <= LONGEST_LABEL else ()
    return {each["spec"]["volumeName"] for each in found}


def neighbours(api: Api, base: str, node: str) -> dict[str, str]:
    """By node, a volume that has a replica there and one on this node. One that has failed is expected back."""
    specs = (each["spec"] for each in _of_volumes(api, f"{base}/replicas", _held_by(api, base, node)))
    return {spec["nodeID"]: spec["volumeName"] for spec in specs if spec.get("nodeID") not in (node, "", None)}


def _slim(item: Object, keys: Collection[str] = ()) -> Object:
    """A large cluster has tens of thousands of these."""
    parts = {
        name: {key: x for key, x in part(item, name).items() if not keys or key in keys} for name in ("spec", "status")
    }
    return {"metadata": {key: item["metadata"].get(key) for key in ("name", "namespace")}, **parts}


def _by_name(items: Iterable[Object]) -> dict[str, Object]:
    return {item["metadata"]["name"]: _slim(item) for item in items}


def _is_ailing(row: Object) -> bool:
    """A detached volume is of unknown health."""
    return row.get("Robustness") != "healthy" and (row.get("Robustness"), row.get("State")) != DETACHED


def _bearing_on(api: Api, base: str, node: str, *, with_ailing: bool) -> set[str]:
    """The names of volumes. A column that is absent rules nothing out."""
    rows = api.rows(f"{base}/volumes")
    return {
        *(row["Name"] for row in rows if row.get("Node", node) == node or (with_ailing and _is_ailing(row))),
        *_held_by(api, base, node),
        # The target of a live migration has an engine, and no column.
        *_held_by(api, base, node, "engines"),
        # A shared volume may have its server there, or may have had.
        *(row["Name"] for row in api.rows(f"{base}/sharemanagers")),
    }


def _named(api: Api, path: str, names: Collection[str]) -> Iterator[Object]:
    if len(names) > FEW:
        return (item for item in api.items(path) if item["metadata"]["name"] in names)
    return filter(None, (api.find(f"{path}/{name}") for name in sorted(names)))


def _one_for_each_volume(api: Api, path: str, names: Collection[str]) -> Iterator[Object]:
    """Of a kind whose objects bear their volume's name. One that lacks Longhorn's label is still found."""
    labelled = _of_volumes(api, path, names) if len(names) > FEW else ()
    found = {item["metadata"]["name"]: item for item in labelled}
    return filter(None, (found.get(name) or api.find(f"{path}/{name}") for name in sorted(names)))


def _own_pods(api: Api, namespace: str, component: str, on: Collection[str] = ()) -> list[Pod]:
    selector = {"matchLabels": {"longhorn.io/component": component}}
    if not 0 < len(on) <= FEW:
        return pods.selected_by(api, namespace, selector)
    return [pod for node in sorted(on) for pod in pods.selected_by(api, namespace, selector, node)]


def _volumes(api: Api, base: str, items: list[Object], settings: Settings, *, are_all: bool) -> list[Volume]:
    namespace, names = items[0]["metadata"]["namespace"], {item["metadata"]["name"] for item in items}
    related: dict[str, dict[str, list[Object]]] = defaultdict(lambda: defaultdict(list))
    for kind in ("replicas", "engines"):
        for each in _of_volumes(api, f"{base}/{kind}", None if are_all else names):
            related[each["spec"]["volumeName"]][kind].append(_slim(each, RELATED_KEYS))
    has_tickets = any(each["name"] == "volumeattachments" for each in api.request("GET", base)["resources"])
    tickets = {}
    if has_tickets:
        path = f"{base}/namespaces/{namespace}/volumeattachments"
        tickets = _by_name(api.items(path, limit=PAGE) if are_all else _one_for_each_volume(api, path, names))
    shares = _by_name(api.items(f"{base}/sharemanagers"))
    share_pods = {pod.name: pod for pod in _own_pods(api, namespace, "share-manager")}
    asked_for = functools.cache(functools.partial(attachments.wanted_volumes, api))

    def has_clients(status: Object) -> bool:
        return part(status, "kubernetesStatus").get("pvName") in asked_for()

    volumes = []
    for item in items:
        name, status = item["metadata"]["name"], part(item, "status")
        if has_tickets:
            held_by = part(tickets.get(name, {}), "spec").get("attachmentTickets", {}).values()
            by_hand = any(each.get("type") == "longhorn-api" for each in held_by)
        else:
            # Before there were tickets, only the lack of a pod showed it.
            by_hand = status.get("state") == "attached" and bool(item["spec"].get("nodeID")) and not has_clients(status)
        fields = longhorn_objects.read_volume(item, related[name], settings, by_hand=by_hand)
        if fields["shared"] and has_clients(status):
            server = share_pods.get(f"share-manager-{name}")
            fields["share_problem"] = longhorn_objects.share_problem(shares.get(name), server, status)
        volumes.append(Volume(**fields))
    return volumes


def _nodes(
    api: Api, base: str, namespace: str, settings: Settings, names: Collection[str] | None = None
) -> dict[str, StorageNode]:
    path = f"{base}/namespaces/{namespace}/nodes"
    own = _by_name(api.items(path) if names is None else _named(api, path, names))
    managers = defaultdict[str, list[Pod]](list)
    for pod in _own_pods(api, namespace, "instance-manager", names or ()):
        managers[pod.node].append(pod)
    path = f"/apis/policy/v1/namespaces/{namespace}/poddisruptionbudgets"
    budgets = set(_by_name(_named(api, path, {pod.name for each in managers.values() for pod in each})))
    return {
        node.name: longhorn_objects.read_node(own[node.name], node, managers[node.name], budgets, settings)
        for node in map(nodes.read, _named(api, "/api/v1/nodes", own))
    }


def read(api: Api, base: str, around: str = "", *, with_ailing: bool = False) -> Storage:
    """Everything is read afresh: volumes come, go and detach during a wait.

    `around` is a node, and leaves out the volumes and nodes that its restart has no bearing on. `with_ailing` keeps
    those of the other volumes that Longhorn does not call healthy.
    """
    # No label can name such a node's replicas.
    around = around if len(around) <= LONGEST_LABEL else ""
    first = next(api.items(f"{base}/volumes", limit="1"), None)
    if first is None:
        return Storage()
    namespace = first["metadata"]["namespace"]
    settings = longhorn_objects.read_settings(api.items(f"{base}/settings"))
    path = f"{base}/namespaces/{namespace}/volumes"
    names = _bearing_on(api, base, around, with_ailing=with_ailing) if around else None
    found = api.items(path, limit=PAGE) if names is None else _one_for_each_volume(api, path, names)
    items = [_slim(item) for item in found if "deletionTimestamp" not in item["metadata"]]
    storage = Storage(
        volumes=_volumes(api, base, items, settings, are_all=not around) if items else [],
        policy=settings["node-drain-policy"],
        rebuilds=settings["concurrent-replica-rebuild-per-node-limit"] != "0",
        avoids_cordons=settings["disable-scheduling-on-cordoned-node"] == "true",
        salvages=settings["auto-salvage"] == "true",
    )
    if around:
        holders = {around, *(replica.node for volume in storage.volumes for replica in volume.replicas)}
        storage = replace(storage, nodes=_nodes(api, base, namespace, settings, holders))
        if not storage_drains.needs_other_nodes(storage, around):
            return storage
    return replace(storage, nodes=_nodes(api, base, namespace, settings))
