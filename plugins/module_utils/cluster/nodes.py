"""Reads and cordons Nodes."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import asdict
from urllib.parse import quote

from ..rules import formats
from ..rules.findings import Failure, Finding, Trouble
from ..rules.hosts.disks import DEFAULT_THRESHOLDS, Threshold
from ..rules.plans import taken_out
from ..rules.plans.nodes import BAD_CONDITIONS, FOREIGN, MODULE, UPGRADE, Node
from ..rules.plans.taken_out import TakenOut
from .api import MANAGER, Api, Object, annotations_of, condition, now
from .quantities import quantity

CORDON = "evenkeel.cluster/cordon"
WORKLOADS = "evenkeel.cluster/workloads"
ENCRYPTION = ("rke2.io/encryption-config-hash", "k3s.io/encryption-config-hash")
SERVER_LABELS = {f"node-role.kubernetes.io/{role}" for role in ("control-plane", "etcd", "master")}


def path_of(name: str) -> str:
    return f"/api/v1/nodes/{quote(name, safe='')}"


def record(item: Object, key: str) -> Object | None:
    text = annotations_of(item).get(key)
    return None if text is None else formats.load(text, f"The annotation {key} of {item['metadata']['name']}")


def _awaits_workloads(item: Object) -> bool:
    """The record of a node_drain that was used alone is no unfinished upgrade."""
    written = record(item, WORKLOADS)
    return written is not None and not written.get("alone")


def _cordon(item: Object) -> str:
    if not item["spec"].get("unschedulable"):
        return ""
    ours = record(item, CORDON)
    # The record outlives a `kubectl uncordon`. The field's manager shows who cordoned the node after that.
    managers = {
        entry["manager"]
        for entry in item["metadata"].get("managedFields") or ()
        if "f:unschedulable" in entry.get("fieldsV1", {}).get("f:spec", {})
    }
    if ours is None or managers - {MANAGER}:
        return FOREIGN
    return UPGRADE if ours["run"] else MODULE


def read(item: Object) -> Node:
    ready, info = condition(item, "Ready"), item.get("status", {}).get("nodeInfo", {})
    return Node(
        name=item["metadata"]["name"],
        version=info.get("kubeletVersion", ""),
        is_server=bool(SERVER_LABELS & set(item["metadata"].get("labels") or ())),
        problem="" if ready.get("status") == "True" else ready.get("message") or "its kubelet has not reported.",
        cordon=_cordon(item),
        awaits_workloads=_awaits_workloads(item),
        machine_id=info.get("machineID", ""),
        taints=item["spec"].get("taints") or [],
        labels=item["metadata"].get("labels") or {},
        allocatable={key: quantity(value) for key, value in item.get("status", {}).get("allocatable", {}).items()},
        boot_id=info.get("bootID", ""),
        conditions=[kind for kind in BAD_CONDITIONS if condition(item, kind).get("status") == "True"],
        addresses=[each["address"] for each in item.get("status", {}).get("addresses") or ()],
        encryption=next((x for key, x in annotations_of(item).items() if key.endswith(ENCRYPTION)), ""),
        taken_out=TakenOut(**written) if (written := record(item, taken_out.KEY)) else None,
    )


def every(api: Api) -> list[Node]:
    found = [read(item) for item in api.items("/api/v1/nodes")]
    if not found:
        raise Failure(Finding("no-nodes", "cluster", "The API lists no Nodes.", "check that it is the right cluster."))
    return found


def fetch(api: Api, name: str) -> Object:
    item = api.find(path_of(name)) if name else None
    if item is None:
        remedy = "take the name from `kubectl get nodes`."
        raise Failure(Finding("node-not-found", name, f"The cluster has no Node named {name!r}.", remedy))
    return item


def cordon(api: Api, name: str, run: str = "", *, dry: bool = False, check: Callable[[], None] = lambda: None) -> bool:
    """Cordon the node and record that we did, in one patch. Return whether that is a change.

    The lock's `check` comes between the read and the patch, so that `shut_out` voids the patch of a stalled holder.
    """
    item = fetch(api, name)
    check()
    if item["spec"].get("unschedulable"):
        return False
    if not dry:
        annotations: dict[str, str | None] = {CORDON: formats.dump({"run": run, "since": now()})}
        if not _awaits_workloads(item):
            # Nobody waited for the workloads of the last drain, and its counts are out of date.
            annotations[WORKLOADS] = None
        api.patch(path_of(name), item, {"metadata": {"annotations": annotations}, "spec": {"unschedulable": True}})
    return True


def uncordon(api: Api, name: str, run: str = "", *, dry: bool = False) -> bool:
    """Lift our own cordon and no other. An upgrade also leaves those that a user made with the module."""
    item = fetch(api, name)
    owner = _cordon(item)
    if CORDON not in annotations_of(item) or (run and owner == MODULE):
        return False
    lifted = owner in (UPGRADE, MODULE)
    if not dry:
        spec = {"unschedulable": None} if lifted else {}
        api.patch(path_of(name), item, {"metadata": {"annotations": {CORDON: None}}, "spec": spec})
    return lifted


def set_taken_out(api: Api, name: str, written: TakenOut | None) -> None:
    item = fetch(api, name)
    if written or taken_out.KEY in annotations_of(item):
        label, text = ("true", formats.dump(asdict(written))) if written else (None, None)
        metadata = {"labels": {taken_out.KEY: label}, "annotations": {taken_out.KEY: text}}
        api.patch(path_of(name), item, {"metadata": metadata})


def shut_out(api: Api, name: str, run: str) -> None:
    """Change the Node and change it back. A patch that was prepared before then no longer applies."""
    item = api.find(path_of(name))
    if item and not item["spec"].get("unschedulable"):
        for text in (formats.dump({"run": run, "since": now()}), None):
            item = api.patch(path_of(name), item, {"metadata": {"annotations": {CORDON: text}}})


def heartbeat(api: Api, name: str) -> str:
    """A value that changes whenever the node's kubelet shows life."""
    lease = api.find(f"/apis/coordination.k8s.io/v1/namespaces/kube-node-lease/leases/{name}")
    return str(lease["spec"].get("renewTime", "")) if lease else ""


def heartbeats(api: Api) -> dict[str, str]:
    leases = api.items("/apis/coordination.k8s.io/v1/namespaces/kube-node-lease/leases")
    return {lease["metadata"]["name"]: lease["spec"].get("renewTime", "") for lease in leases}


def _threshold(text: str) -> Threshold:
    """To the kubelet, 100% means that the signal is off."""
    if text == "100%":
        return Threshold()
    return Threshold(percent=quantity(text[:-1])) if text.endswith("%") else Threshold(size=quantity(text))


def eviction_thresholds(api: Api, name: str) -> dict[str, Threshold]:
    """Only the running kubelet knows what its flags, files and drop-ins add up to."""
    try:
        limits = api.request("GET", f"{path_of(name)}/proxy/configz")["kubeletconfig"].get("evictionHard") or {}
    except (Trouble, KeyError):
        return DEFAULT_THRESHOLDS
    return {signal: _threshold(str(limit)) for signal, limit in limits.items()}


def leaders(api: Api) -> list[str]:
    """The hosts of the active controller manager and scheduler, once for each."""
    names = ("kube-controller-manager", "kube-scheduler")
    leases = (api.find(f"/apis/coordination.k8s.io/v1/namespaces/kube-system/leases/{name}") for name in names)
    return [lease["spec"].get("holderIdentity", "").rpartition("_")[0] for lease in leases if lease]
