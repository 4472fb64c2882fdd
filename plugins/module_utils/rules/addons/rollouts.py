"""What is left of a workload's rollout, and whether Kubernetes can ever finish it."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from typing import Any, Callable, Collection, Iterable, Mapping, Sequence

from ..drains import placement
from ..drains.pods import Pod, is_open_to, listing
from ..findings import RERUN, Finding, waive, warning
from ..plans.nodes import Node, lasting


@dataclass(frozen=True)
class Unfinished:
    """`stuck_at` is set for a Deployment that serves with as many pods as fit, and may replace none of them."""

    workload: str
    evidence: str
    stuck_at: int = 0


def waived_down(nodes: Iterable[Node], waivers: Collection[str]) -> list[Node]:
    return [node for node in nodes if not node.ready and f"node-not-ready:{node.name}" in waivers]


def out_of_reach(item: Mapping[str, Any], hosts: Collection[str], down: Iterable[Node]) -> int:
    """How many of the nodes that are known to be down a DaemonSet still counts. `hosts` are those of its pods."""
    tolerations = item["spec"]["template"]["spec"].get("tolerations") or ()
    return sum(
        node.name in hosts and is_open_to(tolerations, replace(node, problem="", cordon="", conditions=()))
        for node in down
    )


def advance(item: Mapping[str, Any]) -> int:
    """A number that grows as a rollout goes on."""
    status = item.get("status", {})
    return int(status.get("updatedNumberScheduled", 0) + status.get("updatedReplicas", 0)) if _is_observed(item) else 0


def _is_observed(item: Mapping[str, Any]) -> bool:
    return bool(item.get("status", {}).get("observedGeneration", 0) >= item["metadata"]["generation"])


def left(kind: str, item: Mapping[str, Any], absent_nodes: int = 0, most_pods: int | None = None) -> str:
    """A DaemonSet cannot roll out on the `absent_nodes`, and no more than `most_pods` of a Deployment can run."""
    spec, status = item["spec"], item.get("status", {})
    if not _is_observed(item):
        return "its controller has not seen the change"
    if kind == "DaemonSet":
        wanted = status.get("desiredNumberScheduled", 0) - absent_nodes
        new, ready, old = status.get("updatedNumberScheduled", 0), status.get("numberAvailable", 0), 0
    else:
        wanted = spec.get("replicas", 1)
        new, ready = status.get("updatedReplicas", 0), status.get("availableReplicas", 0)
        old = status.get("replicas", 0) - new
    if new < wanted:
        on_delete = spec.get("updateStrategy", {}).get("type") == "OnDelete"
        return f"{new} of {wanted} pods are new{', and its strategy is OnDelete' if on_delete else ''}"
    if old > 0:
        return "old pods still run"
    # A Deployment that fits on no node at all is broken, and is not excused.
    needed = min(wanted, most_pods) if most_pods else wanted
    return f"{ready} of {needed} pods are available" if ready < needed else ""


def _count(amount: int | str, total: int, rounded: Callable[[float], int]) -> int:
    return amount if isinstance(amount, int) else rounded(int(amount.rstrip("%")) * total / 100)


def _is_stuck(deployment: Mapping[str, Any], most_pods: int) -> bool:
    """A new pod needs the place of an old pod, and maxUnavailable lets no old pod go."""
    spec, status = deployment["spec"], deployment.get("status", {})
    if spec.get("strategy", {}).get("type") == "Recreate" or not _is_observed(deployment):
        return False
    replicas, limits = spec.get("replicas", 1), spec.get("strategy", {}).get("rollingUpdate", {})
    surge = _count(limits.get("maxSurge", "25%"), replicas, math.ceil)
    # Kubernetes takes maxUnavailable for 1 when both come to 0.
    unavailable = _count(limits.get("maxUnavailable", "25%"), replicas, math.floor) or (0 if surge else 1)
    has_old_pods = status.get("replicas", 0) > status.get("updatedReplicas", 0)
    return bool(has_old_pods and most_pods <= status.get("availableReplicas", 0) <= replicas - unavailable)


def _name(kind: str, item: Mapping[str, Any]) -> str:
    return f"{kind} {item['metadata']['namespace']}/{item['metadata']['name']}"


def unfinished(
    kind: str, item: Mapping[str, Any], members: Sequence[Pod], nodes: Sequence[Node], waivers: Collection[str]
) -> Unfinished | None:
    """Judge a workload by what the cluster's nodes allow. `members` are its pods."""
    down, absent, most = waived_down(nodes, waivers), 0, None
    if kind == "DaemonSet":
        absent = out_of_reach(item, {pod.node for pod in members}, down)
    elif kind == "Deployment":
        hosts = {pod.node for pod in members if pod.ready}
        most = placement.most_pods(item, [lasting(node, waivers) for node in nodes], hosts)
    evidence = left(kind, item, absent, most)
    if not evidence:
        return None
    if most and _is_stuck(item, most):
        return Unfinished(_name(kind, item), evidence, stuck_at=most)
    ailing = [f"{pod} is {pod.status}" for pod in members if not pod.ready and not pod.finished]
    return Unfinished(_name(kind, item), "; ".join([evidence, *ailing[:2]]))


