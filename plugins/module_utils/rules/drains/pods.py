"""What a drain does with each pod."""

from __future__ import annotations

from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from typing import Any, Iterable, Mapping, NamedTuple, Sequence

from ..findings import RERUN, Finding, waive, warning
from ..plans.nodes import Node

PROBE_LABEL = "evenkeel.cluster/probe"
HASH_LABEL = "pod-template-hash"
# Their pods follow the volumes and the VMs, which have checks of their own.
OWN_CHECKS = ("longhorn.io", "kubevirt.io")


class Key(NamedTuple):
    """Names a workload."""

    kind: str
    namespace: str
    name: str

    @property
    def label(self) -> str:
        return f"{self.namespace}/{self.name}"

    def __str__(self) -> str:
        return f"{self.kind} {self.label}"


@dataclass(frozen=True)
class Mount:
    path: str
    is_read_only: bool = False
    is_in_init_container: bool = False


@dataclass(frozen=True)
class EmptyDir:
    name: str
    is_in_memory: bool = False
    mounts: Sequence[Mount] = ()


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
    has_lasting_storage: bool = False
    status: str = "Running"
    finalizers: Sequence[str] = ()
    tolerations: Sequence[Mapping[str, str]] = ()
    containers: Sequence[str] = ()
    runs: bool = True
    labels: Mapping[str, str] = field(default_factory=dict)
    claims: Sequence[str] = ()
    is_node_plugin: bool = False
    requests: Mapping[str, float] = field(default_factory=dict)
    limits: Mapping[str, float] = field(default_factory=dict)
    runs_this: bool = False
    has_started: bool = True
    restarts: int = 0
    is_unschedulable: bool = False
    uses_host_network: bool = False
    waiting_message: str = ""
    owner_api: str = ""
    empty_dirs: Sequence[EmptyDir] = ()
    # The Secrets that its environment variables come from.
    env_secrets: Sequence[str] = ()
    # Annotated as `safe-to-evict: "false"` or `do-not-disrupt`.
    is_protected: bool = False
    runs_to_completion: bool = False
    is_pending: bool = False
    # It crashes, cannot start, or has not been ready for long. Otherwise a pod that is not ready is on its way.
    is_failing: bool = False
    ready_since: str = ""
    node_selector: Mapping[str, str] = field(default_factory=dict)
    node_terms: Sequence[Mapping[str, Any]] = ()
    # We have taken it from its ReplicaSet, so that its replacement starts first.
    is_released: bool = False

    @property
    def workload(self) -> Key:
        """A Deployment names each ReplicaSet after itself and the hash that the pods carry."""
        suffix = f"-{self.labels.get(HASH_LABEL)}"
        if self.owner_kind == "ReplicaSet" and self.owner_name.endswith(suffix):
            return Key("Deployment", self.namespace, self.owner_name[: -len(suffix)])
        return Key(self.owner_kind, self.namespace, self.owner_name)

    @property
    def has_own_checks(self) -> bool:
        is_longhorns = self.is_instance_manager or self.is_share_manager
        return is_longhorns or self.is_launcher or self.owner_api.partition("/")[0] in OWN_CHECKS

    @property
    def is_replica(self) -> bool:
        """Whether it is one of the pods that its owner keeps running, wherever there is room."""
        is_bound = self.mirror or self.owner_kind in ("", "DaemonSet", "Node", "Pod")
        return not (is_bound or self.runs_to_completion or self.has_own_checks)

    @property
    def is_launcher(self) -> bool:
        return self.owner_kind == "VirtualMachineInstance"

    @property
    def is_instance_manager(self) -> bool:
        return self.labels.get("longhorn.io/component") == "instance-manager"

    @property
    def is_share_manager(self) -> bool:
        return self.labels.get("longhorn.io/component") == "share-manager"

    @property
    def is_volume_helper(self) -> bool:
        """local-path starts one, with no owner and despite a cordon, to make or remove a volume's folder."""
        return not self.owner_kind and self.name.startswith(("helper-pod-create-", "helper-pod-delete-"))

    @property
    def chart(self) -> str:
        """The HelmChart that it applies, if it is the pod of such a Job."""
        return self.labels.get("helmcharts.helm.cattle.io/chart", "")

    @property
    def owner(self) -> str:
        return f"{self.owner_kind} {self.namespace}/{self.owner_name}" if self.owner_kind else ""

    def __str__(self) -> str:
        return f"{self.namespace}/{self.name}"


