"""What a host says about itself, and whether that amounts to running a release."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from typing import Any, Mapping

from . import artifacts
from .etcd import Member
from .findings import Finding
from .versions import Version, check_step


@dataclass(frozen=True)
class Host:
    node: str
    role: str
    name: str = ""
    machine_id: str = ""
    architecture: str = "amd64"
    addresses: list[str] = field(default_factory=list)
    on_disk: str = ""
    running: str = ""
    service_state: str = "active"
    old_processes: list[str] = field(default_factory=list)
    control_plane: dict[str, str] = field(default_factory=dict)
    etcd: Member | None = None
    image_sets: list[str] = field(default_factory=list)
    pinned: dict[str, str] = field(default_factory=dict)
    last_restart: str = ""
    restart_unfinished: bool = False
    untidy: bool = False

    @classmethod
    def from_data(cls, data: Mapping[str, Any]) -> Host:
        return cls(**{**data, "etcd": Member(**data["etcd"]) if data["etcd"] else None})

    @property
    def is_server(self) -> bool:
        return self.role == "server"

    @property
    def pulls_images(self) -> bool:
        return not set(self.image_sets) & set(artifacts.RUNTIME_SETS)

    def stale_pins(self, target: Version) -> list[Finding]:
        remedy = f"remove the setting, or point it at {target.tag}. The collection never edits configuration."
        return [
            Finding("component-pinned", self.node, f"{self.node} pins {key} to {value}.", remedy)
            for key, value in sorted(self.pinned.items())
            if not re.search(re.escape(target.kubernetes) + r"(?!\d)", value)
        ]

    def obstacles(self, target: Version) -> list[Finding]:
        """Why a restart would not bring this host to the target."""
        step = check_step(self.node, [self.on_disk, self.running], target, server=self.is_server)
        return [*filter(None, [step]), *self.stale_pins(target)]

    def shortfalls(self, target: Version) -> list[str]:
        """Every way in which the host does not cleanly run the target."""
        found = []
        if self.on_disk != str(target):
            found.append(f"the installed binary is {self.on_disk or 'unusable'}")
        if self.service_state != "active":
            found.append(f"rke2-{self.role} is {self.service_state}")
        elif self.running != str(target):
            found.append(f"the running service is {self.running or 'of an unknown release'}")
        found += [
            f"{component} is {version or 'not running'}"
            for component, version in sorted(self.control_plane.items())
            if version != target.kubernetes
        ]
        if self.old_processes:
            found.append(f"processes of an older release still run: {', '.join(self.old_processes[:5])}")
        return found
