"""Which agents may be in progress together."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from typing import Mapping, Sequence

from ..drains.pods import listing
from ..findings import RERUN, Finding
from .nodes import Node


def read(value: object) -> str:
    text = str(value).replace(" ", "").strip()
    if not re.fullmatch("0*([1-9][0-9]{0,8}|([1-9][0-9]?|100)%)", text):
        raise ValueError(f"{value!r} is neither a number of agents from 1 up, nor a percentage from 1% to 100%")
    return text.lstrip("0")


def width(wish: str, agents: int) -> int:
    """A percentage is rounded down, as Kubernetes does with maxUnavailable, but never to none."""
    return max(1, agents * int(wish[:-1]) // 100 if wish.endswith("%") else min(agents, int(wish)))


@dataclass(frozen=True)
class Limit:
    """For one node. `shared` names, by node, a volume that has replicas both there and on this one."""

    width: int = 1
    label: str = ""
    shared: Mapping[str, str] = field(default_factory=dict)

    def conflicts(self, node: Node, others: Sequence[Node]) -> list[Finding]:
        """Why the node may not join those that are in progress."""
        names, found = listing([each.name for each in others]), []
        if others and (len(others) >= self.width or any(each.is_server for each in (node, *others))):
            found.append(_must_wait(node.name, f"No further node may start beside {names}."))
        own = node.labels.get(self.label)
        if self.label and any(own is None or each.labels.get(self.label) != own for each in others):
            found.append(_must_wait(node.name, f"{node.name} does not share its {self.label} with {names}."))
        return found + self.volumes(node, others)

    def volumes(self, node: Node, others: Sequence[Node]) -> list[Finding]:
        problem = "{} and {} both hold a replica of the volume {}."
        sharing = [each.name for each in others if each.name in self.shared]
        return [_must_wait(node.name, problem.format(node.name, name, self.shared[name])) for name in sharing]


def _must_wait(name: str, problem: str) -> Finding:
    return Finding("node-must-wait", name, problem, f"{RERUN}.")


def unknown_label(label: str, nodes: Sequence[Node]) -> Finding | None:
    agents = [node for node in nodes if not node.is_server]
    if not label or not agents or any(label in node.labels for node in agents):
        return None
    problem = f"No agent has the label {label}, which evenkeel_topology_key names."
    return Finding("bad-input", "evenkeel_topology_key", problem, "see `kubectl get nodes --show-labels`.")
