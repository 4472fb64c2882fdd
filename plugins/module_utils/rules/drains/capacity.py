"""Whether the other nodes have room for the pods that a drain evicts, going by their requests."""

from __future__ import annotations

from typing import Iterable, Mapping, Sequence

from ..findings import Finding, warning
from ..plans.nodes import Node
from .pods import Pod, has_refuge, is_open_to, listing

Amounts = Mapping[str, float]


def free_room(nodes: Iterable[Node], pods: Mapping[str, Sequence[Pod]]) -> dict[str, Amounts]:
    def left(node: Node, resource: str) -> float:
        local = (pod for pod in pods.get(node.name, ()) if not pod.finished)
        return node.allocatable[resource] - sum(pod.requests.get(resource, 0) for pod in local)

    return {node.name: {resource: left(node, resource) for resource in node.allocatable} for node in nodes}


def check(name: str, evicted: Iterable[Pod], nodes: Sequence[Node], free: Mapping[str, Amounts]) -> Finding | None:
    """The largest go first, each to the first node with room. The scheduler may do better or worse."""
    room, homeless = dict(free), []

    def fits(pod: Pod, node: Node) -> bool:
        enough = all(amount <= room[node.name].get(resource, 0) for resource, amount in pod.requests.items() if amount)
        return node.name != name and enough and is_open_to(pod.tolerations, node)

    for pod in sorted(evicted, key=lambda pod: (-pod.requests.get("memory", 0), -pod.requests.get("cpu", 0))):
        home = next((node.name for node in nodes if fits(pod, node)), None)
        if home:
            room[home] = {resource: left - pod.requests.get(resource, 0) for resource, left in room[home].items()}
        elif has_refuge(pod, nodes):
            homeless.append(str(pod))
    if not homeless:
        return None
    problem = f"The other nodes lack room for the requests of {listing(homeless)}: Pending until {name} is back."
    return warning("too-little-room", name, problem, "add capacity, or a budget may hold up the drain.")
