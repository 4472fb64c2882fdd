"""Installs the stand-ins for Longhorn and KubeVirt, and starts their controllers beside the nodes."""

from __future__ import annotations

import base64
import sys
from collections.abc import Collection, Iterator
from typing import Any

from . import authority, kube, machine, network
from .places import AUTHORITY, HARM, STATE, SWITCH, SWITCH_ADDRESS, UPSTREAM_CRDS, VIRT_API_PORT, WORKLOAD_IMAGE, nodes
from .support import until

Object = dict[str, Any]
NAMES = ("longhorn", "longhorn-v1beta1", "kubevirt")
LONGHORN = "longhorn-system"
LONGHORN_KINDS = ("Volume", "Replica", "Engine", "Node", "Setting", "ShareManager", "InstanceManager")
VOLUME_COLUMNS = [
    {"name": name, "type": "string", "jsonPath": f".status.{key}"}
    for name, key in (("State", "state"), ("Robustness", "robustness"), ("Node", "currentNodeID"))
]
KUBEVIRT_KINDS = ("VirtualMachine", "VirtualMachineInstance", "VirtualMachineInstanceMigration")
SETTINGS = {
    "auto-salvage": "true",
    "concurrent-replica-rebuild-per-node-limit": "5",
    "disable-scheduling-on-cordoned-node": "true",
    "replica-replenishment-wait-interval": "600",
    "replica-soft-anti-affinity": "false",
}


def _item(api: str, kind: str, name: str, namespace: str = "", **content: object) -> Object:
    metadata = {"name": name, **({"namespace": namespace} if namespace else {})}
    return {"apiVersion": api, "kind": kind, "metadata": metadata, **content}


def load_upstream_crds(name: str) -> bool:
    file = UPSTREAM_CRDS / f"{name}.yaml"
    if file.exists():
        kube.kubectl("apply", "--server-side", "--force-conflicts", f"--filename={file}")
    return file.exists()


def define(api: str, *kinds: str) -> None:
    """CRDs that take any content."""
    group, _, name = api.partition("/")
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    definitions = []
    for kind in kinds:
        status: Object = {} if kind in ("VirtualMachineInstance", "Setting") else {"subresources": {"status": {}}}
        columns = {"additionalPrinterColumns": VOLUME_COLUMNS} if kind == "Volume" else {}
        version = {"name": name, "served": True, "storage": True, "schema": schema, **status, **columns}
        names = {"kind": kind, "plural": f"{kind.lower()}s"}
        spec = {"group": group, "scope": "Namespaced", "names": names, "versions": [version]}
        definitions.append(
            _item("apiextensions.k8s.io/v1", "CustomResourceDefinition", f"{names['plural']}.{group}", spec=spec)
        )
    kube.apply(*definitions)


def longhorn_kinds(version: str) -> Iterator[Object]:
    """Define them, and yield what an installation has on any cluster."""
    api = f"longhorn.io/{version}"
    if version == "v1beta1":
        define(api, *LONGHORN_KINDS)
    elif not load_upstream_crds("longhorn"):
        define(api, *LONGHORN_KINDS, "VolumeAttachment")
    yield _item("v1", "Namespace", LONGHORN)
    yield _item("storage.k8s.io/v1", "CSIDriver", "driver.longhorn.io", spec={"attachRequired": True})
    yield _item("storage.k8s.io/v1", "StorageClass", "longhorn", provisioner="driver.longhorn.io")
    policy = {} if version == "v1beta1" else {"node-drain-policy": "block-if-contains-last-replica"}
    for name, value in {**SETTINGS, **policy}.items():
        yield _item(api, "Setting", name, LONGHORN, value=value)


def _longhorn(version: str) -> Iterator[Object]:
    yield from longhorn_kinds(version)
    api = f"longhorn.io/{version}"
    for node in nodes():
        disks = {"default": {"allowScheduling": True, "path": "/var/lib/longhorn", "storageReserved": 0}}
        yield _item(api, "Node", node.name, LONGHORN, spec={"name": node.name, "allowScheduling": True, "disks": disks})
    for kind, name, more in (("DaemonSet", "longhorn-manager", {}), ("Deployment", "csi-attacher", {"replicas": 2})):
        pod = {
            "metadata": {"labels": {"app": name}},
            "spec": {"containers": [{"name": "main", "image": WORKLOAD_IMAGE}]},
        }
        yield _item(
            "apps/v1", kind, name, LONGHORN, spec={"selector": {"matchLabels": {"app": name}}, "template": pod, **more}
        )


def _kubevirt() -> Iterator[Object]:
    if not load_upstream_crds("kubevirt"):
        define("kubevirt.io/v1", *KUBEVIRT_KINDS)
    signer = AUTHORITY / "tls/server-ca"
    authority.certify(AUTHORITY / "virt-api", "virt-api", signer=signer, hosts=["virt-api.kubevirt.svc"])
    service = {"namespace": "kubevirt", "name": "virt-api", "port": VIRT_API_PORT}
    access = {"service": service, "caBundle": base64.b64encode(signer.with_suffix(".crt").read_bytes()).decode()}
    yield _item("v1", "Namespace", "kubevirt")
    yield _item("v1", "Service", "virt-api", "kubevirt", spec={"type": "ExternalName", "externalName": SWITCH_ADDRESS})
    group = {"group": "subresources.kubevirt.io", "version": "v1", "groupPriorityMinimum": 1000, "versionPriority": 15}
    yield _item("apiregistration.k8s.io/v1", "APIService", "v1.subresources.kubevirt.io", spec={**group, **access})
    rules = [
        {"apiGroups": [name], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": [resource]}
        for name, resource in (("", "pods/eviction"), ("kubevirt.io", "virtualmachineinstancemigrations"))
    ]
    hook = {"name": "virt-api.kubevirt.io", "rules": rules, "clientConfig": access, "sideEffects": "NoneOnDryRun"}
    hooks = [{**hook, "admissionReviewVersions": ["v1"], "failurePolicy": "Fail"}]
    yield _item("admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration", "virt-api", webhooks=hooks)


def _longhorn_is_up() -> bool:
    budgets = kube.get(f"/apis/policy/v1/namespaces/{LONGHORN}/poddisruptionbudgets")["items"]
    return len(budgets) == len(nodes())


def install(names: Collection[str]) -> None:
    for name in names:
        objects = list(_kubevirt() if name == "kubevirt" else _longhorn(name.partition("-")[2] or "v1beta2"))
        until(f"the objects of {name}", lambda: kube.apply(*objects))  # noqa: B023 (called at once)
    HARM.touch()
    start = ["nsenter", f"--net={network.NAMESPACES / SWITCH}", sys.executable, "-m", "standin.operators", *names]
    machine.keep_running(f"{SWITCH}-operators", start, STATE / "operators.log")
    if "kubevirt" in names:
        until("KubeVirt's API", lambda: kube.get("/apis/subresources.kubevirt.io/v1"))
    if any(name.startswith("longhorn") for name in names):
        until("Longhorn's instance managers", _longhorn_is_up)
