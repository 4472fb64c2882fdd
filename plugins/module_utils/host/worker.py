"""Runs work as a transient systemd unit, which goes on when SSH or the controller dies."""

from __future__ import annotations

import json
import sys
from pathlib import Path
from typing import Any, Callable

from ..rules.findings import RERUN, Failure, Finding, NotYet
from . import detection, journal, logs, system
from .installation import Installation

UNIT = "evenkeel-restart.service"
# In memory, so that a full disk cannot keep a revert from starting.
FOLDER = Path("/run/evenkeel")
CODE = FOLDER / "code.zip"


def is_busy(unit: str = UNIT) -> bool:
    # Asking systemd about a transient unit that has ended writes an error to the journal each time.
    exists = Path("/run/systemd/transient", unit).exists()
    return exists and system.unit(unit)["ActiveState"] in ("active", "activating", "deactivating")


def require_idle() -> None:
    if is_busy():
        records = [each for each in (journal.rollback(), journal.last_restart()) if each and each.state != journal.DONE]
        problem = f"The restart is under way ({records[0].state if records else 'unknown state'})."
        raise NotYet(Finding("restart-running", UNIT, problem, f"read `journalctl -u {UNIT}`."))


def launch(main: Callable[..., None], installed: Installation, unit: str = UNIT, **options: object) -> None:
    """Ansible deletes the module's code when the call ends, so the unit gets a copy."""
    FOLDER.mkdir(mode=0o700, exist_ok=True)
    archive = Path(__loader__.archive)  # type: ignore[name-defined]
    if archive != CODE:
        system.replace(CODE, archive.read_bytes())
    system.replace(FOLDER / unit, json.dumps([installed.settings, options]).encode())
    imports = f"from {main.__module__} import {main.__name__} as main; from {__name__} import serve"
    start = f"import sys; sys.path.insert(0, '{CODE}'); {imports}; serve(main, '{unit}')"
    system.run(["systemd-run", f"--unit={unit}", "--collect", "--quiet", sys.executable, "-I", "-c", start])


def serve(main: Callable[..., None], unit: str) -> None:
    """What the unit runs."""
    settings, options = json.loads((FOLDER / unit).read_bytes())
    main(detection.find().installation(settings), **options)


def broke_off(findings: list[dict[str, Any]]) -> Failure:
    """Why the unit ended early. After a power cut it has left no finding."""
    found = [Finding(**each) for each in findings if Finding(**each).blocks]
    if found:
        return Failure(*found)
    problem = f"The restart broke off, as it does when the host reboots.\n{logs.journal(UNIT, logs.QUOTED_LINES)}"
    return Failure(Finding("restart-failed", UNIT, problem.strip(), f"{RERUN}."))
