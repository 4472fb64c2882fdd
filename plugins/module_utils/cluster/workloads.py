"""Records on the Node which workloads a restart disturbs, and tells when they are back."""

from __future__ import annotations

from collections.abc import Sequence

from ..rules import formats
from ..rules.attachments import claims_of
from ..rules.findings import RERUN, Finding, warning
from ..rules.pods import Pod, Sorting
from . import attachments, nodes, pods
from .api import Api, Object, annotations_of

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


def _owners(api: Api, evicted: Sequence[Pod]) -> list[Object]:
    found = {}
    for kind, namespace, name in sorted({(pod.owner_kind, pod.namespace, pod.owner_name) for pod in evicted}):
        workload = {"kind": kind, "namespace": namespace, "name": name}
        if kind == "ReplicaSet":
            replica_set = _find(api, workload)
            parent = pods.controller_of(replica_set) if replica_set else {}
            if parent.get("kind") == "Deployment":
                workload.update(kind="Deployment", name=parent["name"])
        if kind in PATHS and kind != "DaemonSet":
            found[tuple(workload.values())] = workload
    return list(found.values())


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


def record(api: Api, name: str, sorting: Sorting, last_restart: str) -> list[Finding]:
    """Write down what to wait for, before any pod is evicted. What an interrupted run wrote still counts."""
    node = nodes.fetch(api, name)
    earlier = nodes.record(node, nodes.WORKLOADS)
    workloads = list(earlier["workloads"]) if earlier else []
    known = {(each["kind"], each["namespace"], each["name"]) for each in workloads}
    findings = []
    for workload in _owners(api, [pod for pod in sorting.going if not pod.finished]):
        item = None if tuple(workload.values()) in known else _find(api, workload)
        if item:
            ready, wanted = sum(pod.ready for pod in _members(api, workload, item)), item["spec"].get("replicas", 1)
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


def _shortage(api: Api, node: str, workload: Object) -> str:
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
    ailing = [f"{pod} is {pod.status}" for pod in members if not pod.ready and not pod.finished]
    return "; ".join([f"{ready} of {wanted} ready", *ailing[:2]]) if ready < wanted else ""


def not_back(api: Api, name: str, last_restart: str) -> list[Finding]:
    written = nodes.record(nodes.fetch(api, name), nodes.WORKLOADS) or {"workloads": []}
    findings = []
    for workload in written["workloads"]:
        # A drain is not always followed by a restart, and then no container has to be new.
        shortage = _shortage(
            api, name, {**workload, "containers": []} if written["restart"] == last_restart else workload
        )
        if shortage:
            label = f"{workload['namespace']}/{workload['name']}"
            problem = f"{workload['kind']} {label} is not back: {shortage}."
            findings.append(Finding("workload-not-ready", label, problem, f"fix it, then {RERUN}.", waivable=True))
    return findings


def forget(api: Api, name: str) -> None:
    node = nodes.fetch(api, name)
    if nodes.WORKLOADS in annotations_of(node):
        api.patch(nodes.path_of(name), node, {"metadata": {"annotations": {nodes.WORKLOADS: None}}})
