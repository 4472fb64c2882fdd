"""Records on the Node which workloads a restart disturbs, and tells when they are back."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Sequence
from typing import Tuple

from ..rules import formats
from ..rules.attachments import claims_of
from ..rules.findings import RERUN, Finding, warning
from ..rules.pods import Pod, Sorting
from . import attachments, nodes, pods
from .api import Api, Object, annotations_of

Key = Tuple[str, str, str]
PATHS = {
    "Deployment": "/apis/apps/v1/namespaces/{}/deployments/{}",
    "ReplicaSet": "/apis/apps/v1/namespaces/{}/replicasets/{}",
    "StatefulSet": "/apis/apps/v1/namespaces/{}/statefulsets/{}",
    "DaemonSet": "/apis/apps/v1/namespaces/{}/daemonsets/{}",
    "ReplicationController": "/api/v1/namespaces/{}/replicationcontrollers/{}",
}


def _find(api: Api, workload: Object) -> Object | None:
    return api.find(PATHS[workload["kind"]].format(workload["namespace"], workload["name"]))


def _members(api: Api, workload: Object, item: Object) -> list[Pod]:
    """The pods themselves: a workload's status lags while the controller manager changes leader."""
    selector = item["spec"]["selector"]
    selector = {"matchLabels": selector} if workload["kind"] == "ReplicationController" else selector
    return pods.selected_by(api, workload["namespace"], selector)


def _key(workload: Object) -> Key:
    return workload["kind"], workload["namespace"], workload["name"]


def _owners(api: Api, evicted: Sequence[Pod]) -> list[Object]:
    """Each with the number of its pods among these."""
    found: Counter[Key] = Counter()
    for (kind, namespace, name), count in sorted(
        Counter((x.owner_kind, x.namespace, x.owner_name) for x in evicted).items()
    ):
        workload = {"kind": kind, "namespace": namespace, "name": name}
        if kind == "ReplicaSet":
            replica_set = _find(api, workload)
            parent = pods.controller_of(replica_set) if replica_set else {}
            if parent.get("kind") == "Deployment":
                workload.update(kind="Deployment", name=parent["name"])
        if kind in PATHS and kind != "DaemonSet":
            found[_key(workload)] += count
    return [{**dict(zip(("kind", "namespace", "name"), key)), "pods": count} for key, count in found.items()]


def _taken_out(items: Iterable[Object]) -> Counter[Key]:
    """How many pods of each workload the drains of these Nodes evict."""
    found: Counter[Key] = Counter()
    for item in items:
        for workload in (nodes.record(item, nodes.WORKLOADS) or {}).get("workloads", ()):
            found[_key(workload)] += workload.get("pods", 0)
    return found


def _fetch_all(api: Api, names: Iterable[str]) -> list[Object]:
    return list(filter(None, (api.find(nodes.path_of(name)) for name in names)))


def _unhealthy(workload: Object, evidence: str) -> Finding:
    name = f"{workload['namespace']}/{workload['name']}"
    problem = f"{workload['kind']} {name} was unhealthy beforehand ({evidence}), so nothing waits for it."
    return warning("workload-unhealthy", name, problem)


def _idle(api: Api, name: str, sorting: Sorting) -> list[str]:
    """The attachments that no pod uses. After the evictions they cannot be told from those that are about to go."""
    used = claims_of(sorting.going + sorting.leave)
    return [each.name for each in attachments.on_nodes(api, [name]) if each.claim not in used]


def idle_attachments(api: Api, name: str) -> list[str]:
    return list((nodes.record(nodes.fetch(api, name), nodes.WORKLOADS) or {}).get("idle", ()))


