"""Puts a cluster's state into words."""

from __future__ import annotations

from typing import Iterator, Sequence

from ..drains.pods import listing
from ..hosts.hosts import Host
from ..plans import locks
from ..plans.locks import Lock
from ..plans.nodes import FOREIGN, MODULE, UPGRADE, Node, unrecovered
from ..plans.reboots import RollingReboot
from . import reports

UNKNOWN = "unknown"


def _state(host: Host | None, node: Node | None) -> str:
    words = [("Ready" if node.ready else "NotReady") if node else UNKNOWN]
    if node and node.taken_out:
        words.append("taken out")
    elif node and node.cordon:
        words.append(
            {UPGRADE: "cordoned by a run", MODULE: "cordoned by node_cordon", FOREIGN: "cordoned"}[node.cordon]
        )
    if host and host.service_state != "active":
        words.append(f"{host.service} is {host.service_state}")
    return ", ".join(words)


def unfinished_on_hosts(hosts: Sequence[Host]) -> Iterator[str]:
    for host in hosts:
        if host.rollback and host.rolls_back:
            yield f"{host.node}: the rollback to {host.rollback.release} is at '{host.rollback.state}'"
        elif host.restart_unfinished and host.self_revert:
            yield host.self_revert
        elif host.restart_unfinished:
            purpose = f"for the playbook {host.restart_job}" if host.round else f"into {host.restart_target}"
            yield f"{host.node}: the restart {purpose} is at '{host.restart_state}'"
        elif host.running and host.running != host.on_disk:
            yield f"{host.node}: the binary was swapped, and the service was not restarted"


def _unfinished(hosts: Sequence[Host], nodes: Sequence[Node], lock: Lock | None) -> list[str]:
    names = (unrecovered(lock.out, nodes) if lock else []) + [node.name for node in nodes if node.marked]
    taken_out = {node.name: f"{node.taken_out}" for node in nodes if node.taken_out}
    return [*(taken_out.get(name, f"{name} is unfinished") for name in sorted(set(names))), *unfinished_on_hosts(hosts)]


def _lock(lock: Lock | None, now: str) -> str:
    if lock is None or not lock.holder:
        return "free" if lock else UNKNOWN
    held = f"held by {lock.holder} for {lock.target or 'restarts'} since {lock.acquired[:19]}Z"
    return f"{held}; renewed {locks.age(lock, now)} ago{'' if lock.stop is None else '; asked to stop'}"


def text(
    hosts: Sequence[Host], nodes: Sequence[Node], lock: Lock | None, now: str, rolling: Sequence[RollingReboot]
) -> str:
    """`lock` is None if the API does not answer."""
    by_node, by_name = {host.node: host for host in hosts}, {node.name: node for node in nodes}
    rows = [["NODE", "ROLE", "ON DISK", "RUNNING", "ON THE NODE", "STATE"]]
    for name in {**by_node, **by_name}:
        host, node = by_node.get(name), by_name.get(name)
        own = [host.role, host.on_disk or "unusable", host.running or "none"] if host else [UNKNOWN] * 3
        rows.append([name, *own, node.version if node else UNKNOWN, _state(host, node)])
    unfinished = "".join(f"\n  {each}" for each in _unfinished(hosts, nodes, lock))
    for each in rolling:
        unfinished += f"\n  the {each.title} of {each.since} has yet to do: {listing(each.pending) or 'its report'}"
    lines = ["Status:", *reports.columns(rows), f"Lock: {_lock(lock, now)}"]
    lines.append(f"Unfinished:{unfinished or (' nothing' if lock else ' nothing on the hosts')}")
    kept = [(host.node, each) for host in hosts for each in host.inspection.backups]
    backups = [f"\n  {name}:{each.folder}, from before {each.target}" for name, each in kept]
    return "\n".join([*lines, f"Backups:{''.join(backups) or ' none'}"])
