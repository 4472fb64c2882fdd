"""Stops the VMs that the user selected, and gives them their run state back.

The state is written on the VM, and the VM's name on the Node, before anything is stopped.
"""

from __future__ import annotations

from http import HTTPStatus

from ..rules import formats
from ..rules.drains.vms import Vm
from ..rules.findings import RERUN, Finding, NotYet
from . import nodes
from .api import Api, Busy, Object, annotations_of

ROOT = "/apis/kubevirt.io/v1/namespaces"
SUBRESOURCES = "/apis/subresources.kubevirt.io/v1/namespaces"
STATE, NAMES = "evenkeel.cluster/run-state", "evenkeel.cluster/stopped-vms"
# A stop leaves these strategies as they are, and turns any other to Halted. Older releases leave only Manual.
ON_REQUEST = ("Manual", "RerunOnFailure")


def _path(name: str, root: str = ROOT, plural: str = "virtualmachines") -> str:
    return f"{root}/{name.replace('/', f'/{plural}/')}"


def _run_state(item: Object) -> Object:
    return {key: item["spec"][key] for key in ("runStrategy", "running") if key in item["spec"]}


def _is_halted(item: Object) -> bool:
    return item["spec"].get("runStrategy") == "Halted" or item["spec"].get("running") is False


def _request(api: Api, name: str, action: str) -> None:
    try:
        api.request("PUT", f"{_path(name, SUBRESOURCES)}/{action}", {})
    except Busy as error:
        # It is in that state already, or on its way there.
        if error.status != HTTPStatus.CONFLICT:
            raise


def stop(api: Api, vm: Vm, run: str) -> None:
    item = api.request("GET", _path(str(vm)))
    if _is_halted(item):
        return
    node = nodes.fetch(api, vm.node)
    earlier = nodes.record(node, NAMES) or {"vms": []}
    names = formats.dump({"run": run, "vms": sorted({*earlier["vms"], str(vm)})})
    api.patch(nodes.path_of(vm.node), node, {"metadata": {"annotations": {NAMES: names}}})
    instance = api.request("GET", _path(str(vm), plural="virtualmachineinstances"))["metadata"]["uid"]
    state = formats.dump({"node": vm.node, "spec": _run_state(item), "instance": instance})
    api.patch(_path(str(vm)), item, {"metadata": {"annotations": {STATE: state}}})
    _request(api, str(vm), "stop")


def listed(api: Api, node: str, run: str) -> list[str]:
    """An upgrade leaves those that a user stopped with the module."""
    record = nodes.record(nodes.fetch(api, node), NAMES)
    return list(record["vms"]) if record and (record["run"] or not run) else []


def _require_stopped(api: Api, name: str, item: Object, stopped_instance: str) -> None:
    """Until the stop is over, KubeVirt refuses a start as it would a needless one, and undoes a restored strategy."""
    instance = api.find(_path(name, plural="virtualmachineinstances"))
    is_old = instance is not None and instance["metadata"]["uid"] == stopped_instance
    asked = [each["action"] for each in item.get("status", {}).get("stateChangeRequests") or ()]
    if "Stop" in asked or (instance and is_old and "deletionTimestamp" in instance["metadata"]):
        raise NotYet(Finding("vm-not-moved", name, f"The VM {name} is still shutting down.", f"{RERUN}."))


def restore(api: Api, name: str, *, dry: bool) -> bool:
    """Return whether the VM had a record. A run state that its owner has changed since is left as it is."""
    item = api.find(_path(name))
    if item is None or STATE not in annotations_of(item):
        return False
    record = formats.load(annotations_of(item)[STATE], f"The annotation {STATE} of the VM {name}")
    if dry:
        return True
    strategy = record["spec"].get("runStrategy")
    if strategy in ON_REQUEST:
        _require_stopped(api, name, item, record["instance"])
    if strategy in ON_REQUEST and _run_state(item) == record["spec"]:
        _request(api, name, "start")
        item = api.request("GET", _path(name))
    # A start would turn Once into Always.
    spec = {"runStrategy": None, "running": None, **record["spec"]} if _is_halted(item) and strategy != "Manual" else {}
    api.patch(_path(name), item, {"metadata": {"annotations": {STATE: None}}, "spec": spec})
    return True


def not_running(api: Api, node: str, run: str) -> list[Finding]:
    found = []
    for name in listed(api, node, run):
        item = api.find(_path(name))
        status = item.get("status", {}) if item else {}
        if item and not _is_halted(item) and not status.get("ready"):
            problem = f"VirtualMachine {name} is not back: it is {status.get('printableStatus', 'not ready')}."
            found.append(Finding("workload-not-ready", name, problem, f"fix it, then {RERUN}.", waivable=True))
    return found


def forget(api: Api, node: str, run: str) -> None:
    if listed(api, node, run):
        api.patch(nodes.path_of(node), nodes.fetch(api, node), {"metadata": {"annotations": {NAMES: None}}})
