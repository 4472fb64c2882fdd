"""What the storage looked like when a gate opened, for the report."""

from __future__ import annotations

from .ceph import Ceph
from .postgres import Postgres
from .storage import Storage


def of_longhorn(storage: Storage, node: str) -> str:
    volumes = storage.on(node)
    attached = [volume for volume in volumes if volume.attached]
    good, wanted = sum(len(storage.good(each)) for each in attached), sum(each.wanted for each in attached)
    if not volumes:
        return "No volume has a replica or an engine on the node."
    detached = f" Detached volumes: {len(volumes) - len(attached)}." if attached != volumes else ""
    return f"Attached volumes that use the node: {len(attached)}, with {good} of {wanted} replicas good.{detached}"


def of_ceph(cluster: Ceph) -> str:
    count = len(cluster.daemons)
    return f"{count - len(cluster.down)} of {count} OSDs and monitors are ready, and its health is {cluster.health}."


def of_postgres(cluster: Postgres) -> str:
    return f"{cluster.ready} of {cluster.wanted} instances are ready, and its phase is {cluster.phase!r}."
