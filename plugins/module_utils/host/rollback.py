"""Takes this host through a rollback. Its journal lets any later call go on, and never repeats a step."""

from __future__ import annotations

import os

from ..rules.findings import RERUN, Failure, Finding, NotYet
from ..rules.hosts import backups
from ..rules.hosts.hosts import Rollback
from ..rules.releases.versions import Version
from . import backup, journal, restart, rollback_worker, staged_archives, system, worker
from .installation import Installation


def check_restorer(installed: Installation, name: str) -> None:
    backup.restorable(installed, name)
    if installed.datastore == backups.ETCD and os.path.ismount(installed.db / "etcd"):
        problem = f"{installed.db / 'etcd'} is a mount point, and the restore has to rename it."
        remedy = f"mount that disk at {installed.db} instead, then {RERUN}."
        raise Failure(Finding("rollback-no-way", installed.node_name, problem, remedy))


def _is_down(installed: Installation) -> bool:
    return system.unit(installed.unit)["ActiveState"] not in ("active", "activating")


def begin(installed: Installation, wanted: Rollback, seen: str, run: str) -> bool:
    """From here on, no upgrade restarts this host. Return whether that is new. `seen` is the id that the plan saw."""
    with journal.alone("order"):
        record = journal.rollback()
        if record and record.id not in (wanted.id, seen):
            problem = "Another rollback has begun on this host since this one made its plan."
            raise Failure(Finding("lock-lost", installed.node_name, problem, "let that run finish."))
        journal.admit(run)
        if record is None or record.id != wanted.id:
            journal.advance(wanted, Rollback.BEGUN)
            return True
        # A member that has rejoined is part of the quorum, for which the first server will wait.
        if record.has_reached(Rollback.RESTORED) and _is_down(installed):
            system.start_unit(installed.unit)
        return False


def _record(run: str) -> Rollback:
    journal.require_admitted(run)
    record = journal.rollback()
    if record is None:
        raise Failure(Finding("not-planned", str(journal.ROLLBACK), "No rollback has begun on this host."))
    return record


def reach(installed: Installation, state: str, attempt: str, run: str) -> Rollback:
    """Have the worker get to STOPPED or STARTED, once for each `attempt`."""
    with journal.alone("order"):
        worker.require_idle()
        record = _record(run)
        if record.has_reached(state):
            return record
        if record.attempt == attempt:
            raise worker.broke_off(record.findings)
        record.attempt, record.findings = attempt, []
        journal.advance(record, record.state)
        worker.launch(rollback_worker.main, installed)
        raise NotYet(Finding("restart-running", worker.UNIT, "The restart is under way."))


def close(installed: Installation, run: str) -> None:
    record = _record(run)
    restart.require_running(installed, Version.parse(record.release))
    staged_archives.hand_back(installed)
    journal.advance(record, Rollback.DONE)
