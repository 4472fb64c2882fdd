"""Reads KubeVirt's VMs, and moves them off a node."""

from __future__ import annotations

import contextlib
from collections.abc import Iterable, Sequence

from ..rules.drains import vms as vm_rules
from ..rules.drains.pods import DrainOptions, Pod, Sorting
from ..rules.drains.vms import Vm, launchers
from ..rules.findings import RERUN, Failure, Finding, NotYet, Trouble, refuse
from ..rules.plans.nodes import lasting
from . import nodes, pods, stopped_vms
from .api import Api, Object, Refused, condition
from .stopped_vms import ROOT

MIGRATIONS = "virtualmachineinstancemigrations"


def _vm(item: Object, definition: Object | None, own_pods: Sequence[Pod]) -> Vm:
    metadata, spec, migratable = item["metadata"], item["spec"], condition(item, "LiveMigratable")
    affinity = (
        spec.get("affinity", {}).get("nodeAffinity", {}).get("requiredDuringSchedulingIgnoredDuringExecution", {})
    )
    obstacle = ": ".join(filter(None, [migratable.get("reason"), migratable.get("message", "").rstrip(".")]))
    node = item["status"].get("nodeName", "")
    # A migration leaves a finished launcher behind, and has a second one on its target.
    launcher = next((pod for pod in own_pods if pod.node == node and not pod.finished), None)
    return Vm(
        namespace=metadata["namespace"],
        name=metadata["name"],
        node=node,
        defined=definition is not None and pods.controller_of(item).get("kind") == "VirtualMachine",
        obstacle=obstacle or "it is not live-migratable" if migratable.get("status") == "False" else "",
        labels={**(metadata.get("labels") or {}), **((definition or item)["metadata"].get("labels") or {})},
        node_selector=spec.get("nodeSelector") or {},
        affinity=affinity.get("nodeSelectorTerms") or (),
        tolerations=spec.get("tolerations") or (),
        is_host_model=spec.get("domain", {}).get("cpu", {}).get("model") == "host-model",
        launcher_selector=launcher.node_selector if launcher else {},
    )


def behind(api: Api, found: Iterable[Pod]) -> list[Vm]:
    """The running VMs of these launchers. Without launchers KubeVirt is not asked, so it need not be installed."""
    wanted: dict[tuple[str, str], list[Pod]] = {}
    for pod in found:
        wanted.setdefault((pod.namespace, pod.owner_name), []).append(pod)
    vms = []
    for namespace in sorted({namespace for namespace, __ in wanted}):
        definitions = {each["metadata"]["name"]: each for each in api.items(f"{ROOT}/{namespace}/virtualmachines")}
        for item in api.items(f"{ROOT}/{namespace}/virtualmachineinstances"):
            name, runs = (
                item["metadata"]["name"],
                item.get("status", {}).get("phase") in ("Scheduled", "Running", "Unknown"),
            )
            if (namespace, name) in wanted and runs and "deletionTimestamp" not in item["metadata"]:
                vms.append(_vm(item, definitions.get(name), wanted[namespace, name]))
    return vms


def _phase(migration: Object) -> str:
    return str(migration.get("status", {}).get("phase") or "Pending")


def _waiting(vm: Vm, state: str) -> Finding:
    remedy = f"see `kubectl describe vmi -n {vm.namespace} {vm.name}`, or name it in evenkeel_stop_vms; then {RERUN}."
    return Finding("vm-not-moved", str(vm), f"The VM {vm} is still on {vm.node}: {state}.", remedy)


