"""How many pods of a Deployment can run at once, when they cannot share a node."""

from __future__ import annotations

from typing import Any, Collection, Iterable, Mapping

from .. import labels
from ..plans.nodes import Node
from .pods import is_open_to

REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"


def _accepts(node: Node, spec: Mapping[str, Any]) -> bool:
    terms = spec.get("affinity", {}).get("nodeAffinity", {}).get(REQUIRED, {}).get("nodeSelectorTerms") or ()
    return (
        is_open_to(spec.get("tolerations") or (), node)
        and labels.matches(node.labels, {"matchLabels": spec.get("nodeSelector")})
        and labels.suits(node.name, node.labels, terms)
    )


def _uses_host_port(spec: Mapping[str, Any]) -> bool:
    ports = [port for container in spec.get("containers", ()) for port in container.get("ports") or ()]
    return any(port.get("hostPort") or spec.get("hostNetwork") for port in ports)


def _anti_affinity_keys(deployment: Mapping[str, Any]) -> list[str]:
    """The topology keys of the required anti-affinity that its pods have to each other."""
    template, namespace = deployment["spec"]["template"], deployment["metadata"]["namespace"]
    return [
        term["topologyKey"]
        for term in template["spec"].get("affinity", {}).get("podAntiAffinity", {}).get(REQUIRED) or ()
        if "labelSelector" in term
        and labels.matches(template["metadata"].get("labels") or {}, term["labelSelector"])
        and namespace in (term.get("namespaces") or [namespace])
        # With pod-template-hash among these, a new pod may run beside an old one.
        and not term.get("matchLabelKeys")
    ]


def most_pods(deployment: Mapping[str, Any], nodes: Iterable[Node], hosts: Collection[str]) -> int | None:
    """None if its pods can share a node. `hosts` run a ready pod of it, which a cordon or a taint does not stop."""
    spec = deployment["spec"]["template"]["spec"]
    keys = _anti_affinity_keys(deployment)
    if not (keys or _uses_host_port(spec)):
        return None
    usable = [node for node in nodes if node.name in hosts or _accepts(node, spec)]
    limits = [len(usable)] if _uses_host_port(spec) else []
    for key in keys:
        # Anti-affinity keeps no pods apart on a node that lacks the label.
        if all(key in node.labels for node in usable):
            limits.append(len({node.labels[key] for node in usable}))
    return min(limits, default=None)
