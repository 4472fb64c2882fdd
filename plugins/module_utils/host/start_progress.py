"""Numbers that grow while the service is starting, and stand still when it is stuck."""

from __future__ import annotations

import contextlib
import os
import re
import time
from pathlib import Path

from ..rules.hosts import services
from . import system
from .installation import Installation

MOST_LINES = 5000
DOWNLOADS = ("agent/containerd/io.containerd.content.v1.content/**/*", "data/**/*")


def _messages(invocation: str) -> int:
    command = ["journalctl", f"_SYSTEMD_INVOCATION_ID={invocation}", f"--lines={MOST_LINES}", "--output=cat"]
    return services.distinct_messages(system.attempt(command) or "") if invocation else 0


def seconds_since_kubelet_exits(installed: Installation, invocation: str) -> list[float]:
    """K3s's kubelet takes the service with it."""
    if installed.distribution.is_one_program or not invocation:
        return []
    command = [
        "journalctl",
        f"_SYSTEMD_INVOCATION_ID={invocation}",
        f"--lines={MOST_LINES}",
        "--output=short-monotonic",
    ]
    exits = re.findall(r"(?m)^\[ *([\d.]+)\].*Kubelet exited", system.attempt(command) or "")
    return [time.monotonic() - float(moment) for moment in exits]


def _archives(installed: Installation, pid: str) -> dict[str, float]:
    """How far it has read each. The import of a large archive logs nothing for minutes."""
    found: dict[str, float] = {}
    for link in Path(f"/proc/{pid}/fd").glob("*"):
        with contextlib.suppress(OSError):
            path = Path(os.readlink(link))
            position = re.search(r"pos:\s*(\d+)", Path(f"/proc/{pid}/fdinfo/{link.name}").read_text())
            if position and installed.images.resolve() in path.parents:
                found[path.name] = int(position[1])
    return found


def _downloaded(installed: Installation) -> int:
    total = 0
    for pattern in DOWNLOADS:
        # Files come and go during a pull.
        with contextlib.suppress(OSError):
            total += sum(path.lstat().st_size for path in installed.data.glob(pattern))
    return total


def read(installed: Installation) -> dict[str, float]:
    unit = system.unit(installed.unit)
    found = _archives(installed, unit["MainPID"])
    return {**found, "messages": _messages(unit["InvocationID"]), "downloaded": _downloaded(installed)}
