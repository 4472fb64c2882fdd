"""Reads the process table."""

from __future__ import annotations

import contextlib
import os
from dataclasses import dataclass
from pathlib import Path

RUNTIME = ("containerd", "kubelet")


@dataclass(frozen=True)
class Process:
    pid: int
    parent: int
    program: Path
    name: str
    in_pod: bool


def scan() -> list[Process]:
    """Zombies and kernel threads have no program, and are left out."""
    found = []
    for folder in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            program = Path(os.readlink(folder / "exe").replace(" (deleted)", ""))
            parent = int((folder / "stat").read_bytes().rpartition(b")")[2].split()[1])
            in_pod = b"kubepods" in (folder / "cgroup").read_bytes()
            found.append(Process(int(folder.name), parent, program, program.name, in_pod))
    return found


def runtime_of(data: Path, table: list[Process]) -> list[Process]:
    """The kubelet, containerd and the shims, of whichever release."""
    releases = (data / "data").resolve()
    return [each for each in table if releases in each.program.parents and each.name.startswith(RUNTIME)]


def outdated(data: Path, table: list[Process]) -> list[Process]:
    """Shims outlive the service and keep their pods, so they show a restart that was not clean."""
    current = (data / "bin").resolve()
    return [each for each in runtime_of(data, table) if each.program.parent != current]


def workload(data: Path) -> list[Process]:
    """The runtime with all that descends from it, and what a dead shim left behind in a pod."""
    table = scan()
    chosen = {each.pid for each in runtime_of(data, table)} | {each.pid for each in table if each.in_pod}
    while True:
        children = {each.pid for each in table if each.parent in chosen} - chosen
        if not children:
            return [each for each in table if each.pid in chosen]
        chosen |= children
