"""Hosts and Nodes must match one to one, both ways."""

from __future__ import annotations

from typing import Collection, Sequence

from .findings import Finding, warning
from .hosts import Host
from .nodes import Node

PICK = "correct the inventory, or choose the cluster's hosts with -e evenkeel_hosts=GROUP."


def unsupported(name: str, problem: str, remedy: str = "") -> Finding:
    remedy = remedy or f"leave it behind with -e evenkeel_exclude_nodes={name}, and upgrade it by hand afterwards."
    return Finding("host-unsupported", name, problem, remedy)


def _mismatch(host: Host, node: Node | None, twin: Host) -> Finding | None:
    if node is None:
        problem = f"The host {host.name} calls itself {host.node}, but the cluster has no such Node."
        return Finding("host-not-a-node", host.name, problem, PICK)
    if twin is not host:
        return Finding(
            "host-duplicated", host.name, f"{twin.name} and {host.name} are both the Node {node.name}.", PICK
        )
    if host.machine_id and node.machine_id and host.machine_id != node.machine_id:
        problem = f"The host {host.name} is not the machine behind the Node {node.name}: their machine ids differ."
        return Finding("host-not-a-node", host.name, problem, f"check that both are of one cluster; {PICK}")
    return None


def check(hosts: Sequence[Host], nodes: Sequence[Node], excluded: Collection[str]) -> list[Finding]:
    by_name = {node.name: node for node in nodes}
    first = {host.node: host for host in reversed(hosts)}
    found = [each for each in (_mismatch(host, by_name.get(host.node), first[host.node]) for host in hosts) if each]
    for name, node in by_name.items():
        if name in excluded:
            found.append(warning("node-excluded", name, f"{name} is excluded and stays on {node.version}."))
        elif node.labels.get("kubernetes.io/os") == "windows":
            found.append(unsupported(name, f"The Node {name} runs Windows."))
        elif name not in first:
            problem = f"The Node {name} is not among the inventory's hosts."
            remedy = f"add it to the inventory, or leave it behind with -e evenkeel_exclude_nodes={name}."
            found.append(Finding("node-not-in-inventory", name, problem, remedy))
    return found