class Mover:
    """Migrates each VM itself: an eviction would shut down those whose eviction strategy is the default."""

    def __init__(self, api: Api, node: str, options: DrainOptions, run: str) -> None:
        self._api, self._node, self._options, self._run = api, node, options, run
        self._followed: dict[str, str] = {}
        self._ordered: list[str] = []
        self.migrated: set[str] = set()
        self.stopped: set[str] = set()

    def _stops(self, vm: Vm) -> bool:
        return vm.defined and vm_rules.is_selected(vm, self._options.stop_vms)

    def _refuse(self, vms: Sequence[Vm]) -> None:
        others = [lasting(node, self._options.waivers) for node in nodes.every(self._api)] if vms else []
        refuse(vm_rules.judge(vm, others, self._options.stop_vms) for vm in vms)

    def foresee(self, sorting: Sorting) -> tuple[list[str], list[str]]:
        """The VMs that would be migrated, and those that would be stopped. Refuses if any can be neither."""
        vms = [vm for vm in behind(self._api, launchers(sorting, self._options)) if vm.node == self._node]
        self._refuse(vms)
        return [str(vm) for vm in vms if not self._stops(vm)], [str(vm) for vm in vms if self._stops(vm)]

    def _order(self, vm: Vm) -> str:
        path = f"{ROOT}/{vm.namespace}/{MIGRATIONS}"
        kind = {"apiVersion": "kubevirt.io/v1", "kind": "VirtualMachineInstanceMigration"}
        self._refuse([vm])
        try:
            order = {**kind, "metadata": {"generateName": "evenkeel-"}, "spec": {"vmiName": vm.name}}
            name = self._followed[str(vm)] = self._api.request("POST", path, order)["metadata"]["name"]
        except Refused as error:
            if "denied the request" not in error.message:
                raise
            return error.message
        self._ordered.append(f"{path}/{name}")
        self.migrated.add(str(vm))
        return "its migration is Pending"

    def _failure(self, vm: Vm, name: str, migration: Object | None) -> Failure:
        instance = self._api.find(f"{ROOT}/{vm.namespace}/virtualmachineinstances/{vm.name}") or {}
        state = instance.get("status", {}).get("migrationState") or {}
        # The instance may still tell of an earlier migration.
        reason = (
            state.get("failureReason")
            if migration and state.get("migrationUid") == migration["metadata"]["uid"]
            else ""
        )
        outcome = f"failed{f' ({reason})' if reason else ''}" if migration else "was cancelled"
        problem = f"The migration {name} of the VM {vm} {outcome}. The VM keeps running on {vm.node}."
        return Failure(Finding("vm-migration-failed", str(vm), problem, _waiting(vm, "").remedy))

    def _tend(self, vm: Vm, migrations: dict[str, Object]) -> str:
        """Return what is awaited of the VM, if anything."""
        active = next((name for name, each in migrations.items() if _phase(each) not in ("Succeeded", "Failed")), "")
        if vm.node != self._node:
            return f"the migration {active} may bring it to {self._node}" if active else ""
        followed = self._followed.pop(str(vm), "")
        if followed and (followed not in migrations or _phase(migrations[followed]) == "Failed"):
            raise self._failure(vm, followed, migrations.get(followed))
        if self._stops(vm):
            if str(vm) not in self.stopped:
                stopped_vms.stop(self._api, vm, self._run)
                self.stopped.add(str(vm))
            return "it is shutting down"
        if active:
            self._followed[str(vm)] = active
            return f"its migration is {_phase(migrations[active])}"
        return self._order(vm)

    def look(self, sorting: Sorting) -> None:
        found = launchers(sorting, self._options)
        # Read first: a VM that has left is never judged by a migration that ended after it was read.
        migrations = [
            each for name in {pod.namespace for pod in found} for each in self._api.items(f"{ROOT}/{name}/{MIGRATIONS}")
        ]
        waiting = []
        for vm in behind(self._api, found):
            own = (
                m for m in migrations if (m["metadata"]["namespace"], m["spec"]["vmiName"]) == (vm.namespace, vm.name)
            )
            state = self._tend(vm, {each["metadata"]["name"]: each for each in own})
            waiting += [_waiting(vm, state)] if state else []
        if waiting:
            raise NotYet(*waiting, progress={"VMs": -len(waiting)})

    def cancel(self) -> None:
        """Call off our own migrations that have not ended. Their VMs keep running where they are."""
        for path in self._ordered:
            with contextlib.suppress(Trouble):
                if _phase(self._api.request("GET", path)) not in ("Succeeded", "Failed"):
                    self._api.request("DELETE", path)
