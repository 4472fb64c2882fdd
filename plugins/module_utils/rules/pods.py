"""What a drain does with each pod."""

from __future__ import annotations

from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from typing import Iterable, Mapping, Sequence

from .findings import RERUN, Finding, waive, warning
from .nodes import Node


@dataclass(frozen=True)
class Pod:
    namespace: str
    name: str
    uid: str = ""
    node: str = ""
    owner_kind: str = ""
    owner_name: str = ""
    mirror: bool = False
    finished: bool = False
    ready: bool = True
    terminating: bool = False
    grace_period: float = 30
    has_empty_dir: bool = False
    has_lasting_storage: bool = False
    status: str = "Running"
    finalizers: Sequence[str] = ()
    tolerations: Sequence[Mapping[str, str]] = ()
    containers: Sequence[str] = ()

    @property
    def owner(self) -> str:
        return f"{self.owner_kind} {self.namespace}/{self.owner_name}" if self.owner_kind else ""

    def __str__(self) -> str:
        return f"{self.namespace}/{self.name}"


@dataclass(frozen=True)
class Wishes:
    leave_pods: Sequence[str] = ()
    delete_pods: Sequence[str] = ()
    waivers: Sequence[str] = ()
    allow_downtime: bool = False


@dataclass
class Sorting:
    evict: list[Pod] = field(default_factory=list)
    delete: list[Pod] = field(default_factory=list)
    leave: list[Pod] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)

    @property
    def going(self) -> list[Pod]:
        return self.evict + self.delete


def _named(pod: Pod, patterns: Iterable[str]) -> bool:
    return any(fnmatchcase(str(pod), pattern) for pattern in patterns)


def _tolerates(toleration: Mapping[str, str], taint: Mapping[str, str]) -> bool:
    if toleration.get("effect", "") not in ("", taint["effect"]) or toleration.get("key", "") not in ("", taint["key"]):
        return False
    return toleration.get("operator") == "Exists" or toleration.get("value", "") == taint.get("value", "")


def has_refuge(pod: Pod, nodes: Iterable[Node]) -> bool:
    """Whether another node is open to the pod. Affinity and free room are the scheduler's business."""
    return any(
        all(
            any(_tolerates(toleration, taint) for toleration in pod.tolerations)
            for taint in node.taints
            if taint["effect"] != "PreferNoSchedule"
        )
        for node in nodes
        if node.name != pod.node and node.ready and not node.cordon
    )


def _loss(pod: Pod) -> Finding | None:
    if pod.finished or pod.terminating:
        return None
    if not pod.owner_kind:
        problem = f"{pod} on {pod.node} has no controller, so nothing would bring it back."
        remedy = f"remove it, or name it in evenkeel_delete_pods or evenkeel_leave_pods, then {RERUN}."
        return Finding("pod-without-controller", str(pod), problem, remedy)
    if pod.owner_kind == "StatefulSet" and pod.has_empty_dir and not pod.has_lasting_storage:
        owner = f"{pod.namespace}/{pod.owner_name}"
        problem = f"StatefulSet {owner} stores its data in emptyDir alone, which a drain deletes."
        remedy = "give it a persistent volume, or name its pods in evenkeel_leave_pods, which keeps the data."
        return Finding("statefulset-emptydir", owner, problem, remedy, waivable=True)
    if pod.has_empty_dir:
        return warning("emptydir-deleted", str(pod), f"{pod} on {pod.node} loses its emptyDir when it is evicted.")
    return None


def sort(pods: Iterable[Pod], nodes: Sequence[Node], wishes: Wishes) -> Sorting:
    sorting = Sorting()
    for pod in pods:
        if pod.mirror or (pod.owner_kind == "DaemonSet" and not pod.finished) or _named(pod, wishes.leave_pods):
            sorting.leave.append(pod)
        elif _named(pod, wishes.delete_pods):
            sorting.delete.append(pod)
        else:
            # No budget can be met while there is nowhere to go, so an eviction would wait for ever.
            stranded = wishes.allow_downtime and not has_refuge(pod, nodes)
            (sorting.delete if stranded else sorting.evict).append(pod)
            sorting.findings += filter(None, [_loss(pod)])
    sorting.findings = waive(dict.fromkeys(sorting.findings), wishes.waivers)
    return sorting


def downtime(name: str, sorting: Sorting, nodes: Sequence[Node], wishes: Wishes) -> Finding | None:
    running = [pod for pod in sorting.going if not (pod.finished or pod.terminating or _named(pod, wishes.delete_pods))]
    stranded = [str(pod) for pod in running if pod.owner_kind and not has_refuge(pod, nodes)]
    if not stranded:
        return None
    problem = f"No other node can take {listing(stranded)}: down while {name} restarts, whatever the budgets say."
    if wishes.allow_downtime:
        return warning("no-spare-node", name, problem)
    return Finding("no-spare-node", name, problem, "add a node, or accept that with -e evenkeel_allow_downtime=true.")


def listing(names: Sequence[str], most: int = 5) -> str:
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if len(names) > most else "")
