"""The ends of this host's logs. They may hold secrets, which the controller masks."""

from __future__ import annotations

import contextlib
import os
from pathlib import Path

from . import system
from .installation import Installation
from .journal import FOLDER

QUOTED_LINES, SAVED_LINES, SAVED_BYTES = 15, 500, 200_000
FILES = {"kubelet.log": "agent/logs/kubelet.log", "containerd.log": "agent/containerd/containerd.log"}
RESET_LOG = FOLDER / "reset.log"


def _whole_lines(content: bytes) -> str:
    """Half a line may hold half a secret, which nothing would recognise."""
    lines = content[-SAVED_BYTES:].decode(errors="replace").splitlines()
    return "\n".join(lines[1 if len(content) > SAVED_BYTES else 0 :])


def journal(unit: str, lines: int = SAVED_LINES, form: str = "cat") -> str:
    # Without --all, a line with colour codes is shown as "blob data".
    options = [f"--unit={unit}", f"--lines={lines}", "--no-pager", "--all", f"--output={form}"]
    return _whole_lines((system.attempt(["journalctl", *options]) or "").strip().encode())


def _end_of(path: Path) -> str:
    with contextlib.suppress(OSError), path.open("rb") as file:
        file.seek(max(0, file.seek(0, os.SEEK_END) - SAVED_BYTES - 1))
        return _whole_lines(file.read(SAVED_BYTES + 1))
    return ""


def collect(installed: Installation, *units: str) -> dict[str, str]:
    found = {name: _end_of(installed.data / path) for name, path in FILES.items()}
    found.update({unit.replace(".service", ".log"): journal(unit, form="short-iso") for unit in units})
    return {**found, RESET_LOG.name: _end_of(RESET_LOG)}
