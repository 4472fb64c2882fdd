"""Reverts a release or a configuration that does not start, when no controller is there to do it."""

from __future__ import annotations

import sys
import time

from ..rules import durations
from ..rules.findings import Failure, refuse
from ..rules.hosts import services
from ..rules.releases.versions import Version
from . import errors, facts, journal, restart_worker, reverts, staged_archives, start_progress, system, worker
from .installation import Installation
from .journal import Restart

UNIT = "evenkeel-watchdog.service"
LOOK_SECONDS, PROGRESS_SECONDS = 1, 10
# A controller that waits for a start calls at least every ten seconds.
SILENCE_SECONDS = 30
STABLE_SECONDS = 60
MOST_ERRORS = 100


def _log(text: str) -> None:
    """To the unit's journal."""
    sys.stderr.write(f"{text}\n")


class _Over(Exception):
    """There is nothing more to watch."""


class _Watch:
    def __init__(self, installed: Installation, attempt: str, timeout: float) -> None:
        self._installed, self._attempt, self._timeout = installed, attempt, timeout
        self._deadline = services.Deadline(timeout, time.monotonic())
        self._measured = time.monotonic()

    def _restart(self) -> Restart:
        last, rollback = journal.last_restart(), journal.rollback()
        is_ours = last is not None and last.attempt == self._attempt and not last.puts_back
        # Once it is done the node may have pods again, which a revert's killall would take by surprise.
        if last is None or not is_ours or last.state == journal.DONE or (rollback and rollback.state != journal.DONE):
            raise _Over
        return last

    def _is_up(self, restart: Restart, state: str) -> bool:
        """With a bad argument, one of RKE2's static pods may be missing although the service is active."""
        if state != "active" or not restart.configures:
            return state == "active"
        return not facts.read(self._installed).shortfalls(Version.parse(restart.target))

    def _why_start_failed(self, restart: Restart) -> str:
        unit, name, now = system.unit(self._installed.unit), self._installed.unit_file.stem, time.monotonic()
        state, (crashes, up_seconds) = unit["ActiveState"], system.crashes_and_uptime(unit)
        # systemd starts a service that crashes again, so one that is down has been stopped on purpose.
        if state in ("inactive", "failed") and not unit["Job"]:
            raise _Over
        exits = start_progress.seconds_since_kubelet_exits(self._installed, unit["InvocationID"])
        if kubelet := services.kubelet_crashing(exits):
            return f"{kubelet}." if len(exits) >= services.CRASH_LOOP else ""
        if up_seconds > STABLE_SECONDS and self._is_up(restart, state):
            staged_archives.hand_back(self._installed)
            raise _Over
        if services.is_crash_loop(crashes, unit["SubState"]):
            return f"{name} crashed {crashes} times in a row."
        if now > self._measured + PROGRESS_SECONDS:
            self._measured = now
            self._deadline.note(start_progress.read(self._installed), now)
        if self._deadline.has_passed(now) and not self._is_up(restart, state):
            return f"{name} had not started, and had made no progress for {durations.show(self._timeout)}."
        return ""

    def _cause(self, restart: Restart) -> str:
        if worker.is_busy():
            self._deadline = services.Deadline(self._timeout, time.monotonic())
            return ""
        if restart.state in (journal.STOPPING, journal.KILLED):
            return f"the restart broke off at the state '{restart.state}'."
        if restart.state == journal.ORDERED or (restart.owes_reboot and restart.state == journal.SWAPPED):
            raise _Over
        if restart.state == journal.SWAPPED:
            system.start_unit(self._installed.unit)
            restart.enter(journal.STARTED)
            return ""
        cause = self._why_start_failed(restart)
        return cause if journal.seconds_since_heartbeat() > SILENCE_SECONDS else ""

    def look(self) -> None:
        restart = self._restart()
        cause = self._cause(restart)
        if not cause:
            return
        try:
            refuse([reverts.obstacle(self._installed, restart)])
            back = reverts.record_by_itself(self._installed, restart, cause)
            restart_worker.prepare(self._installed, back)
            restart_worker.launch(self._installed, back)
        except (Failure, OSError) as error:
            _log(f"No revert, although {cause} {errors.reason(error)}.")
            system.start_unit(self._installed.unit)
        raise _Over


def main(installed: Installation, attempt: str, timeout: float) -> None:
    watch, errors_in_a_row = _Watch(installed, attempt, timeout), 0
    while errors_in_a_row < MOST_ERRORS:
        time.sleep(LOOK_SECONDS)
        try:
            # Every order of a controller takes this lock too.
            with journal.alone("order"):
                watch.look()
            errors_in_a_row = 0
        except _Over:
            return
        except (Failure, OSError) as error:
            errors_in_a_row += 1
            _log(errors.reason(error))


def launch(installed: Installation, attempt: str, timeout: float) -> None:
    if worker.is_busy(UNIT):
        system.run(["systemctl", "stop", UNIT])
    worker.launch(main, installed, UNIT, attempt=attempt, timeout=timeout)
