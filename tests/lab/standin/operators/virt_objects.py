"""Where KubeVirt's objects are, and the judgements that its API and its controller share."""

from __future__ import annotations

from .api import Object

ROOT = "/apis/kubevirt.io/v1"
VMS, VMIS, MIGRATIONS = "virtualmachines", "virtualmachineinstances", "virtualmachineinstancemigrations"


def path(plural: str, namespace: str, name: str = "") -> str:
    return f"{ROOT}/namespaces/{namespace}/{plural}/{name}".rstrip("/")


def key(item: Object) -> tuple[str, str]:
    return item["metadata"]["namespace"], item["metadata"]["name"]


def strategy(vm: Object) -> str:
    return str(vm["spec"].get("runStrategy") or ("Always" if vm["spec"].get("running") else "Halted"))


def is_migratable(vmi: Object) -> bool:
    conditions = vmi.get("status", {}).get("conditions") or ()
    return any((each["type"], each["status"]) == ("LiveMigratable", "True") for each in conditions)
