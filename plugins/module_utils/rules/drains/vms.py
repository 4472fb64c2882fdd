"""Which of KubeVirt's VMs move off a node, which are stopped, and which stand in the way."""

from __future__ import annotations

from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from typing import Any, Iterable, Mapping, Sequence

from .. import labels
from ..findings import RERUN, Finding, warning
from ..plans.nodes import Node
from .pods import DrainOptions, Pod, Sorting, is_open_to, listing, needing_care

# Its value is false for a time after each restart. That it is there shows that KubeVirt runs on the node.
HOSTS_VMS = "kubevirt.io/schedulable"
# What a node's CPU can run, and what a host-model VM that starts on the node gets.
CPU_FEATURE, CPU_MODEL = "cpu-feature.node.kubevirt.io/", "cpu-model.node.kubevirt.io/"
CPU_VENDOR, MIGRATION_MODEL = "cpu-vendor.node.kubevirt.io/", "cpu-model-migration.node.kubevirt.io/"
HOST_MODEL, HOST_FEATURE = "host-model-cpu.node.kubevirt.io/", "host-model-required-features.node.kubevirt.io/"


@dataclass(frozen=True)
class Vm:
    """A running instance. `defined` tells whether a VirtualMachine stands behind it."""

    namespace: str
    name: str
    node: str
    defined: bool = True
    obstacle: str = ""
    labels: Mapping[str, str] = field(default_factory=dict)
    node_selector: Mapping[str, str] = field(default_factory=dict)
    affinity: Sequence[Mapping[str, Any]] = ()
    tolerations: Sequence[Mapping[str, str]] = ()
    is_host_model: bool = False
    launcher_selector: Mapping[str, str] = field(default_factory=dict)

    def __str__(self) -> str:
        return f"{self.namespace}/{self.name}"


def launchers(sorting: Sorting, options: DrainOptions) -> list[Pod]:
    return [pod for pod in needing_care(sorting.going, options) if pod.is_launcher]


def is_selected(vm: Vm, selectors: Iterable[str]) -> bool:
    pairs = {f"{key}={value}" for key, value in vm.labels.items()}
    return any(each in pairs if "=" in each else fnmatchcase(str(vm), each) for each in selectors)


def _cpu_labels(vm: Vm, nodes: Iterable[Node]) -> set[str]:
    """The labels that KubeVirt demands of a migration's target."""
    prefixes = (CPU_FEATURE, CPU_MODEL, CPU_VENDOR, MIGRATION_MODEL)
    needed = {key for key in vm.launcher_selector if key.startswith(prefixes)}
    # A VM that has migrated keeps the CPU of its first node, and its launcher's selector says which.
    if not vm.is_host_model or any(key.startswith((CPU_FEATURE, MIGRATION_MODEL)) for key in needed):
        return needed
    demands = {HOST_MODEL: MIGRATION_MODEL, HOST_FEATURE: CPU_FEATURE, CPU_VENDOR: CPU_VENDOR}
    source = next((node.labels for node in nodes if node.name == vm.node), {})
    return needed | {
        theirs + key[len(own) :] for key in source for own, theirs in demands.items() if key.startswith(own)
    }


def _no_target(vm: Vm, nodes: Sequence[Node]) -> str:
    suitable = [
        node
        for node in nodes
        if node.name != vm.node
        and HOSTS_VMS in node.labels
        and is_open_to(vm.tolerations, node)
        and vm.node_selector.items() <= node.labels.items()
        and labels.suits(node.name, node.labels, vm.affinity)
    ]
    if not suitable:
        return "no other node meets its selectors and tolerations"
    needed = _cpu_labels(vm, nodes)
    lacking = {node.name: sorted(key for key in needed if node.labels.get(key) != "true") for node in suitable}
    nearest = min(lacking, key=lambda name: len(lacking[name]))
    if not lacking[nearest]:
        return ""
    cpu = "host-model CPU" if vm.is_host_model else "CPU"
    return f"no other node can run its {cpu} ({nearest} lacks {listing(lacking[nearest], 3)})"


def judge(vm: Vm, nodes: Iterable[Node], selectors: Iterable[str]) -> Finding | None:
    selected = is_selected(vm, selectors)
    if selected and vm.defined:
        return warning(
            "vm-stopped", str(vm), f"The VM {vm} is stopped while {vm.node} is drained, and then started again."
        )
    obstacle = vm.obstacle or _no_target(vm, list(nodes))
    if not obstacle:
        return None
    remedy = f"let it be stopped for that time with evenkeel_stop_vms={vm}, or stop it yourself; then {RERUN}."
    if not vm.defined:
        remedy = (
            f"no VirtualMachine would start it again: delete it, or name its pod in evenkeel_delete_pods; then {RERUN}."
        )
    return Finding("vm-cannot-move", str(vm), f"The VM {vm} cannot move off {vm.node}: {obstacle}.", remedy)