@dataclass(frozen=True)
class DrainOptions:
    leave_pods: Sequence[str] = ()
    delete_pods: Sequence[str] = ()
    waivers: Sequence[str] = ()
    allow_downtime: bool = False
    stop_vms: Sequence[str] = ()
    keep_pods: bool = False
    patches: bool = False


@dataclass
class Sorting:
    evict: list[Pod] = field(default_factory=list)
    delete: list[Pod] = field(default_factory=list)
    leave: list[Pod] = field(default_factory=list)
    # They end by themselves.
    wait_for: list[Pod] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)

    @property
    def going(self) -> list[Pod]:
        return self.evict + self.delete


def is_named(pod: Pod, patterns: Iterable[str]) -> bool:
    return any(fnmatchcase(str(pod), pattern) for pattern in patterns)


def needing_care(pods: Iterable[Pod], options: DrainOptions) -> list[Pod]:
    """Those that still run, and whose fate the user has not settled by naming them."""
    return [pod for pod in pods if not (pod.finished or pod.terminating or is_named(pod, options.delete_pods))]


def tolerates(toleration: Mapping[str, str], taint: Mapping[str, str]) -> bool:
    if toleration.get("effect", "") not in ("", taint["effect"]) or toleration.get("key", "") not in ("", taint["key"]):
        return False
    return toleration.get("operator") == "Exists" or toleration.get("value", "") == taint.get("value", "")


def is_open_to(tolerations: Sequence[Mapping[str, str]], node: Node) -> bool:
    taints = [taint for taint in node.taints if taint["effect"] != "PreferNoSchedule"]
    is_fit = node.ready and not node.cordon and not node.conditions
    return is_fit and all(any(tolerates(each, taint) for each in tolerations) for taint in taints)


def has_refuge(pod: Pod, nodes: Iterable[Node]) -> bool:
    """Whether another node is open to the pod. Affinity and free room are the scheduler's business."""
    return any(node.name != pod.node and is_open_to(pod.tolerations, node) for node in nodes)


def own(pod: Pod) -> Finding:
    problem = f"This job runs in the pod {pod} on {pod.node}, and would end when that node is emptied."
    remedy = "run it outside this cluster, or pin it to a node whose host you leave out with --limit."
    return Finding("own-pod", pod.node, problem, remedy, waivable=True)


def without_controller(pod: Pod) -> Finding:
    problem = f"{pod} on {pod.node} has no controller, so nothing would bring it back."
    remedy = f"remove it, or name it in evenkeel_delete_pods or evenkeel_leave_pods, then {RERUN}."
    return Finding("pod-without-controller", str(pod), problem, remedy)


def sort(pods: Iterable[Pod], nodes: Sequence[Node], options: DrainOptions) -> Sorting:
    sorting = Sorting()
    # A probe pod goes by itself.
    for pod in [pod for pod in pods if PROBE_LABEL not in pod.labels]:
        if pod.runs_this:
            sorting.leave.append(pod)
            sorting.findings.append(own(pod))
        elif pod.mirror or (pod.owner_kind == "DaemonSet" and not pod.finished) or is_named(pod, options.leave_pods):
            sorting.leave.append(pod)
        elif is_named(pod, options.delete_pods):
            sorting.delete.append(pod)
        elif pod.is_volume_helper:
            sorting.wait_for += [] if pod.finished else [pod]
        else:
            # No budget can be met while there is nowhere to go, so an eviction would wait for ever.
            stranded = options.allow_downtime and not has_refuge(pod, nodes)
            (sorting.delete if stranded else sorting.evict).append(pod)
            if not (pod.owner_kind or pod.finished or pod.terminating):
                sorting.findings.append(without_controller(pod))
    sorting.findings = waive(dict.fromkeys(sorting.findings), options.waivers)
    return sorting


def downtime(name: str, sorting: Sorting, nodes: Sequence[Node], options: DrainOptions) -> Finding | None:
    running = needing_care(sorting.going, options)
    # The cluster's own services matter only through the workloads that use them.
    workloads = [
        pod for pod in running if pod.owner_kind and pod.namespace != "kube-system" and not pod.is_instance_manager
    ]
    stranded = [str(pod) for pod in workloads if not has_refuge(pod, nodes)]
    if not stranded:
        return None
    problem = f"No other node can take {listing(stranded)}: down while {name} restarts, whatever the budgets say."
    if options.allow_downtime:
        return warning("no-spare-node", name, problem)
    return Finding("no-spare-node", name, problem, "add a node, or accept that with -e evenkeel_allow_downtime=true.")


def listing(names: Sequence[str], most: int = 5) -> str:
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if len(names) > most else "")
