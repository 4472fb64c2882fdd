"""Workloads with Longhorn volumes, and VMs, for the demonstration and the tests."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from . import kube
from .places import WORKLOAD_IMAGE
from .support import until

Object = dict[str, Any]
NAMESPACE = "data"


def preferring(node: str) -> Object:
    """An affinity that gives way when the node is cordoned."""
    term = {"matchExpressions": [{"key": "kubernetes.io/hostname", "operator": "In", "values": [node]}]}
    return {"nodeAffinity": {"preferredDuringSchedulingIgnoredDuringExecution": [{"weight": 100, "preference": term}]}}


def claim(namespace: str, name: str, *, shared: bool = False, **wishes: object) -> Object:
    """The stand-in knows the wishes replicas, locality and migratable."""
    annotations = {f"lab.invalid/{key}": str(value) for key, value in wishes.items()}
    modes = ["ReadWriteMany" if shared else "ReadWriteOnce"]
    return {
        "apiVersion": "v1",
        "kind": "PersistentVolumeClaim",
        "metadata": {"name": name, "namespace": namespace, "annotations": annotations},
        "spec": {"storageClassName": "longhorn", "accessModes": modes, "resources": {"requests": {"storage": "1Gi"}}},
    }


def user_of(namespace: str, name: str, claim_name: str, node: str, kind: str = "Deployment", **pod: object) -> Object:
    """A workload that adds a line to the volume's file `starts` each time it starts."""
    command = ["sh", "-c", "trap exit TERM; echo started >>/data/starts; sleep 36000 & wait"]
    container = {
        "name": "main",
        "image": WORKLOAD_IMAGE,
        "command": command,
        "volumeMounts": [{"name": "data", "mountPath": "/data"}],
    }
    volumes = [{"name": "data", "persistentVolumeClaim": {"claimName": claim_name}}]
    spec = {"containers": [container], "volumes": volumes, "affinity": preferring(node), **pod}
    return {
        "apiVersion": "apps/v1",
        "kind": kind,
        "metadata": {"name": name, "namespace": namespace},
        "spec": {
            "selector": {"matchLabels": {"app": name}},
            "template": {"metadata": {"labels": {"app": name}}, "spec": spec},
        },
    }


def vm(
    namespace: str, name: str, node: str, run: Mapping[str, object] | None = None, fate: str = "", **spec: object
) -> Object:
    """`fate` makes its migrations `fail` or `hang`."""
    metadata = {"labels": {"app": name}, "annotations": {"lab.invalid/migration": fate}}
    template = {"metadata": metadata, "spec": {"domain": {"devices": {}}, "affinity": preferring(node), **spec}}
    return {
        "apiVersion": "kubevirt.io/v1",
        "kind": "VirtualMachine",
        "metadata": {"name": name, "namespace": namespace},
        "spec": {**(run or {"runStrategy": "Always"}), "template": template},
    }


def _are_up(count: int) -> bool:
    pods = kube.get(f"/api/v1/namespaces/{NAMESPACE}/pods")["items"]
    return sum(map(kube.is_ready, pods)) == count


def deploy(last_node: str, replicas: int) -> None:
    """As far as the lab has their stand-ins: a database, a client of a shared volume, and a VM with a disk."""
    groups = {group["name"] for group in kube.get("/apis")["groups"]}
    claims, users = [], []
    if "longhorn.io" in groups:
        claims = [claim(NAMESPACE, name, shared=name == "files", replicas=replicas) for name in ("db", "files")]
        users = [user_of(NAMESPACE, name, name, last_node) for name in ("db", "files")]
    if "kubevirt.io" in groups:
        disks = [{"name": "root", "persistentVolumeClaim": {"claimName": "root"}}] if claims else []
        claims += [claim(NAMESPACE, "root", shared=True, migratable=True, replicas=replicas) for _ in disks]
        users.append(vm(NAMESPACE, "guest", last_node, volumes=disks))
    if users:
        kube.apply({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": NAMESPACE}}, *claims, *users)
        until("the sample volumes and VM", lambda: _are_up(len(users)), 180)
