"""Nodes, and what must be true of the others before work on one begins."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import Collection, Iterable, Mapping, Sequence

from ..findings import RERUN, Finding, blockers, waive
from ..releases.versions import Version
from .taken_out import TakenOut

# Who made a cordon.
UPGRADE, MODULE, FOREIGN = "upgrade", "module", "foreign"
# A Node with one of these is Ready, but its pods are cut off or about to be evicted.
BAD_CONDITIONS = ("NetworkUnavailable", "DiskPressure", "MemoryPressure", "PIDPressure")
# The taint of a node that a run has yet to drain.
PENDING = {"key": "evenkeel.cluster/drain-pending", "effect": "PreferNoSchedule"}


@dataclass(frozen=True)
class Node:
    name: str
    version: str = ""
    is_server: bool = False
    problem: str = ""
    cordon: str = ""
    awaits_workloads: bool = False
    machine_id: str = ""
    taints: Sequence[Mapping[str, str]] = field(default_factory=list)
    labels: Mapping[str, str] = field(default_factory=dict)
    allocatable: Mapping[str, float] = field(default_factory=dict)
    boot_id: str = ""
    conditions: Sequence[str] = ()
    addresses: Sequence[str] = ()
    # A server's annotation encryption-config-hash.
    encryption: str = ""
    taken_out: TakenOut | None = None

    @property
    def ready(self) -> bool:
        return not self.problem

    @property
    def marked(self) -> bool:
        """Whether an upgrade began on it and has not seen it through."""
        return self.cordon == UPGRADE or self.awaits_workloads or self.taken_out is not None

    @property
    def has_pending_taint(self) -> bool:
        return any(taint["key"] == PENDING["key"] for taint in self.taints)

    @property
    def recovered(self) -> bool:
        return self.ready and not self.marked


def not_ready(node: Node) -> Finding | None:
    if node.ready:
        return None
    remedy = f"see `kubectl describe node {node.name}`, fix it, then {RERUN}."
    return Finding("node-not-ready", node.name, f"{node.name} is NotReady: {node.problem}", remedy, waivable=True)


def unfit(node: Node) -> Finding | None:
    """Why the node is no spare capacity. The conditions of one that is NotReady are stale."""
    if not (node.ready and node.conditions):
        return not_ready(node)
    problem = f"{node.name} has the condition {' and '.join(node.conditions)}, so it cannot take other nodes' pods."
    remedy = f"see `kubectl describe node {node.name}`, fix the cause, then {RERUN}."
    return Finding("node-condition", node.name, problem, remedy, waivable=True)


def health(node: Node) -> list[Finding]:
    found = list(filter(None, [unfit(node)]))
    if node.cordon in (MODULE, FOREIGN):
        problem = f"{node.name} is cordoned, and not by an upgrade."
        remedy = f"find out why, run `kubectl uncordon {node.name}`, then {RERUN}."
        found.append(Finding("node-cordoned", node.name, problem, remedy, waivable=True))
    return found


def lasting(node: Node, waivers: Collection[str]) -> Node:
    """The node without its passing troubles. No gate opens until those are over, so they strand no pod."""
    trouble = unfit(node)
    if node.cordon in (MODULE, FOREIGN) or (trouble and trouble.key in waivers):
        return node
    taints = [taint for taint in node.taints if not taint["key"].startswith("node.kubernetes.io/")]
    return replace(node, problem="", cordon="", conditions=(), taints=taints)


def unfinished(name: str) -> Finding:
    problem = f"{name} is unfinished: an earlier run began work on it and did not complete it."
    remedy = f"run that playbook again with {name} included: it goes first. If it is beyond repair, delete its Node."
    return Finding("node-unfinished", name, problem, remedy)


def why_unfinished(node: Node) -> Finding:
    return node.taken_out.finding() if node.taken_out else unfinished(node.name)


def unrecovered(listed: Iterable[str], nodes: Sequence[Node]) -> list[str]:
    """The nodes on the lock's list that exist and have not recovered."""
    return sorted(set(listed) & {node.name for node in nodes if not node.recovered})


def gate(name: str, nodes: Sequence[Node], listed: Collection[str], waivers: Collection[str]) -> list[Finding]:
    """What must clear before work on this node may begin."""
    found = []
    out = unrecovered(listed, nodes)
    for node in nodes:
        # A holder that stalled past a takeover can still add a cordon. The listed node must not wait for that one.
        stray = name in listed and node.name not in listed and node.marked and node.ready
        if node.name != name and not stray:
            found += [why_unfinished(node)] if node.marked or node.name in out else health(node)
    return blockers(waive(found, waivers))


def _is_behind(node: Node, target: Version) -> bool:
    release = Version.find(node.version)
    return release is None or release < Version.parse(target.on_node)


def servers_behind(nodes: Iterable[Node], target: Version, upcoming: Collection[str] = ()) -> list[Finding]:
    """A kubelet must never be newer than an apiserver, so agents wait for every server."""
    return [
        Finding(
            "servers-first",
            node.name,
            f"The server {node.name} stays on {node.version}, and no agent may run a newer release than a server.",
            f"upgrade {node.name} first, or leave the agents out of this run.",
        )
        for node in nodes
        if node.is_server and _is_behind(node, target) and node.name not in upcoming
    ]
