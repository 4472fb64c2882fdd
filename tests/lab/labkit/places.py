"""Where the lab keeps things, and what its nodes are called."""

from __future__ import annotations

import os
from dataclasses import dataclass
from pathlib import Path

LAB = Path(__file__).resolve().parents[1]
CHECKOUT = LAB.parents[1]
CACHE = Path(os.environ.get("EVENKEEL_LAB_CACHE", Path.home() / ".cache" / "evenkeel-lab"))
STATE = CACHE / "running"
RESULTS = CACHE / "bench"
INVENTORY = STATE / "inventory.yml"
SSH_KEY = STATE / "ssh-key"
AUTHORITY = STATE / "authority"
VOLUMES, VOLUMES_ON_NODE = STATE / "volumes", "/srv/longhorn"
MEMBERS = STATE / "etcd-members"
HARM = STATE / "harm.log"
UPSTREAM_CRDS = Path(os.environ.get("EVENKEEL_LAB_CRDS", CHECKOUT.parent / "shared" / "crds"))
UPSTREAM_BUNDLE = Path(os.environ.get("EVENKEEL_LAB_BUNDLE") or CHECKOUT.parent / "shared")

PREFIX = "evenkeel-lab"
SWITCH = f"{PREFIX}-switch"
SWITCH_ADDRESS = "10.77.0.1"
VIRT_API_PORT = 8443
WORKLOAD_IMAGE = "lab.invalid/busybox:1"
MOST_SERVERS = 9
MOST_AGENTS = 20


@dataclass(frozen=True)
class Node:
    name: str

    @property
    def role(self) -> str:
        return self.name.partition("-")[0]

    @property
    def number(self) -> int:
        """The last byte of the node's address, and the third of its pods' addresses."""
        return int(self.name.partition("-")[2]) + (10 if self.role == "server" else 20)

    @property
    def address(self) -> str:
        return f"10.77.0.{self.number}"

    @property
    def pod_network(self) -> str:
        return f"10.42.{self.number}.0/24"

    @property
    def namespace(self) -> str:
        """The name of its network namespace and of its cgroups."""
        return f"{PREFIX}-{self.name}"

    @property
    def folder(self) -> Path:
        return STATE / "nodes" / self.name

    @property
    def layout(self) -> list[str]:
        """How it differs from a default install."""
        return (self.folder / "layout").read_text().split()


def program_of(release: str) -> str:
    return "k3s" if "k3s" in release else "rke2"


def nodes() -> list[Node]:
    """The nodes of the running lab, servers first."""
    return sorted((Node(path.name) for path in STATE.glob("nodes/*")), key=lambda node: node.number)


def servers() -> list[Node]:
    return [node for node in nodes() if node.role == "server"]
