"""How RKE2 or K3s is installed on this host."""

from __future__ import annotations

import contextlib
import os
import socket
from dataclasses import dataclass, field
from pathlib import Path

from ..rules.config.host_settings import CLOUD_NAMING, KUBELET_ROOT
from ..rules.hosts import backups, certificates
from ..rules.releases.distributions import RKE2, Distribution
from ..rules.releases.versions import Version
from . import system

API_PORT, LOOPBACK = 6443, "127.0.0.1"
KUBELET = "/var/lib/kubelet"
DEFAULT_PREFIX, ADMIN_UNITS = Path("/usr/local"), Path("/etc/systemd/system")


@dataclass(frozen=True)
class Installation:
    """`settings` are those of rules/config/host_settings.py."""

    role: str
    program: Path
    unit_file: Path
    settings: dict[str, str]
    arguments: list[str] = field(default_factory=list)
    variables: dict[str, str] = field(default_factory=dict)
    config_files: list[Path] = field(default_factory=list)
    distribution: Distribution = RKE2

    @property
    def unit(self) -> str:
        return self.unit_file.name

    @property
    def prefix(self) -> Path:
        return self.program.parent.parent

    @property
    def data(self) -> Path:
        return Path(self.settings.get("data-dir") or self.distribution.data)

    @property
    def images(self) -> Path:
        return self.data / "agent/images"

    @property
    def store(self) -> Path:
        """Staged and earlier releases: on the data dir's disk, and outside the folder that is watched for images."""
        return self.data / "evenkeel"

    @property
    def db(self) -> Path:
        return self.data / "server/db"

    @property
    def kubelet(self) -> Path:
        return Path(self.settings.get(KUBELET_ROOT) or KUBELET)

    @property
    def kubeconfig(self) -> str:
        return self.settings.get("write-kubeconfig") or self.distribution.kubeconfig

    @property
    def api(self) -> tuple[str, int]:
        """Where this server's API listens. Only K3s can move it."""
        if not self.distribution.is_one_program:
            return LOOPBACK, API_PORT
        address, port = self.settings.get("bind-address", ""), self.settings.get("https-listen-port", "")
        return address if address.strip("0.:") else LOOPBACK, int(port) if port.isdigit() else API_PORT

    @property
    def unpacked(self) -> set[Path]:
        """Where releases unpack their programs. K3s prefers a copy in the default data dir to its own."""
        folders = [self.data, Path(self.distribution.data)] if self.distribution.is_one_program else [self.data]
        return {(folder / "data").resolve() for folder in folders}

    @property
    def runtime(self) -> Path:
        """The running release's programs. K3s's link `current` names what it unpacked last, not what runs."""
        if not self.distribution.is_one_program:
            return (self.data / "bin").resolve()
        with contextlib.suppress(OSError):
            live = Path(os.readlink(f"/proc/{system.unit(self.unit)['MainPID']}/exe")).parent
            if live.parent.parent in self.unpacked:
                return live
        return (self.data / "data/current/bin").resolve()

    @property
    def datastore(self) -> str:
        if self.role != "server":
            return ""
        is_k3s = self.distribution.is_one_program
        # K3s ignores its datastore's settings once it has been an etcd member.
        if self.settings.get("datastore-endpoint") and not (is_k3s and (self.db / "etcd/member/wal").is_dir()):
            return backups.EXTERNAL
        if self.is_set("disable-etcd"):
            return backups.REMOTE if self.settings.get("server") else backups.SQLITE
        return backups.SQLITE if is_k3s and not self._has_been_in_etcd() else backups.ETCD

    def _has_been_in_etcd(self) -> bool:
        """A rollback moves the member's data aside for a time. With `cluster-init`, SQLite lasts until a restart."""
        asked = self.is_set("cluster-init") or self.settings.get("server") or any(self.db.glob("etcd-old-*"))
        return (self.db / "etcd/member/wal").is_dir() or (bool(asked) and not (self.db / "state.db").exists())

    @property
    def node_name(self) -> str:
        certificate = self.data / "agent/client-kubelet.crt"
        if (self.is_set(CLOUD_NAMING) or self.settings.get("cloud-provider-name") == "aws") and certificate.exists():
            return certificates.node_name(system.text_of(certificate))
        name = (self.settings.get("node-name") or socket.gethostname()).lower()
        return f"{name}-{system.text_of(Path('/etc/rancher/node/id'))}" if self.is_set("with-node-id") else name

    def destination(self, relative: Path) -> Path:
        """Where a release's file is installed, given its path in the tarball."""
        if self.distribution.is_one_program:
            return self.program
        place = self.prefix / relative
        # Under any prefix but the default, the installer moves the units to /etc. Beside a unit in the prefix, one in
        # /etc is the administrator's own.
        moved = relative.suffix == ".service" and self.unit_file.parent == ADMIN_UNITS and not place.exists()
        return ADMIN_UNITS / relative.name if moved and self.prefix != DEFAULT_PREFIX else place

    def is_set(self, key: str) -> bool:
        return key in self.settings


def version_of(program: Path) -> str:
    version = Version.find(system.attempt([program, "--version"], timeout=30) or "")
    return str(version or "")
