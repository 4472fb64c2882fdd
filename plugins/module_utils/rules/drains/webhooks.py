"""Fail-closed admission webhooks that a drain or a restart would take away."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, Collection, Iterable, Mapping, Sequence

from .. import labels
from ..findings import RERUN, Finding, warning
from ..plans.nodes import Node
from ..releases.distributions import K3S
from ..releases.versions import Version
from .pods import Pod, is_named, listing

UNCERTAIN = " That is not certain, as matchConditions may exempt these requests."


@dataclass(frozen=True)
class Webhook:
    name: str
    # NAMESPACE/NAME. Several webhooks often share a Service, so findings and waivers name that.
    service: str
    ready_pods: Sequence[Pod] = ()
    # The namespaces in which it covers the creation of pods, as far as its object selector matches them.
    pod_namespaces: Collection[str] = ()
    object_selector: Mapping[str, Any] = field(default_factory=dict)
    covers_evictions: bool = False
    # The Nodes whose updates it covers, and those whose status updates it covers.
    nodes: Collection[str] = ()
    node_statuses: Collection[str] = ()
    has_conditions: bool = False

    def covers_creation_of(self, pod: Pod) -> bool:
        return pod.namespace in self.pod_namespaces and labels.matches(pod.labels, self.object_selector)


def _one_for_each_service(findings: Iterable[Finding | None]) -> list[Finding]:
    chosen: dict[str, Finding] = {}
    for finding in sorted(filter(None, findings), key=lambda each: not each.blocks):
        chosen.setdefault(finding.object, finding)
    return list(chosen.values())


def _deadlocked(down: Sequence[Webhook]) -> Sequence[Webhook]:
    """Those that never return, as each one's pods need the webhook itself, or another that is down for good."""
    pods = [pod for webhook in down for pod in webhook.ready_pods]
    still_down = [
        webhook
        for webhook in down
        if any(map(webhook.covers_creation_of, pods))
        and all(any(other.covers_creation_of(pod) for other in down) for pod in webhook.ready_pods)
    ]
    return down if len(still_down) == len(down) else _deadlocked(still_down)


def _harm(webhook: Webhook, node: str, down: Sequence[Webhook], stays_down: bool) -> str:
    """What would keep the run or the cluster from recovering."""
    deadlocked = _deadlocked(down)
    if webhook in deadlocked:
        if all(map(webhook.covers_creation_of, webhook.ready_pods)):
            return "It covers the creation of its own pods, so no pod that it covers could ever be created again."
        others = listing([each.name for each in deadlocked if any(map(each.covers_creation_of, webhook.ready_pods))])
        return f"Its pods cannot be created without {others}, which goes too, so neither would ever come back."
    if stays_down and node in webhook.nodes:
        return f"It cannot run elsewhere and covers Node updates, so {node} could not be uncordoned."
    return ""


def _taken_away(webhook: Webhook, node: str, down: Sequence[Webhook], stays_down: bool) -> Finding | None:
    pods = listing([str(pod) for pod in webhook.ready_pods])
    loss = f"Draining {node} leaves the fail-closed webhook {webhook.name} with no ready pod: it evicts {pods}."
    remedy = (
        "add a replica on another node, or name its pod in evenkeel_leave_pods, so that the kubelet starts it again"
        f" in place; then {RERUN}."
    )
    certain = [each for each in down if not each.has_conditions]
    if not webhook.has_conditions and (harm := _harm(webhook, node, certain, stays_down)):
        return Finding("webhook-taken-away", webhook.service, f"{loss} {harm}", remedy, waivable=True)
    if harm := _harm(webhook, node, down, stays_down):
        return warning("webhook-taken-away", webhook.service, f"{loss} {harm}{UNCERTAIN}", remedy)
    if stays_down and webhook.pod_namespaces:
        problem = f"{loss} Evicted pods that it covers are not replaced until {node} is back."
        return warning("webhook-taken-away", webhook.service, problem, remedy)
    return None


def for_drain(webhooks: Iterable[Webhook], node: str, gap: Mapping[str, bool]) -> list[Finding]:
    """`gap` has the UIDs of the pods that go before a replacement is ready: True if none starts until the uncordon."""
    down = [each for each in webhooks if each.ready_pods and all(pod.uid in gap for pod in each.ready_pods)]
    return _one_for_each_service(
        _taken_away(each, node, down, all(gap[pod.uid] for pod in each.ready_pods)) for each in down
    )


def serving(webhooks: Iterable[Webhook]) -> set[str]:
    """The UIDs of the pods without which other pods cannot be evicted or replaced."""
    return {pod.uid for each in webhooks if each.covers_evictions or each.pod_namespaces for pod in each.ready_pods}


def _needs_pod_network(webhook: Webhook, node: Node, leave_pods: Sequence[str]) -> bool:
    """Whether the webhook cannot answer this node's requests while the node has no pod network."""
    pods = webhook.ready_pods
    if any(pod.uses_host_network for pod in pods):
        return False
    # A server asks its own apiserver, which reaches any pod through the server's flannel.
    if node.is_server:
        return True
    return bool(pods) and all(
        pod.node == node.name and (pod.owner_kind == "DaemonSet" or is_named(pod, leave_pods)) for pod in pods
    )


def _runs_k3s(node: Node) -> bool:
    version = Version.find(node.version)
    return version is not None and version.distribution is K3S


def _on_nodes(webhook: Webhook, nodes: Sequence[Node], leave_pods: Sequence[str]) -> Finding | None:
    exposed = [node for node in nodes if _needs_pod_network(webhook, node, leave_pods)]
    # K3s starts its flannel only after it has updated the Node. On RKE2 flannel is a pod, which waits for no such
    # update, and itself writes to the Node's status only when its lease has changed.
    stuck = [node.name for node in exposed if _runs_k3s(node) and node.name in webhook.nodes]
    at_risk = [node.name for node in exposed if node.name in webhook.node_statuses]
    if not (stuck or at_risk):
        return None
    problem = (
        f"The fail-closed webhook {webhook.name} covers Node updates, and cannot be reached without flannel."
        f" After a restart flannel waits for such an update, so {listing(stuck or at_risk)} may not come back."
    )
    fix = "take Nodes out of its rules, or set its failurePolicy to Ignore"
    if webhook.name.endswith(".longhorn.io"):
        fix = "upgrade Longhorn to v1.11.1 or later"
    remedy = f"{fix}, then {RERUN}."
    if webhook.has_conditions:
        return warning("webhook-on-nodes", webhook.service, problem + UNCERTAIN, remedy)
    if not stuck:
        return warning("webhook-on-nodes", webhook.service, problem, remedy)
    return Finding("webhook-on-nodes", webhook.service, problem, remedy, waivable=True)


def for_restart(
    webhooks: Iterable[Webhook], nodes: Sequence[Node], uses_flannel: bool, leave_pods: Sequence[str] = ()
) -> list[Finding]:
    """`nodes` are those that are to restart."""
    return _one_for_each_service(_on_nodes(each, nodes, leave_pods) for each in webhooks) if uses_flannel else []