def record(
    api: Api, name: str, sorting: Sorting, last_restart: str, beside: Callable[[], Iterable[str]]
) -> list[Finding]:
    """Write down what to wait for, before any pod is evicted. What an interrupted run wrote still counts.

    So does a workload that was whole when one of the nodes that are out `beside` this one was drained.
    """

    def count(workload: Object, item: Object) -> int:
        return sum(pod.ready for pod in _members(api, workload, item))

    node = nodes.fetch(api, name)
    earlier = nodes.record(node, nodes.WORKLOADS)
    workloads = list(earlier["workloads"]) if earlier else []
    known = set(map(_key, workloads))
    findings = []
    for workload in _owners(api, [pod for pod in sorting.going if not pod.finished]):
        item = None if _key(workload) in known else _find(api, workload)
        if item:
            ready, wanted = count(workload, item), item["spec"].get("replicas", 1)
            if ready < wanted:
                # The other node may finish, and lose its record, between the two counts.
                ready = wanted if _key(workload) in _taken_out(_fetch_all(api, beside())) else count(workload, item)
            if ready >= wanted:
                workloads.append({**workload, "ready": wanted})
            else:
                findings.append(_unhealthy(workload, f"{ready} of {wanted} ready"))
    for pod in [] if earlier else [pod for pod in sorting.leave if pod.owner_kind == "DaemonSet"]:
        workload = {"kind": "DaemonSet", "namespace": pod.namespace, "name": pod.owner_name}
        if pod.ready:
            workloads.append({**workload, "containers": list(pod.containers)})
        else:
            findings.append(_unhealthy(workload, f"{pod} is {pod.status}"))
    text = formats.dump(
        {**(earlier or {"restart": last_restart, "idle": _idle(api, name, sorting)}), "workloads": workloads}
    )
    api.patch(nodes.path_of(name), node, {"metadata": {"annotations": {nodes.WORKLOADS: text}}})
    return findings


def mark(api: Api, name: str) -> None:
    """For a turn without a drain. With nothing to wait for, the record still shows that the turn is not over."""
    node = nodes.fetch(api, name)
    if nodes.WORKLOADS not in annotations_of(node):
        text = formats.dump({"restart": "", "workloads": []})
        api.patch(nodes.path_of(name), node, {"metadata": {"annotations": {nodes.WORKLOADS: text}}})


def evicted_from(api: Api, name: str) -> list[tuple[Object, int, list[Pod]]]:
    """Each workload that this node's drain has disturbed, with the number of pods that it should have, and its pods."""
    found = []
    for workload in (nodes.record(nodes.fetch(api, name), nodes.WORKLOADS) or {}).get("workloads", ()):
        item = None if workload["kind"] == "DaemonSet" else _find(api, workload)
        if item:
            wanted = min(workload["ready"], item["spec"].get("replicas", 1))
            found.append((workload, wanted, _members(api, workload, item)))
    return found


def _shortage(api: Api, node: str, workload: Object, away: Collection[str], theirs: int) -> str:
    """`theirs` of its pods may be waiting for the nodes that are `away`."""
    item = _find(api, workload)
    if item is None:
        return ""
    members = _members(api, workload, item)
    if workload["kind"] == "DaemonSet":
        local = [pod for pod in members if pod.node == node]
        # Until the new kubelet reports, a pod still shows the containers that the restart killed, as Ready.
        if not local or any(pod.ready and not set(pod.containers) & set(workload["containers"]) for pod in local):
            return ""
        return f"{local[0]} is {'not restarted yet' if local[0].ready else local[0].status}"
    ready, wanted = sum(pod.ready for pod in members), min(workload["ready"], item["spec"].get("replicas", 1))
    # A StatefulSet replaces a pod only once that is gone.
    leaving = [pod for pod in members if pod.node in away and pod.terminating and workload["kind"] == "StatefulSet"]
    excused = min(theirs, len(leaving) + sum(not pod.node and not pod.terminating for pod in members))
    ailing = [f"{pod} is {pod.status}" for pod in members if not pod.ready and not pod.finished]
    return "; ".join([f"{ready} of {wanted} ready", *ailing[:2]]) if ready + excused < wanted else ""


def not_back(api: Api, name: str, last_restart: str, beside: Collection[str]) -> list[Finding]:
    """The nodes that are out `beside` this one wait for their own pods."""
    away = {item["metadata"]["name"]: item for item in _fetch_all(api, beside) if item["spec"].get("unschedulable")}
    theirs = _taken_out(away.values())
    written = nodes.record(nodes.fetch(api, name), nodes.WORKLOADS) or {"workloads": []}
    findings = []
    for workload in written["workloads"]:
        # A drain is not always followed by a restart, and then no container has to be new.
        expected = {**workload, "containers": []} if written["restart"] == last_restart else workload
        shortage = _shortage(api, name, expected, away, theirs[_key(workload)])
        if shortage:
            label = f"{workload['namespace']}/{workload['name']}"
            problem = f"{workload['kind']} {label} is not back: {shortage}."
            findings.append(Finding("workload-not-ready", label, problem, f"fix it, then {RERUN}.", waivable=True))
    return findings


def forget(api: Api, name: str) -> None:
    node = nodes.fetch(api, name)
    if nodes.WORKLOADS in annotations_of(node):
        api.patch(nodes.path_of(name), node, {"metadata": {"annotations": {nodes.WORKLOADS: None}}})
