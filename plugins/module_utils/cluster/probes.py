"""Probe pods. They belong to a Job that runs nothing and expires, so Kubernetes removes what a killed run leaves."""

from __future__ import annotations

import contextlib
import hashlib
import secrets
import time
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

from ..rules.drains.pods import PROBE_LABEL
from ..rules.findings import Trouble
from ..rules.proofs.proofs import FAILED, PASSED, UNCHECKED, Outcome
from . import events, jobs, pods
from .api import MANAGER, Api, Busy, Object, Refused

# It always exists, and admission webhooks and quotas mostly leave it alone.
NAMESPACE = "kube-system"
PODS = f"/api/v1/namespaces/{NAMESPACE}/pods"
LIFETIME_SECONDS, RENEW_SECONDS = 30, 8
REQUESTS_AT_ONCE = 8
NOBODY = 65535
NO_IMAGE = "evenkeel-never-started:1"


@dataclass(frozen=True)
class Probe:
    """`is_held_up` means that the pod cannot be created, as an admission webhook does not answer."""

    outcome: Outcome
    address: str = ""
    container: str = ""
    is_held_up: bool = False
    is_new: bool = False


def _spec(node: str, image: str) -> Object:
    """It meets the restricted Pod Security level, and starts on a cordoned node in an air gap."""
    limits = {"allowPrivilegeEscalation": False, "readOnlyRootFilesystem": True, "capabilities": {"drop": ["ALL"]}}
    return {
        "nodeName": node,
        "tolerations": [{"operator": "Exists"}],
        "terminationGracePeriodSeconds": 0,
        "automountServiceAccountToken": False,
        "enableServiceLinks": False,
        "securityContext": {"runAsNonRoot": True, "runAsUser": NOBODY, "seccompProfile": {"type": "RuntimeDefault"}},
        "containers": [{"name": "probe", "image": image, "imagePullPolicy": "Never", "securityContext": limits}],
    }


def _state(api: Api, item: Object) -> Probe:
    status = item.get("status", {})
    if status.get("phase") == "Failed":
        return Probe(Outcome(UNCHECKED, f"the kubelet turned the probe pod away: {status.get('message')}"))
    running = [each for each in status.get("containerStatuses") or () if "running" in each.get("state", {})]
    if running and status.get("podIP"):
        return Probe(Outcome(PASSED), status["podIP"], running[0]["containerID"].rpartition("/")[2])
    return Probe(Outcome(FAILED, events.why_not_started(api, pods.read(item))))


@dataclass(frozen=True)
class Probes:
    """At most one pod on each node. The tasks that are given the same fields share the pods."""

    name: str = field(default_factory=lambda: f"evenkeel-probe-{secrets.token_hex(4)}")
    began: float = field(default_factory=time.monotonic)

    def _pod_name(self, node: str) -> str:
        return f"{self.name}-{hashlib.sha256(node.encode()).hexdigest()[:10]}"

    def _deadline(self) -> Object:
        return {"activeDeadlineSeconds": int(time.monotonic() - self.began) + LIFETIME_SECONDS}

    def renew(self, api: Api) -> None:
        """If the Job has expired meanwhile, the next look makes it and the pods again."""
        with contextlib.suppress(Trouble):
            api.request("PATCH", jobs.path_of(NAMESPACE, self.name), {"spec": self._deadline()})

    def _job(self, api: Api, image: str) -> Object:
        job = api.find(jobs.path_of(NAMESPACE, self.name))
        if job is None:
            template = {"spec": {**_spec("", image), "restartPolicy": "Never"}}
            spec = {"parallelism": 0, "ttlSecondsAfterFinished": 0, "template": template, **self._deadline()}
            wanted = {"metadata": {"name": self.name, "labels": {PROBE_LABEL: self.name}}, "spec": spec}
            job = api.request("POST", f"{jobs.path_of(NAMESPACE)}?fieldManager={MANAGER}", wanted)
        return job

    def controllers_lag(self, api: Api) -> bool:
        """Whether the controller manager has yet to start the Job. If the Job is not admitted, nothing is known."""
        try:
            return "startTime" not in self._job(api, NO_IMAGE).get("status", {})
        except Refused:
            return False
        except Busy as error:
            if "webhook" not in error.message:
                raise
            return False

    def _create(self, api: Api, node: str, image: str) -> None:
        # An owner, but not the controller: the proof must not wait for a controller manager that is being elected.
        uid = self._job(api, image)["metadata"]["uid"]
        owners = [{"apiVersion": "batch/v1", "kind": "Job", "name": self.name, "uid": uid}]
        metadata = {"name": self._pod_name(node), "labels": {PROBE_LABEL: self.name}, "ownerReferences": owners}
        api.request("POST", f"{PODS}?fieldManager={MANAGER}", {"metadata": metadata, "spec": _spec(node, image)})

    def look(self, api: Api, node: str, image: str) -> Probe:
        """Create the node's probe if it has none, and tell how far it is."""
        if not image:
            return Probe(Outcome(UNCHECKED, "containerd's configuration names no pause image"))
        try:
            item = api.find(f"{PODS}/{self._pod_name(node)}")
            if item is None:
                self._create(api, node, image)
                return Probe(Outcome(FAILED, "it is Pending"), is_new=True)
        except Refused as error:
            return Probe(Outcome(UNCHECKED, f"the API refused the probe pod: {error.message}"))
        except Busy as error:
            if "webhook" not in error.message:
                raise
            return Probe(Outcome(FAILED, error.message), is_held_up=True)
        return _state(api, item)

    def start(self, api: Api, images: Mapping[str, str]) -> None:
        """On all these nodes at once. Whoever looks at a probe later meets any trouble again, and reports it."""

        def create(node: str) -> None:
            with contextlib.suppress(Trouble):
                self._create(api, node, images[node])

        names = [node for node in images if images[node]]
        for node in names[:1]:
            create(node)
        with ThreadPoolExecutor(REQUESTS_AT_ONCE) as pool:
            list(pool.map(create, names[1:]))

    def remove(self, api: Api) -> None:
        """One try, as the Job's expiry removes the rest."""

        def delete(path: str) -> None:
            with contextlib.suppress(Refused):
                api.request("DELETE", path, {"gracePeriodSeconds": 0, "propagationPolicy": "Background"})

        with contextlib.suppress(Trouble):
            items = api.items(PODS, labelSelector=f"{PROBE_LABEL}={self.name}")
            with ThreadPoolExecutor(REQUESTS_AT_ONCE) as pool:
                list(pool.map(delete, [f"{PODS}/{item['metadata']['name']}" for item in items]))
            delete(jobs.path_of(NAMESPACE, self.name))


def api_service(api: Api) -> tuple[str, int]:
    spec = api.request("GET", "/api/v1/namespaces/default/services/kubernetes")["spec"]
    return spec["clusterIP"], spec["ports"][0]["port"]


def dns_nodes(api: Api) -> set[str]:
    """Where cluster DNS runs. A pod that is not scheduled gives an empty name."""
    found = pods.selected_by(api, NAMESPACE, {"matchLabels": {"k8s-app": "kube-dns"}})
    return {pod.node for pod in found if not (pod.terminating or pod.finished)}
