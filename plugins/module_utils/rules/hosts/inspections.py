"""What a host tells once, for the preflight, beyond its versions and health."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, Mapping

from ..addons.addons import Manifest
from ..plans.taken_out import TakenOut
from .backups import Backup

# The settings that both distributions compare when a server starts, with their defaults.
MUST_MATCH = {
    "cluster-cidr": "10.42.0.0/16",
    "service-cidr": "10.43.0.0/16",
    "cluster-dns": "",
    "cluster-domain": "cluster.local",
    "disable-cloud-controller": "false",
    "egress-selector-mode": "agent",
    "embedded-registry": "false",
    "secrets-encryption-provider": "aescbc",
    "supervisor-metrics": "false",
}
NEAR_EXPIRY_DAYS, LEAF_DAYS = 90, 365


def is_authority(path: str) -> bool:
    return path.endswith("-ca.crt")


@dataclass(frozen=True)
class Disk:
    """The file system of a folder, in bytes."""

    folder: str
    device: int
    size: int
    free: int


@dataclass(frozen=True)
class Inspection:
    """`certificates` are the first to end and those near their end, with the days left.

    `deprecated` gives the minor version that drops each API. `channels` gives the release that is staged for each
    channel. `empty_dirs` says what the pods' emptyDirs hold.
    """

    disks: dict[str, Disk] = field(default_factory=dict)
    datastore_size: int = 0
    certificates: dict[str, float] = field(default_factory=dict)
    settings: dict[str, str] = field(default_factory=dict)
    newer_config: list[str] = field(default_factory=list)
    manager: str = ""
    deprecated: dict[str, str] = field(default_factory=dict)
    charts: list[str] = field(default_factory=list)
    staged: list[str] = field(default_factory=list)
    kept: list[str] = field(default_factory=list)
    backups: list[Backup] = field(default_factory=list)
    manifests: list[Manifest] = field(default_factory=list)
    channels: dict[str, str] = field(default_factory=dict)
    has_token: bool = False
    read_only: list[str] = field(default_factory=list)
    empty_dirs: dict[str, str] = field(default_factory=dict)
    # Why its unfinished restart cannot be undone, if that is so.
    why_no_revert: str = ""
    # As a server's own API has them.
    taken_out: list[TakenOut] = field(default_factory=list)

    @classmethod
    def from_data(cls, data: Mapping[str, Any]) -> Inspection:
        disks = {use: Disk(**disk) for use, disk in data["disks"].items()}
        backups = [Backup(**each) for each in data["backups"]]
        manifests = [Manifest(**each) for each in data["manifests"]]
        taken_out = [TakenOut(**each) for each in data["taken_out"]]
        return cls(**{**data, "disks": disks, "backups": backups, "manifests": manifests, "taken_out": taken_out})

    @property
    def backup(self) -> Backup | None:
        """The newest."""
        return self.backups[0] if self.backups else None
