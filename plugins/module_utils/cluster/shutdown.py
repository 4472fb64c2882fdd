"""Stops the workloads of the whole cluster gracefully, before a rollback stops every node."""

from __future__ import annotations

import contextlib
from collections.abc import Collection

from ..rules.drains.pods import Pod, is_named
from ..rules.findings import Finding, hold
from ..rules.storage import attachments as attachment_rules
from . import attachments, nodes, pods
from .api import Api, Refused


class Shutdown:
    """No budget can be kept, and no VM has anywhere to go. Storage's own pods stay, so that volumes can be let go."""

    def __init__(self, api: Api, run: str, leave: Collection[str]) -> None:
        self._api, self._run, self._leave = api, run, leave
        self._doomed: dict[str, Pod] | None = None

    def _choose(self) -> dict[str, Pod]:
        ready = [node.name for node in nodes.every(self._api) if node.ready]
        for name in ready:
            nodes.cordon(self._api, name, self._run)
        found = pods.by_node(self._api)
        local = [pod for name in ready for pod in found.get(name, ())]
        kept = {"kube-system", *(pod.namespace for pod in local if pod.is_instance_manager or pod.is_node_plugin)}
        movable = [pod for pod in local if pod.namespace not in kept and pod.owner_kind != "DaemonSet"]
        return {pod.uid: pod for pod in movable if not (pod.mirror or pod.finished or is_named(pod, self._leave))}

    def _delete(self, pod: Pod) -> None:
        # The wait names a pod that stays.
        with contextlib.suppress(Refused):
            path = f"/api/v1/namespaces/{pod.namespace}/pods/{pod.name}"
            self._api.request("DELETE", path, {"preconditions": {"uid": pod.uid}})

    def look(self) -> None:
        if self._doomed is None:
            self._doomed = self._choose()
        left = [pod for local in pods.by_node(self._api).values() for pod in local if pod.uid in self._doomed]
        for pod in left:
            if not pod.terminating:
                self._delete(pod)
        hold(Finding("pod-terminating", str(pod), f"{pod} is still terminating.") for pod in left if not pod.finished)
        # A volume is flushed after its pod has gone, and the killall would not wait for that.
        claims = attachment_rules.claims_of(self._doomed.values())
        attached = attachments.on_nodes(self._api, sorted({pod.node for pod in self._doomed.values() if pod.claims}))
        hold(attachment_rules.unreleased(each, ()) for each in attached if each.claim in claims)
