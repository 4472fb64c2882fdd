"""Which of KubeVirt's VMs move off a node, which are stopped, and which stand in the way."""

from __future__ import annotations

from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from typing import Any, Iterable, Mapping, Sequence

from . import labels
from .findings import RERUN, Finding, warning
from .nodes import Node
from .pods import Pod, Sorting, Wishes, is_open_to, needing_care

# Its value is false for a time after each restart. That it is there shows that KubeVirt runs on the node.
HOSTS_VMS = "kubevirt.io/schedulable"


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

    def __str__(self) -> str:
        return f"{self.namespace}/{self.name}"


def launchers(sorting: Sorting, wishes: Wishes) -> list[Pod]:
    return [pod for pod in needing_care(sorting.going, wishes) if pod.is_launcher]


def is_selected(vm: Vm, selectors: Iterable[str]) -> bool:
    pairs = {f"{key}={value}" for key, value in vm.labels.items()}
    return any(each in pairs if "=" in each else fnmatchcase(str(vm), each) for each in selectors)


def _has_target(vm: Vm, nodes: Iterable[Node]) -> bool:
    return any(
        node.name != vm.node
        and HOSTS_VMS in node.labels
        and is_open_to(vm.tolerations, node)
        and vm.node_selector.items() <= node.labels.items()
        and labels.suits(node.name, node.labels, vm.affinity)
        for node in nodes
    )


def judge(vm: Vm, nodes: Iterable[Node], selectors: Iterable[str]) -> Finding | None:
    selected = is_selected(vm, selectors)
    if selected and vm.defined:
        return warning("vm-stopped", str(vm), f"The VM {vm} is stopped while {vm.node} is out, and then started again.")
    obstacle = vm.obstacle or ("" if _has_target(vm, nodes) else "no other node meets its selectors and tolerations")
    if not obstacle:
        return None
    remedy = f"let it be stopped for that time with evenkeel_stop_vms={vm}, or stop it yourself; then {RERUN}."
    if not vm.defined:
        remedy = (
            f"no VirtualMachine would start it again: delete it, or name its pod in evenkeel_delete_pods; then {RERUN}."
        )
    return Finding("vm-cannot-move", str(vm), f"The VM {vm} cannot move off {vm.node}: {obstacle}.", remedy)
