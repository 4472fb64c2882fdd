"""Longhorn as it is at one moment, and how many replicas each volume has and can have."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Collection, Mapping, Sequence

from ..findings import Finding, waive_as

DEFAULT_POLICY = "block-if-contains-last-replica"


@dataclass(frozen=True)
class Replica:
    node: str
    has_data: bool = True
    failed: bool = False
    running: bool = True
    mode: str = "RW"
    progress: int = 0
    # The percentage, while it purges snapshots.
    purge: int | None = None

    @property
    def intact(self) -> bool:
        return self.has_data and not self.failed

    @property
    def rebuilding(self) -> bool:
        return self.mode == "WO"


@dataclass(frozen=True)
class Volume:
    """`engines` are the nodes that it is attached to. `held` says why, if no pod is the reason."""

    name: str
    claim: str = ""
    wanted: int = 3
    replicas: Sequence[Replica] = ()
    attached: bool = True
    robustness: str = "healthy"
    engines: Sequence[str] = ()
    held: str = ""
    shared: bool = False
    share_problem: str = ""
    strict_local: bool = False
    sharded: bool = False
    may_share_nodes: bool = False
    may_share_zones: bool = True
    node_tags: Collection[str] = ()
    disk_tags: Collection[str] = ()
    size: int = 0

    @property
    def label(self) -> str:
        return self.claim or self.name

    @property
    def faulted(self) -> bool:
        lost = any(each.failed for each in self.replicas) and not any(each.intact for each in self.replicas)
        return lost or self.robustness == "faulted"

    def waive(self, finding: Finding, waivers: Collection[str]) -> Finding:
        return waive_as(finding, [self.name, self.label], waivers)

    def __str__(self) -> str:
        return f"{self.claim} ({self.name})" if self.claim else self.name


@dataclass(frozen=True)
class Disk:
    """`room` is what is not promised to replicas yet. A `full` disk does not even take back one that has failed."""

    tags: Collection[str] = ()
    room: float = float("inf")
    full: bool = False


@dataclass(frozen=True)
class StorageNode:
    """`ready` is Kubernetes' view. `problem` is why its replicas cannot run, and `lag` what Longhorn has yet to do."""

    name: str
    ready: bool = True
    cordoned: bool = False
    problem: str = ""
    lag: str = ""
    takes_replicas: bool = True
    tags: Collection[str] = ()
    zone: str = ""
    disks: Sequence[Disk] = (Disk(),)

    @property
    def open(self) -> bool:
        return self.ready and not self.cordoned


@dataclass(frozen=True)
class Storage:
    volumes: Sequence[Volume] = ()
    nodes: Mapping[str, StorageNode] = field(default_factory=dict)
    policy: str = DEFAULT_POLICY
    rebuilds: bool = True
    avoids_cordons: bool = True
    salvages: bool = True

    @cached_property
    def _by_node(self) -> dict[str, list[Volume]]:
        found: dict[str, list[Volume]] = {}
        for volume in self.volumes:
            for name in {*volume.engines, *(each.node for each in volume.replicas)}:
                found.setdefault(name, []).append(volume)
        return found

    def on(self, node: str) -> Sequence[Volume]:
        """The volumes with a replica or an engine there."""
        return self._by_node.get(node, ())

    def apart_from(self, node: str, companions: Collection[str]) -> Storage:
        """What is this node's concern while others are in progress. Each of those waits for its own volumes."""

        def is_theirs(volume: Volume) -> bool:
            holders = {each.node for each in volume.replicas}
            return node not in holders and any(name in companions for name in (*holders, *volume.engines))

        back = {name: replace(self.nodes[name], cordoned=False) for name in companions if name in self.nodes}
        return replace(self, volumes=[x for x in self.volumes if not is_theirs(x)], nodes={**self.nodes, **back})

    def good(self, volume: Volume) -> list[Replica]:
        """The replicas that hold the data now. A replica's own record stays good after its node has died."""

        def counts(replica: Replica) -> bool:
            node = self.nodes.get(replica.node)
            serves = node is not None and replica.running and replica.mode == "RW" and not node.problem
            return replica.intact and node is not None and node.ready and (serves or not volume.attached)

        return list(filter(counts, volume.replicas))

    def refusal(self, volume: Volume, node: StorageNode, waivers: Collection[str]) -> str:
        """Why the node will get no replica of the volume, however long one waits. The cordon is the last reason."""
        disks = [disk for disk in node.disks if set(volume.disk_tags) <= set(disk.tags)]
        has_a_place = any(each.node == node.name for each in volume.replicas)
        reasons = {
            "is NotReady": not node.ready and f"node-not-ready:{node.name}" in waivers,
            "has scheduling disabled in Longhorn": not node.takes_replicas,
            "lacks the volume's tags": not set(volume.node_tags) <= set(node.tags),
            "has no disk for it": not disks,
            "has no room for it": all(disk.full or (disk.room < volume.size and not has_a_place) for disk in disks),
            "is cordoned": node.cordoned and self.avoids_cordons,
        }
        return next((reason for reason, applies in reasons.items() if applies), "")

    def reach(self, volume: Volume, waivers: Collection[str], stopping: Collection[str] = ()) -> int:
        """How many good replicas waiting can give it, once those on the nodes in `stopping` have been stopped."""

        def stays(name: str) -> bool:
            # A node that falters is expected back. Only a waiver says that it is not.
            is_away = name not in self.nodes or (not self.nodes[name].ready and f"node-not-ready:{name}" in waivers)
            return not is_away and name not in stopping

        def place(name: str) -> str:
            return name if volume.may_share_zones else self.nodes[name].zone

        kept = [each.node for each in volume.replicas if (each.intact or each.rebuilding) and stays(each.node)]
        places = set(map(place, kept))
        for name, node in self.nodes.items() if self.rebuilds else ():
            if max(len(kept), len(places)) >= volume.wanted:
                break
            is_news = place(name) not in places or (volume.may_share_nodes and volume.may_share_zones)
            if is_news and not self.refusal(volume, node, waivers):
                if volume.may_share_nodes and volume.may_share_zones:
                    return volume.wanted
                places.add(place(name))
        return min(volume.wanted, max(len(kept), len(places)))
