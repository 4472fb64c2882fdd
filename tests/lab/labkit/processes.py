"""Reads the nodes' processes from outside, so that a dead SSH server or API hides nothing."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from .places import PREFIX, Node


@dataclass(frozen=True)
class Process:
    pid: int
    node: str
    program: str
    words: tuple[str, ...]

    @property
    def name(self) -> str:
        return Path(self.words[0]).name

    @property
    def status(self) -> str:
        return Path(f"/proc/{self.pid}/status").read_text()

    def is_older_than(self, release: str) -> bool:
        """Whether it runs a replaced file, or belongs to any release but the one given."""
        named = re.findall(r"/data/(v[\d.]+)-rke2r\d+-", self.program)
        # K3s names its folders by a hash, and its add-ons tell their release.
        for folder in re.findall(r"/var/lib/rancher/(\w+/data/[0-9a-f]{64})/", self.program):
            manifest = Node(self.node).folder / "rancher" / folder / "manifests/coredns.yaml"
            named += [f"v{version}" for version in re.findall(r"coredns:([\d.]+)", manifest.read_text())]
        named += re.findall(r"--version=(v[\d.]+)", " ".join(self.words))
        return self.program.endswith("/rke2 (deleted)") or any(name != release.partition("+")[0] for name in named)


def scan() -> Iterator[Process]:
    for folder in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            if node := re.search(rf"/{PREFIX}-(\w+-\d+)", (folder / "cgroup").read_text()):
                words = tuple((folder / "cmdline").read_text(errors="replace").split("\0"))
                yield Process(int(folder.name), node[1], str((folder / "exe").readlink()), words)


def services() -> dict[str, int]:
    """The process id of each node's running server or agent."""
    found: dict[str, int] = {}
    for process in scan():
        if process.name in ("rke2", "k3s") and process.words[1:2] in (("server",), ("agent",)):
            found.setdefault(process.node, process.pid)
    return found
