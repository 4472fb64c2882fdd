"""Reads the process table."""

from __future__ import annotations

import contextlib
import os
from dataclasses import dataclass
from pathlib import Path

from .installation import Installation

RUNTIME, SHIM = ("containerd", "kubelet"), "containerd-shim"


@dataclass(frozen=True)
class Process:
    pid: int
    parent: int
    program: Path
    name: str
    in_pod: bool
    # In clock ticks since the boot.
    started: int = 0


def scan() -> list[Process]:
    """Zombies and kernel threads have no program, and are left out."""
    found = []
    for folder in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            program = Path(os.readlink(folder / "exe").replace(" (deleted)", ""))
            head, __, rest = (folder / "stat").read_bytes().rpartition(b")")
            parent, name = int(rest.split()[1]), head.partition(b"(")[2].decode(errors="replace")
            in_pod = b"kubepods" in (folder / "cgroup").read_bytes()
            # K3s's containerd is a link to the file k3s. The kernel knows the link's name, but only its start.
            name = program.name if program.name.startswith(name) else name
            found.append(Process(int(folder.name), parent, program, name, in_pod, int(rest.split()[19])))
    return found


def runtime_of(installed: Installation, table: list[Process]) -> list[Process]:
    """The kubelet, containerd and the shims, of whichever release."""
    folders = installed.unpacked
    return [each for each in table if each.name.startswith(RUNTIME) and folders & set(each.program.parents)]


def outdated(installed: Installation, table: list[Process]) -> list[Process]:
    """Shims outlive the service and keep their pods, so they show a restart that was not clean."""
    current = installed.runtime
    return [each for each in runtime_of(installed, table) if each.program.parent != current]


def predate_service(installed: Installation, table: list[Process], service_pid: int) -> bool:
    """Whether pods from before the service's start still run, as they do after a restart without killall."""
    started = next((each.started for each in table if each.pid == service_pid), 0)
    return any(each.started < started for each in runtime_of(installed, table) if each.name.startswith(SHIM))


def workload(installed: Installation) -> list[Process]:
    """The runtime with all that descends from it, and what a dead shim left behind in a pod."""
    table = scan()
    chosen = {each.pid for each in runtime_of(installed, table)} | {each.pid for each in table if each.in_pod}
    while True:
        children = {each.pid for each in table if each.parent in chosen} - chosen
        if not children:
            return [each for each in table if each.pid in chosen]
        chosen |= children
