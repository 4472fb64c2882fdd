"""Runs the work that stops the service as a transient systemd unit, which goes on when SSH or the controller dies."""

from __future__ import annotations

import sys
from dataclasses import asdict
from pathlib import Path
from typing import Any, Callable

from ..rules.findings import RERUN, Failure, Finding, NotYet
from . import journal, logs, system
from .installation import Installation

UNIT = "evenkeel-restart.service"


def is_busy() -> bool:
    # Asking systemd about a transient unit that has ended writes an error to the journal each time.
    exists = Path("/run/systemd/transient", UNIT).exists()
    return exists and system.unit(UNIT)["ActiveState"] in ("active", "activating", "deactivating")


def require_idle() -> None:
    if is_busy():
        records = [each for each in (journal.rollback(), journal.last_restart()) if each and each.state != journal.DONE]
        problem = f"The restart is under way ({records[0].state if records else 'unknown state'})."
        raise NotYet(Finding("restart-running", UNIT, problem, f"read `journalctl -u {UNIT}`."))


def launch(main: Callable[[], None]) -> None:
    """Ansible deletes the module's code when the call ends, so the unit gets a copy."""
    code = journal.FOLDER / "restart.zip"
    system.replace(code, Path(__loader__.archive).read_bytes())  # type: ignore[name-defined]
    start = f"import sys; sys.path.insert(0, '{code}'); from {main.__module__} import {main.__name__} as main; main()"
    system.run(["systemd-run", f"--unit={UNIT}", "--collect", "--quiet", sys.executable, "-I", "-c", start])


def findings_of(error: Failure | OSError, state: str) -> list[dict[str, Any]]:
    stopped = Finding("restart-failed", UNIT, f"The restart stopped after the state '{state}': {error}")
    return error.as_data() if isinstance(error, Failure) else [asdict(stopped)]


def broke_off(installed: Installation, findings: list[dict[str, Any]]) -> Failure:
    """Why the unit ended early. After a power cut it has left no finding."""
    problem = f"The restart broke off, as it does when the host reboots.\n{logs.tail(installed, UNIT)}".strip()
    found = [Finding(**each) for each in findings if Finding(**each).blocks]
    return Failure(*found or [Finding("restart-failed", UNIT, problem, f"{RERUN}.")])
