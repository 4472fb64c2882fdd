"""Orders a restart, or attaches to the one under way, and tells when the host cleanly runs the target."""

from __future__ import annotations

import contextlib
import fcntl
from typing import Iterator

from ..rules import etcd as etcd_rules
from ..rules.findings import RERUN, Failure, Finding, NotYet, hold, refuse
from ..rules.versions import Version
from . import facts, journal, system, worker
from .installation import Installation
from .staging import Staging

LOG_LINES = 15


@contextlib.contextmanager
def _alone() -> Iterator[None]:
    journal.FOLDER.mkdir(mode=0o700, exist_ok=True)
    with (journal.FOLDER / "order.lock").open("w") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        yield


def _require_idle() -> None:
    if worker.is_running():
        last = journal.last_restart()
        problem = f"The restart is under way ({last.state if last else 'unknown state'})."
        raise NotYet(Finding("restart-running", worker.UNIT, problem, f"read `journalctl -u {worker.UNIT}`."))


def order(installed: Installation, target: Version, attempt: str, run: str) -> bool:
    """Return whether there is a restart to wait for. Asking again with the same `attempt` orders nothing new."""
    with _alone():
        last = journal.last_restart()
        if last and last.attempt == attempt:
            return True
        _require_idle()
        last, host = journal.last_restart(), facts.read(installed)
        if not host.shortfalls(target):
            journal.close()
            return False
        tarball = Staging(installed, target).tarball_sum
        if not tarball:
            raise Failure(Finding("not-staged", host.node, f"{target} is not staged on this host.", f"{RERUN}."))
        started = last and (last.state, last.target, last.tarball) == (journal.STARTED, str(target), tarball)
        if started and host.service_state in ("active", "activating"):
            return True
        if run and journal.admitted() != run:
            problem = f"Another run has taken over this host: {journal.admitted()}."
            raise Failure(Finding("lock-lost", host.node, problem, "let that run finish."))
        refuse(host.obstacles(target))
        if host.etcd:
            hold([etcd_rules.cannot_spare(host.node, host.etcd)])
        previous = last.previous if last and host.on_disk == str(target) else host.on_disk
        journal.Restart(str(target), previous, installed.role, attempt, tarball).enter(journal.ORDERED)
        worker.launch()
        return True


def _require_running(installed: Installation, target: Version) -> None:
    state = system.unit(installed.unit)["ActiveState"]
    lacking = [f"rke2-{installed.role} is {state}"]
    if state == "active":
        host = facts.read(installed)
        lacking = host.shortfalls(target) + ([f"etcd: {host.etcd.problem}"] if host.etcd and host.etcd.problem else [])
    if lacking:
        remedy = f"read `journalctl -u {installed.unit}` on the host, mend the cause, then {RERUN}."
        raise NotYet(Finding("not-started", installed.unit, f"Not up on {target}: {'; '.join(lacking)}.", remedy))


def require_done(installed: Installation, target: Version) -> journal.Restart:
    """One failed start is not final: systemd tries again."""
    _require_idle()
    last = journal.last_restart()
    if last is None or last.state not in (journal.STARTED, journal.DONE):
        refuse(Finding(**each) for each in (last.findings if last else ()))
        problem = f"The restart broke off:\n{system.log_tail(worker.UNIT, LOG_LINES)}"
        raise Failure(Finding("restart-failed", worker.UNIT, problem, f"{RERUN}."))
    _require_running(installed, target)
    last.enter(journal.DONE)
    return last


def settle(installed: Installation, target: Version) -> None:
    """Close the journal of a restart that came to a good end with no controller watching."""
    _require_idle()
    _require_running(installed, target)
    journal.close()


def give_up(installed: Installation) -> str:
    """Make the next call restart afresh instead of attaching, and return the end of the service's log."""
    last = journal.last_restart()
    if last and last.state == journal.STARTED:
        last.enter(journal.FAILED)
    return system.log_tail(installed.unit, LOG_LINES)