def stuck(addon: str, rollout: Unfinished) -> Finding:
    problem = (
        f"{rollout.workload} of {addon} keeps running an old pod. Its pods cannot share a node, the cluster has room "
        f"for {rollout.stuck_at}, and its maxUnavailable lets no running pod stop."
    )
    remedy = (
        f"add a node, or set its replicas to {rollout.stuck_at} and its maxUnavailable to at least 1 "
        f"in the values of {addon}."
    )
    return warning("addon-rollout-stuck", addon, problem, remedy)


def findings(addon: str, rollouts: Iterable[Unfinished], waivers: Collection[str]) -> list[Finding]:
    found = []
    for each in rollouts:
        problem = f"{each.workload} of {addon} has not rolled out: {each.evidence}."
        late = Finding("addon-not-rolled-out", addon, problem, f"fix it, then {RERUN}.", waivable=True)
        found.append(stuck(addon, each) if each.stuck_at else late)
    return waive(found, waivers)


def cannot_roll_out(
    addon: str, daemon_set: Mapping[str, Any], hosts: Collection[str], down: Sequence[Node], waivers: Collection[str]
) -> Finding | None:
    """Explain why the DaemonSet could replace no pod while these nodes are down. `hosts` are those of its pods."""
    strategy, desired = daemon_set["spec"].get("updateStrategy", {}), daemon_set["status"]["desiredNumberScheduled"]
    limits = strategy.get("rollingUpdate", {})
    # With a surge, an old pod that is not ready is deleted at once, and then counts against no limit.
    if strategy.get("type") == "OnDelete" or _count(limits.get("maxSurge", 0), desired, math.ceil):
        return None
    allowed = max(1, _count(limits.get("maxUnavailable", 1), desired, math.ceil))
    # Such a pod never finishes terminating, and counts as unavailable even where the DaemonSet wants no pod any more.
    names = [node.name for node in down if node.name in hosts]
    if len(names) < allowed or set(hosts) <= set(names):
        return None
    problem = (
        f"{_name('DaemonSet', daemon_set)} of {addon} could not roll out: its maxUnavailable comes to {allowed}, "
        f"and its pods on NotReady nodes ({listing(names)}) use that up."
    )
    remedy = (
        f"make {listing(names)} Ready, or use `kubectl delete node` on a node that is gone for good, or raise "
        f"maxUnavailable to {len(names) + 1} in the values of {addon}; then {RERUN}."
    )
    severity = "waived" if f"addon-not-rolled-out:{addon}" in waivers else "blocker"
    return waive([Finding("addon-cannot-roll-out", addon, problem, remedy, severity, waivable=True)], waivers)[0]
