"""Whether Longhorn's volumes are healthy, will be, or never can be."""

from __future__ import annotations

from dataclasses import replace
from typing import Collection, Iterator

from ..drains.pods import listing
from ..findings import RERUN, Finding, waive
from .storage import Storage, Volume

HOPELESS = ("volume-faulted", "volume-cannot-recover")


def faulted(volume: Volume) -> Finding:
    problem = f"The volume {volume} is faulted: none of its replicas is usable."
    remedy = f"salvage it or restore it from a backup, then {RERUN}."
    return Finding("volume-faulted", volume.label, problem, remedy, waivable=True)


def can_recover(
    storage: Storage, volume: Volume, waivers: Collection[str], stopping: Collection[str]
) -> Finding | None:
    """Explain why waiting cannot make this volume healthy, if that is so."""
    reach = storage.reach(volume, waivers, stopping)
    if reach >= volume.wanted:
        return None
    holders = {each.node for each in volume.replicas if each.intact} - set(stopping)
    refusals = {
        name: storage.refusal(volume, node, waivers) for name, node in storage.nodes.items() if name not in holders
    }
    causes = [f"{name} {reason}" for name, reason in sorted(refusals.items()) if reason]
    remedy = "add a storage node, or lower the volume's number of replicas"
    if not storage.rebuilds:
        causes, remedy = ["rebuilding is turned off"], "set concurrent-replica-rebuild-per-node-limit above 0"
    elif replace(storage, avoids_cordons=False).reach(volume, waivers, stopping) > reach:
        cordoned = sorted(name for name, reason in refusals.items() if reason == "is cordoned")
        remedy = f"run `kubectl uncordon {' '.join(cordoned)}`"
    elif not volume.may_share_zones:
        causes.append("its replicas must be in different zones")
    later = "" if storage.reach(volume, waivers) == reach else " after the restarts"
    why = listing(causes) or f"there are {len(storage.nodes)} storage nodes"
    problem = f"The volume {volume} wants {volume.wanted} replicas, and can have only {reach}{later}: {why}."
    return Finding("volume-cannot-recover", volume.label, problem, f"{remedy}, then {RERUN}.", waivable=True)


def _degraded(volume: Volume, evidence: str) -> Finding:
    remedy = f"see `kubectl describe volumes.longhorn.io {volume.name}` in Longhorn's namespace, then {RERUN}."
    return Finding("volume-degraded", volume.label, f"The volume {volume} {evidence}.", remedy, waivable=True)


def _shortage(storage: Storage, volume: Volume, enough: int) -> Finding | None:
    good = len(storage.good(volume))
    rebuilds = [f"rebuilding on {each.node}, {each.progress}%" for each in volume.replicas if each.rebuilding]
    if not volume.sharded and (good < enough or rebuilds):
        purges = [each.purge for each in volume.replicas if each.purge is not None]
        waiting = f"purging snapshots before the rebuild, {min(purges)}%" if purges else "no rebuild yet"
        return _degraded(volume, f"has {good} of {volume.wanted} replicas: {'; '.join(rebuilds) or waiting}")
    if enough == volume.wanted and volume.robustness != "healthy":
        return _degraded(volume, f"is {volume.robustness or 'of unknown health'}, says Longhorn")
    return None


def unserved_shares(storage: Storage, waivers: Collection[str]) -> list[Finding]:
    found = []
    for volume in storage.volumes:
        if volume.share_problem and not volume.faulted:
            problem = f"The shared volume {volume} does not serve its clients: {volume.share_problem}."
            remedy = f"fix the pod share-manager-{volume.name}, then {RERUN}."
            found.append(
                volume.waive(Finding("share-not-serving", volume.label, problem, remedy, waivable=True), waivers)
            )
    return found


def _judge(
    storage: Storage, volume: Volume, waivers: Collection[str], returned: str, stopping: Collection[str]
) -> Iterator[Finding | None]:
    if volume.faulted:
        verdict = volume.waive(faulted(volume), waivers)
        salvable = storage.salvages and any(each.node == returned for each in volume.replicas)
        yield _degraded(volume, "is faulted, and awaits its salvage") if salvable and verdict.blocks else verdict
    # A detached volume is not unhealthy: it has no engine to ask, and rebuilds nothing.
    elif volume.attached:
        # A lone replica is not rebuilt after a restart, but started again.
        limit = None if volume.sharded else can_recover(storage, volume, waivers, stopping if volume.wanted > 1 else ())
        yield limit
        if limit is None or not volume.waive(limit, waivers).blocks:
            yield _shortage(storage, volume, volume.wanted if volume.sharded else storage.reach(volume, waivers))


def check(
    storage: Storage, waivers: Collection[str], returned: str = "", stopping: Collection[str] = ()
) -> list[Finding]:
    """`returned` is a node that has just restarted, and `stopping` are those that are yet to restart."""
    found = [
        volume.waive(each, waivers)
        for volume in storage.volumes
        for each in _judge(storage, volume, waivers, returned, stopping)
        if each
    ]
    node = storage.nodes.get(returned)
    in_use = any(each.node == returned for volume in storage.volumes for each in volume.replicas)
    if node and in_use and not node.cordoned and (node.problem or node.lag):
        problem = f"Longhorn is not back on {returned}: {node.problem or node.lag}."
        remedy = f"read the log of the longhorn-manager pod there, fix it, then {RERUN}."
        found[:0] = waive([Finding("storage-node-not-ready", returned, problem, remedy, waivable=True)], waivers)
    return found + unserved_shares(storage, waivers)


def progress(storage: Storage) -> dict[str, float]:
    """For each volume, numbers that grow as it recovers."""
    found: dict[str, float] = {}
    for volume in storage.volumes:
        good = len(storage.good(volume))
        found[volume.name] = 100 * good + sum(each.progress for each in volume.replicas if each.rebuilding)
        # Each rebuild begins with a purge of its own, which starts at 0. A healthy volume's purge does not count.
        for each in volume.replicas if good < max(volume.wanted, len(volume.replicas)) else ():
            if each.purge is not None:
                found[f"{volume.name} purge on {each.node} with {good} replicas"] = each.purge
    return found
