"""What stands between a node and the end of its Longhorn instance manager, which runs its engines and replicas."""

from __future__ import annotations

from dataclasses import replace
from typing import Collection

from ..findings import RERUN, Finding, warning
from .storage import Storage, Volume
from .storage_health import faulted

MOVES_ALL, MOVES_LAST = "block-for-eviction", "block-for-eviction-if-contains-last-replica"
PERMITS_STOPPED = ("allow-if-replica-is-stopped", "always-allow")


def is_alone(storage: Storage, node: str) -> bool:
    return not any(other.open for other in storage.nodes.values() if other.name != node)


def needs_other_nodes(storage: Storage, node: str) -> bool:
    """Whether any verdict could change if the storage listed more nodes than those that hold its replicas."""

    def is_whole(volume: Volume) -> bool:
        holders = [storage.nodes.get(each.node) for each in volume.replicas if each.intact]
        return sum(holder is not None and holder.ready for holder in holders) >= volume.wanted

    has_moves = storage.policy in (MOVES_ALL, MOVES_LAST)
    return bool(storage.volumes) and (has_moves or is_alone(storage, node) or not all(map(is_whole, storage.volumes)))


def _places_elsewhere(storage: Storage, volume: Volume, node: str, waivers: Collection[str]) -> int:
    others = {name: other for name, other in storage.nodes.items() if name != node and not other.cordoned}
    return 0 if volume.strict_local else replace(storage, nodes=others).reach(volume, waivers)


def _replica(storage: Storage, volume: Volume, node: str, waivers: Collection[str]) -> Finding | None:
    policy = f"Longhorn's node-drain-policy is {storage.policy}"
    moving = warning("volume-moving", volume.label, f"The volume {volume} must move its replica off {node}: {policy}.")
    if storage.policy == MOVES_ALL:
        if _places_elsewhere(storage, volume, node, waivers) >= volume.wanted:
            return moving
        problem = f"The volume {volume} has no place to move its replica on {node} to, and {policy}."
        remedy = f"choose another policy, or add a storage node, then {RERUN}."
        return Finding("volume-cannot-move", volume.label, problem, remedy, waivable=True)
    has_data = any(each.has_data for each in volume.replicas if each.node == node)
    if not has_data or any(each.node != node and storage.nodes[each.node].open for each in storage.good(volume)):
        return None
    if storage.policy == MOVES_LAST and _places_elsewhere(storage, volume, node, waivers):
        return moving
    problem = f"The {'attached' if volume.attached else 'detached'} volume {volume} has its last replica on {node}"
    # The workload of a strict-local volume cannot follow the drain to another node, so the volume stays detached.
    if storage.policy in PERMITS_STOPPED and (volume.strict_local or not volume.attached):
        return warning("volume-last-replica", volume.label, f"{problem}, and is unavailable while that restarts.")
    harm = (
        "it would fail under its workload" if storage.policy in PERMITS_STOPPED else f"the drain cannot end: {policy}"
    )
    remedy = "give it a replica on another node"
    if is_alone(storage, node):
        remedy = "accept the downtime with -e evenkeel_allow_downtime=true"
    elif volume.strict_local or not volume.attached:
        remedy = f"{'' if volume.strict_local else f'{remedy}, or '}set the policy to {PERMITS_STOPPED[0]}"
    return Finding(
        "volume-last-replica", volume.label, f"{problem}, so {harm}.", f"{remedy}, then {RERUN}.", waivable=True
    )


def replicas(storage: Storage, node: str, waivers: Collection[str], *, allow_downtime: bool) -> list[Finding]:
    found = []
    for volume in storage.on(node):
        local = any(each.node == node for each in volume.replicas)
        finding = None if not local else faulted(volume) if volume.faulted else _replica(storage, volume, node, waivers)
        if finding and finding.blocks and allow_downtime and is_alone(storage, node) and not volume.faulted:
            problem = f"The volume {volume} is unavailable while {node}, the only storage node, restarts."
            finding = replace(finding, problem=problem, severity="waived")
        found += [volume.waive(finding, waivers)] if finding else []
    return found


def _attached(volume: Volume, node: str, why: str, waivers: Collection[str]) -> Finding:
    problem = f"The volume {volume} stays attached to {node}: {why}."
    remedy = f"detach it, or stop what uses it, then {RERUN}."
    return volume.waive(Finding("volume-stays-attached", volume.label, problem, remedy, waivable=True), waivers)


def fixed_engines(storage: Storage, node: str, staying: Collection[str], waivers: Collection[str]) -> list[Finding]:
    """The attachments that no drain releases. `staying` are the claims of the pods that it leaves."""
    return [
        _attached(volume, node, volume.held or "a pod that the drain leaves uses it", waivers)
        for volume in storage.on(node)
        if node in volume.engines and (volume.held or (volume.claim in staying and not volume.shared))
    ]


def engines(storage: Storage, node: str, waivers: Collection[str]) -> list[Finding]:
    return [
        _attached(volume, node, volume.held or "Longhorn has not detached it yet", waivers)
        for volume in storage.on(node)
        if node in volume.engines
    ]
