"""The ends of this host's logs. Secrets are taken out here, so they never leave it."""

from __future__ import annotations

import contextlib
import os
from pathlib import Path

from ..rules import redaction
from . import system
from .installation import Installation

QUOTED_LINES, SAVED_LINES, SAVED_BYTES = 15, 500, 200_000
FILES = {"kubelet.log": "agent/logs/kubelet.log", "containerd.log": "agent/containerd/containerd.log"}


def without_secrets(installed: Installation, text: str) -> str:
    settings = {**installed.variables, **installed.settings}
    files = [installed.data / "server/token", installed.data / "server/agent-token", Path("/etc/rancher/node/password")]
    files += [Path(settings[key]) for key in ("token-file", "agent-token-file") if settings.get(key)]
    known = [value for name, value in settings.items() if redaction.is_secret(name)]
    return redaction.redact(text, [*known, *map(system.text_of, files)])


def tail(installed: Installation, unit: str, lines: int = QUOTED_LINES, form: str = "cat") -> str:
    said = system.attempt(["journalctl", f"--unit={unit}", f"--lines={lines}", "--no-pager", f"--output={form}"])
    return without_secrets(installed, said or "").strip()


def file_tail(installed: Installation, path: Path, lines: int = SAVED_LINES) -> str:
    with contextlib.suppress(OSError), path.open("rb") as file:
        start = file.seek(max(0, file.seek(0, os.SEEK_END) - SAVED_BYTES))
        # Half a line may hold half a secret, which nothing would know.
        whole = file.read().decode(errors="replace").splitlines()[1 if start else 0 :]
        return "\n".join(without_secrets(installed, "\n".join(whole)).splitlines()[-lines:])
    return ""


def collect(installed: Installation, *units: str) -> dict[str, str]:
    found = {name: file_tail(installed, installed.data / path) for name, path in FILES.items()}
    for unit in units:
        found[unit.replace(".service", ".log")] = tail(installed, unit, SAVED_LINES, "short-iso")[-SAVED_BYTES:]
    return found
