"""A workload: the pods of one owner, and what that owner asks for."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, Iterator, Mapping, Sequence

from .pods import Key, Pod

Object = Mapping[str, Any]
CONFIG_MAP, SECRET = "configmap", "secret"
_REFERENCES = {
    "configMap": CONFIG_MAP,
    "configMapRef": CONFIG_MAP,
    "configMapKeyRef": CONFIG_MAP,
    "secret": SECRET,
    "secretRef": SECRET,
    "secretKeyRef": SECRET,
}


@dataclass(frozen=True)
class Workload:
    key: Key
    # Those that have not finished, terminating ones included.
    pods: Sequence[Pod] = ()
    # None if its owner does not say.
    replicas: int | None = None
    # Of a Deployment or a StatefulSet.
    spec: Object = field(default_factory=dict)
    # The message of its condition ReplicaFailure.
    failure: str = ""
    # Some operators give each replica a Deployment or a StatefulSet of its own. Those have the same group.
    group: str = ""

    @property
    def ready(self) -> list[Pod]:
        return [pod for pod in self.pods if pod.ready]

    @property
    def not_ready(self) -> list[Pod]:
        return [pod for pod in self.pods if not (pod.ready or pod.terminating)]

    def at_most(self, count: int) -> int:
        """The user may have scaled it down since it had that many pods."""
        return count if self.replicas is None else min(count, self.replicas)

    @property
    def evidence(self) -> list[str]:
        """Why it is short of ready pods, in Kubernetes' words."""
        found = [f"ReplicaFailure: {self.failure}"] if self.failure else []
        for pod in self.not_ready[:2]:
            message = f": {pod.waiting_message.rstrip('.')}" if pod.waiting_message else ""
            found.append(f"{pod} is {pod.status}{message}")
        return found


def replicas_of(item: Object) -> int | None:
    """Operators have no one word for it."""
    spec, metadata = item.get("spec") or {}, item["metadata"]
    if "deletionTimestamp" in metadata or (metadata.get("annotations") or {}).get("cnpg.io/hibernation") == "on":
        return 0
    if isinstance(spec.get("pods"), list):
        return len(spec["pods"])
    return next((spec[key] for key in ("replicas", "instances", "size") if isinstance(spec.get(key), int)), None)


def _sources(spec: Object) -> Iterator[Object]:
    containers = (*(spec.get("initContainers") or ()), *spec.get("containers", ()))
    # The kubelet does not set up a volume that nothing mounts.
    mounted = {mount["name"] for container in containers for mount in container.get("volumeMounts") or ()}
    for volume in spec.get("volumes") or ():
        if volume["name"] in mounted:
            yield volume
            yield from (volume.get("projected") or {}).get("sources") or ()
    for container in containers:
        yield from container.get("envFrom") or ()
        yield from (each["valueFrom"] for each in container.get("env") or () if each.get("valueFrom"))


def needs(workload: Workload) -> set[tuple[str, str]]:
    """The kind and name of each ConfigMap and Secret without which a new pod cannot start."""
    found = set()
    for source in _sources(workload.spec.get("template", {}).get("spec", {})):
        for key, kind in _REFERENCES.items():
            reference = source.get(key)
            if reference and not reference.get("optional"):
                found.add((kind, reference.get("name") or reference.get("secretName", "")))
    return found
