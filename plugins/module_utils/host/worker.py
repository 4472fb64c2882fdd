"""The restart itself. It runs as a transient systemd unit, so it goes on when SSH or the controller dies."""

from __future__ import annotations

import sys
from dataclasses import asdict
from pathlib import Path

from ..rules.findings import Failure, Finding
from ..rules.versions import Version
from . import etcd, installation, journal, killall, system
from .swap import Swap

UNIT = "evenkeel-restart.service"


def is_running() -> bool:
    # Asking systemd about a transient unit that has ended writes an error to the journal each time.
    return Path("/run/systemd/transient", UNIT).exists() and system.unit(UNIT)["ActiveState"] in (
        "active",
        "activating",
        "deactivating",
    )


def launch() -> None:
    """Ansible deletes the module's code when the call ends, so the unit gets a copy."""
    code = journal.FOLDER / "restart.zip"
    system.replace(code, Path(__loader__.archive).read_bytes())  # type: ignore[name-defined]
    start = f"import sys; sys.path.insert(0, '{code}'); from {__name__} import main; main()"
    system.run(["systemd-run", f"--unit={UNIT}", "--collect", "--quiet", sys.executable, "-I", "-c", start])


def _restart(restart: journal.Restart) -> None:
    installed = installation.find()
    swap = Swap(installed, Version.parse(restart.target))
    swap.keep_old_files()
    if installed.role == "server":
        etcd.hand_over_leadership(installed.data)
    restart.enter(journal.STOPPING)
    restart.findings += map(asdict, killall.run(installed))
    restart.enter(journal.KILLED)
    swap.install()
    restart.enter(journal.SWAPPED)
    system.attempt(["systemctl", "reset-failed", installed.unit])
    # The unit has no start time-out, so a blocking start could hang for ever.
    system.run(["systemctl", "start", "--no-block", installed.unit])
    restart.enter(journal.STARTED)


def main() -> None:
    restart = journal.last_restart()
    if restart is None:
        return
    try:
        _restart(restart)
    except (Failure, OSError) as error:
        stopped = Finding("restart-failed", UNIT, f"The restart stopped after the state '{restart.state}': {error}")
        restart.findings += error.as_data() if isinstance(error, Failure) else [asdict(stopped)]
        restart.enter(journal.FAILED)
