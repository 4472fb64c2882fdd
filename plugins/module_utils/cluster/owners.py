"""Reads workloads: the owner of some pods, with all the pods that it has."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from functools import lru_cache
from http import HTTPStatus

from ..rules.drains.pods import Key, Pod
from ..rules.drains.workloads import Workload, replicas_of
from . import events, pods
from .api import Api, Object, Refused, condition

PATHS = {
    "Deployment": "/apis/apps/v1/namespaces/{}/deployments/{}",
    "ReplicaSet": "/apis/apps/v1/namespaces/{}/replicasets/{}",
    "StatefulSet": "/apis/apps/v1/namespaces/{}/statefulsets/{}",
    "DaemonSet": "/apis/apps/v1/namespaces/{}/daemonsets/{}",
    "ReplicationController": "/api/v1/namespaces/{}/replicationcontrollers/{}",
}
BUILT_IN = ("", "v1", "apps/v1")


def _built_in(key: Key, item: Object, members: Iterable[Pod]) -> Workload:
    operator, spec = pods.controller_of(item), item["spec"]
    return Workload(
        key,
        list(members),
        replicas_of(item),
        spec,
        failure=condition(item, "ReplicaFailure").get("message", "").rstrip("."),
        group=f"{operator['uid']}/{spec['template']['spec']['containers'][0]['name']}" if operator else "",
    )


@lru_cache(maxsize=None)
def _path_of_kind(api: Api, api_version: str, kind: str) -> str:
    root = "/api/v1" if api_version == "v1" else f"/apis/{api_version}"
    for resource in (api.find(root) or {}).get("resources", ()):
        if resource["kind"] == kind and "/" not in resource["name"]:
            scope = "namespaces/{namespace}/" if resource["namespaced"] else ""
            return f"{root}/{scope}{resource['name']}/{{name}}"
    return ""


def _members(key: Key, found: Iterable[Pod]) -> list[Pod]:
    """The pods themselves: a workload's status lags while the controller manager changes leader."""
    # Two workloads' selectors may overlap. A ReplicaSet is named only if no Deployment owns it.
    return [pod for pod in found if pod.workload == key and not pod.finished]


class Reader:
    """For one look. An operator's resource names no selector, so its namespace's pods are listed, once."""

    def __init__(self, api: Api) -> None:
        self._api = api
        self._namespaces: dict[str, list[Pod]] = {}

    def _pods_of(self, key: Key) -> list[Pod]:
        if key.namespace not in self._namespaces:
            self._namespaces[key.namespace] = pods.selected_by(self._api, key.namespace, {})
        return _members(key, self._namespaces[key.namespace])

    def _of_an_operator(self, key: Key, api_version: str) -> Workload | None:
        path = _path_of_kind(self._api, api_version, key.kind)
        try:
            item = self._api.find(path.format(namespace=key.namespace, name=key.name)) if path else None
        except Refused as error:
            if error.status != HTTPStatus.FORBIDDEN:
                raise
            return Workload(key, self._pods_of(key))
        return Workload(key, self._pods_of(key), replicas_of(item)) if item else None

    def read(self, key: Key, api_version: str = "") -> Workload | None:
        """None if its owner has been deleted."""
        if key.kind not in PATHS or api_version not in BUILT_IN:
            return self._of_an_operator(key, api_version)
        item = self._api.find(PATHS[key.kind].format(key.namespace, key.name))
        if item is None:
            return None
        selector = item["spec"]["selector"]
        selector = {"matchLabels": selector} if key.kind == "ReplicationController" else selector
        return _built_in(key, item, _members(key, pods.selected_by(self._api, key.namespace, selector)))


def assemble(found: Iterable[Pod], items: Iterable[tuple[str, Object]]) -> dict[Key, Workload]:
    """The workloads of these pods. `items` are the Deployments and StatefulSets, each with its kind."""
    members = defaultdict(list)
    for pod in found:
        if pod.is_replica and not pod.finished:
            members[pod.workload].append(pod)
    workloads = {key: Workload(key, own) for key, own in members.items()}
    for kind, item in items:
        key = Key(kind, item["metadata"]["namespace"], item["metadata"]["name"])
        if key in members:
            workloads[key] = _built_in(key, item, members[key])
    return workloads


def last_warning(api: Api, workload: Workload) -> str:
    """What only an Event tells: why a pod's sandbox or volume fails, or why its owner creates none."""
    key, ailing = workload.key, workload.not_ready
    if workload.failure or (ailing and (ailing[0].waiting_message or ailing[0].is_unschedulable)):
        return ""
    owner = f"involvedObject.kind={key.kind},involvedObject.name={key.name}"
    return events.last_warning(api, key.namespace, f"involvedObject.uid={ailing[0].uid}" if ailing else owner)
