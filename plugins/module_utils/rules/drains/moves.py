"""Whether a pod can move to another node, and whether its replacement can start before it stops."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Collection, Mapping, Sequence

from .. import labels
from ..plans.nodes import Node
from . import placement
from .budgets import Budget
from .capacity import Amounts
from .job_pods import Job
from .pods import HASH_LABEL, Key, Pod, is_open_to, tolerates
from .webhooks import Webhook
from .workloads import Workload

CORDON_TAINT = {"key": "node.kubernetes.io/unschedulable", "effect": "NoSchedule"}
# Cilium's agent, beside which Hubble's relay must run.
ON_EVERY_NODE = {"matchLabels": {"k8s-app": "cilium"}}


@dataclass(frozen=True)
class Volume:
    """A PersistentVolume. `is_exclusive` if only one node at a time can mount it."""

    is_exclusive: bool = True
    node_terms: Sequence[Mapping[str, Any]] = ()


@dataclass(frozen=True)
class DrainFacts:
    """What decides how a drain will go."""

    # Without their passing troubles.
    nodes: Sequence[Node] = ()
    workloads: Mapping[Key, Workload] = field(default_factory=dict)
    jobs: Mapping[Key, Job] = field(default_factory=dict)
    webhooks: Sequence[Webhook] = ()
    # By the claim's NAMESPACE/NAME.
    volumes: Mapping[str, Volume] = field(default_factory=dict)
    # By namespace. A quota is what is left of it. The selectors are those of Services that name a pod's hash.
    budgets: Mapping[str, Sequence[Budget]] = field(default_factory=dict)
    quotas: Mapping[str, Sequence[Amounts]] = field(default_factory=dict)
    hash_selectors: Mapping[str, Sequence[Mapping[str, str]]] = field(default_factory=dict)
    # The NAMESPACE/NAME of each ConfigMap and Secret, by kind. A kind that may not be listed is absent.
    names: Mapping[str, Collection[str]] = field(default_factory=dict)
    # The free room on each node. Only the preflight knows it; a drain hears of it from the scheduler.
    room: Mapping[str, Amounts] = field(default_factory=dict)

    def workload_of(self, pod: Pod) -> Workload:
        return self.workloads.get(pod.workload) or Workload(pod.workload, [pod])

    @cached_property
    def nodes_of_groups(self) -> dict[str, set[str]]:
        found: dict[str, set[str]] = defaultdict(set)
        for workload in self.workloads.values():
            if workload.group:
                found[workload.group].update(pod.node for pod in workload.ready)
        return found


def has_peers(pod: Pod, facts: DrainFacts) -> bool:
    """Whether its operator runs its like on another node, under another Deployment or StatefulSet."""
    return any(node != pod.node for node in facts.nodes_of_groups.get(facts.workload_of(pod).group, ()))


def peers(pod: Pod, facts: DrainFacts) -> list[Key]:
    """The other workloads of its group, but for those on its own node."""
    group = facts.workload_of(pod).group
    alike = [each for each in facts.workloads.values() if each.group == group] if group else []
    return [each.key for each in alike if all(other.node != pod.node for other in each.pods)]


def _volumes(pod: Pod, facts: DrainFacts) -> dict[str, Volume]:
    # The claim of an ephemeral volume is named after its pod, and goes with it.
    return {x: facts.volumes[x] for x in pod.claims if x in facts.volumes and not x.startswith(f"{pod}-")}


def exclusive_claims(pod: Pod, facts: DrainFacts) -> list[str]:
    return [claim for claim, volume in _volumes(pod, facts).items() if volume.is_exclusive]


def tolerates_cordon(pod: Pod) -> bool:
    return any(tolerates(each, CORDON_TAINT) for each in pod.tolerations)


def why_pinned(pod: Pod, facts: DrainFacts) -> str:
    """Why no other node can take the pod, if that is so."""

    def is_selected(node: Node) -> bool:
        has_labels = labels.matches(node.labels, {"matchLabels": pod.node_selector})
        return has_labels and labels.suits(node.name, node.labels, pod.node_terms)

    def has_room(node: Node) -> bool:
        room = facts.room.get(node.name)
        return not room or all(amount <= room.get(name, 0) for name, amount in pod.requests.items() if amount)

    volumes, furthest = _volumes(pod, facts), 0
    reasons = [
        "no other node is open to its pods",
        *(f"its volume {claim} can only be used on {pod.node}" for claim in volumes),
        "its node selector or affinity allows no other node",
        "no other node has room for its requests",
    ]
    for node in facts.nodes:
        if node.name != pod.node and is_open_to(pod.tolerations, node):
            reaches = [labels.suits(node.name, node.labels, each.node_terms) for each in volumes.values()]
            passed = [True, *reaches, is_selected(node), has_room(node)]
            if all(passed):
                return ""
            furthest = max(furthest, passed.index(False))
    return reasons[furthest]


def _fits_quota(pod: Pod, left: Amounts) -> bool:
    wanted = {"count/pods": 1, **pod.requests}
    wanted.update({f"requests.{name}": amount for name, amount in pod.requests.items()})
    wanted.update({f"limits.{name}": amount for name, amount in pod.limits.items()})
    return all(amount <= left[name] for name, amount in wanted.items() if name in left)


def _is_selected_by_hash(pod: Pod, facts: DrainFacts) -> bool:
    without = {key: value for key, value in pod.labels.items() if key != HASH_LABEL}
    selectors: list[Mapping[str, Any]] = [{"matchLabels": x} for x in facts.hash_selectors.get(pod.namespace, ())]
    selectors += [budget.selector for budget in facts.budgets.get(pod.namespace, ())]
    return any(labels.matches(pod.labels, each) and not labels.matches(without, each) for each in selectors)


def _why_no_second_pod(pod: Pod, workload: Workload, facts: DrainFacts) -> str:
    deployment = {"metadata": {"namespace": pod.namespace}, "spec": workload.spec}
    most = placement.most_pods(deployment, facts.nodes, {each.node for each in workload.ready})
    affinity = workload.spec["template"]["spec"].get("affinity") or {}
    if most is not None and most <= len(workload.ready):
        return "its anti-affinity or host port leaves no node for a further pod"
    terms = (affinity.get("podAffinity") or {}).get(placement.REQUIRED) or ()
    if any(term.get("labelSelector") != ON_EVERY_NODE for term in terms):
        return "its affinity ties it to other pods"
    if not all(_fits_quota(pod, left) for left in facts.quotas.get(pod.namespace, ())):
        return "its namespace's ResourceQuota has no room for a further pod"
    if tolerates_cordon(pod):
        return "it tolerates the cordon, so a replacement may start on the same node"
    if _is_selected_by_hash(pod, facts):
        return f"a Service or a budget selects it by {HASH_LABEL}"
    return ""


def why_no_surge(pod: Pod, facts: DrainFacts) -> str:
    """Why the pod must stop before its replacement starts, if that is so."""
    workload, claims = facts.workload_of(pod), exclusive_claims(pod, facts)
    strategy = workload.spec.get("strategy") or {}
    if pod.is_released:
        return ""
    if claims:
        return f"its volume {claims[0]} has to move"
    if workload.key.kind != "Deployment" or not workload.spec:
        return "only a Deployment can start the replacement first"
    if strategy.get("type") == "Recreate" or (strategy.get("rollingUpdate") or {}).get("maxSurge") in (0, "0%"):
        return "its update strategy never runs a further pod"
    return _why_no_second_pod(pod, workload, facts)


def can_surge(pod: Pod, facts: DrainFacts) -> bool:
    return not (why_no_surge(pod, facts) or why_pinned(pod, facts))
