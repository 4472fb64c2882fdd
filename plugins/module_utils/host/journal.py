"""What this host remembers about its last restart and rollback, and which run may order the next."""

from __future__ import annotations

import contextlib
import errno
import fcntl
import math
import os
import time
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Iterator

from ..rules import formats
from ..rules.findings import Failure, Finding
from ..rules.hosts import restart_jobs, services
from ..rules.hosts.hosts import Rollback
from ..rules.proofs import proofs
from . import system

FOLDER = Path("/var/lib/evenkeel")
RESTART = FOLDER / "restart.json"
ROLLBACK = FOLDER / "rollback.json"
RUN = FOLDER / "run.json"
HEARTBEAT = Path("/run/evenkeel.pulse")
# Freed when the disk is full, so that the journal can still be written.
RESERVE, RESERVE_BYTES = FOLDER / "reserve", 1 << 18
RESTART_FORMAT, OLDEST_RESTART_FORMAT = 5, 4

# A restart passes through these in order, unless it ends in FAILED.
ORDERED, STOPPING, KILLED, SWAPPED, STARTED, DONE = "ordered", "stopping", "killed", "swapped", "started", "done"
FAILED = "failed"


@dataclass
class Restart:
    """`baseline` is the datastore's fingerprint from before the target first started, if there is a way back.

    `boot` is the id of the boot that it ends, if it reboots. A restart that swaps no release has a `round`, which in a
    rolling reboot or a rotation is the id of that. Format 4 lacks `job` and the fields after it.
    """

    target: str
    previous: str
    role: str
    attempt: str
    tarball: str
    state: str = ORDERED
    findings: list[dict[str, Any]] = field(default_factory=list)
    baseline: str = ""
    puts_back: bool = False
    keeps_pods: bool = False
    boot: str = ""
    round: str = ""
    job: str = ""
    old_certificates: list[str] = field(default_factory=list)
    had_expired: bool = False

    def __post_init__(self) -> None:
        self.job = self.job or (restart_jobs.REBOOT if self.round else restart_jobs.UPGRADE)

    @property
    def configures(self) -> bool:
        return self.job == restart_jobs.CONFIGURE

    @property
    def rotates(self) -> bool:
        return self.job == restart_jobs.ROTATE

    @property
    def has_rebooted(self) -> bool:
        return self.boot not in ("", system.boot_id())

    @property
    def owes_reboot(self) -> bool:
        return bool(self.boot) and not self.has_rebooted and self.state != DONE

    @property
    def failed_proof(self) -> bool:
        return self.state == FAILED and any(each["id"] == proofs.NOT_WORKING for each in self.findings)

    @property
    def self_revert(self) -> Finding | None:
        """Why the host made this restart by itself. Its object is the release that it gave up."""
        return next((Finding(**each) for each in self.findings if each["id"] == services.REVERTED), None)

    def enter(self, state: str) -> None:
        self.state = state
        _write(RESTART, asdict(self), RESTART_FORMAT)


@contextlib.contextmanager
def alone(name: str) -> Iterator[None]:
    """A call whose controller was killed may still be at work."""
    FOLDER.mkdir(mode=0o700, exist_ok=True)
    with (FOLDER / f"{name}.lock").open("w") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        yield


def _write(path: Path, record: dict[str, Any], number: int = formats.FORMAT) -> None:
    FOLDER.mkdir(mode=0o700, exist_ok=True)
    content = formats.dump(record, number).encode()
    try:
        system.replace(path, content)
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT):
            raise
        RESERVE.unlink(missing_ok=True)
        system.replace(path, content)


def reserve_space() -> None:
    if not RESERVE.exists():
        # Zeros would take no space on a file system that compresses.
        system.replace(RESERVE, os.urandom(RESERVE_BYTES))


def read(path: Path, number: int = formats.FORMAT, oldest: int = formats.FORMAT) -> dict[str, Any] | None:
    return formats.load(system.text_of(path), str(path), number, oldest) if path.exists() else None


def last_restart() -> Restart | None:
    record = read(RESTART, RESTART_FORMAT, oldest=OLDEST_RESTART_FORMAT)
    return Restart(**record) if record else None


def is_unfinished() -> bool:
    last = last_restart()
    return last is not None and last.state != DONE


def close() -> None:
    """Call once the host cleanly runs the release that is wanted."""
    last = last_restart()
    if last and last.state != DONE:
        last.enter(DONE)


def admit(run: str) -> None:
    _write(RUN, {"run": run})


def require_admitted(run: str) -> None:
    """The host cannot see the lock. This shuts out a holder that stalled after checking it."""
    admitted = (read(RUN) or {}).get("run", "")
    if run and admitted != run:
        problem = f"Another run has taken over this host: {admitted}."
        raise Failure(Finding("lock-lost", str(RUN), problem, "let that run finish."))


def show_life(run: str) -> None:
    """While the API is down, this stands in for the lock's renewals."""
    system.replace(HEARTBEAT, f"{run} {time.monotonic()}".encode())


def seconds_since_heartbeat() -> float:
    moment = system.text_of(HEARTBEAT).rpartition(" ")[2]
    return time.monotonic() - float(moment) if moment else math.inf


def rollback() -> Rollback | None:
    record = read(ROLLBACK, Rollback.FORMAT)
    return Rollback(**record) if record else None


def advance(record: Rollback, state: str) -> None:
    record.state = state
    _write(ROLLBACK, asdict(record), Rollback.FORMAT)
