"""Hosts and Nodes must match one to one, both ways."""

from __future__ import annotations

import difflib
import re
from typing import Collection, Sequence

from ..findings import Finding, warning
from ..plans.nodes import Node
from .hosts import Host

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


def misspelling_of(name: str, known: Collection[str]) -> str:
    """The known name that this one is a slip for. agent-3 is no slip for agent-2, however alike they are."""

    def short(each: str) -> str:
        return each if re.fullmatch(r"[\d.]+", each) else each.lower().partition(".")[0]

    def numbers(each: str) -> list[str]:
        return [number.lstrip("0") for number in re.findall(r"\d+", short(each))]

    alike = {short(each): each for each in sorted(known) if numbers(each) == numbers(name)}
    return next((alike[each] for each in difflib.get_close_matches(short(name), alike, 1, 0.8)), "")


def unmatched(name: str, known: Collection[str]) -> Finding:
    near = misspelling_of(name, known) or next(iter(difflib.get_close_matches(name, sorted(known), 1)), "")
    problem = f"evenkeel_exclude_nodes names {name}, which is neither a Node nor a host of the inventory."
    remedy = f"did you mean {near}? If it is gone, take it out." if near else "write each name in full, or take it out."
    return Finding("exclusion-unmatched", name, problem, remedy)


def check_exclusions(
    hosts: Sequence[Host], nodes: Sequence[Node], excluded: Collection[str], other_names: Collection[str]
) -> list[Finding]:
    known = {*other_names, *(node.name for node in nodes), *(name for host in hosts for name in (host.name, host.node))}
    return [unmatched(name, known) for name in dict.fromkeys(excluded) if name not in known]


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
