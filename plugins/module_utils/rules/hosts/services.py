"""When a service counts as up, and when its start has failed. systemd restarts one that crashes."""

from __future__ import annotations

import re
from typing import Mapping, Sequence

from ..findings import RERUN, Finding

NOT_STARTED, REVERTED, NOT_REVERTED = "not-started", "reverted", "not-put-back"
# Before the next node is touched, even a service that has never crashed must have lasted this long.
FIRST_SECONDS = 10
SECONDS_PER_CRASH, LONGEST_SECONDS = 30, 120
# A healthy server may crash once or twice while it waits for its datastore.
CRASH_LOOP = 5
LONGEST_START_SECONDS = 6 * 3600
KUBELET, KUBELET_SECONDS = "its kubelet", 15
_CRASHED = "has crashed"
_LAST_WORDS = re.compile(r"level=fatal|^(panic|fatal error|Error|FATA)\b|^F\d{4} |\"command failed\"")


def crashing(service: str, state: str, crashes: int, up_seconds: float) -> str:
    """Why a service that has crashed since it was last started on purpose cannot be trusted yet, if that is so."""
    if not crashes or state not in ("active", "activating"):
        return ""
    count, needed = "once" if crashes == 1 else f"{crashes} times", min(LONGEST_SECONDS, SECONDS_PER_CRASH * crashes)
    if state == "activating":
        return f"{service} is activating, and {_CRASHED} {count}"
    return f"{service} {_CRASHED} {count}, and has yet to stay up for {needed}s" if up_seconds < needed else ""


def kubelet_crashing(seconds_since_exits: Sequence[float]) -> str:
    """RKE2 starts a kubelet that has ended again after five seconds, and goes on as if all were well."""
    if not seconds_since_exits or min(seconds_since_exits) > KUBELET_SECONDS:
        return ""
    return f"{KUBELET} {_CRASHED} {'once' if len(seconds_since_exits) == 1 else f'{len(seconds_since_exits)} times'}"


def tells_of_a_crash(finding: Finding) -> bool:
    return finding.id == NOT_STARTED and _CRASHED in finding.problem


def is_crash_loop(crashes: int, sub_state: str) -> bool:
    """A start that is still under way may be the one that works."""
    return crashes >= CRASH_LOOP and sub_state.startswith("auto-restart")


def last_words(log: str) -> str:
    """The newest line of a service's log that says why it ended."""
    return next((line for line in reversed(log.splitlines()) if _LAST_WORDS.search(line)), "")


def distinct_messages(log: str) -> int:
    """A service that is stuck repeats itself, with other times, ports and ids."""
    return len({" ".join(x for x in line.split() if not re.search(r"\d", x)) for line in log.splitlines()})


class Deadline:
    """It starts afresh whenever one of a start's numbers reaches a new high."""

    def __init__(self, seconds: float, now: float) -> None:
        self._seconds, self._began, self._since = seconds, now, now
        self._best: dict[str, float] = {}

    def note(self, progress: Mapping[str, float], now: float) -> None:
        for key, score in progress.items():
            if key not in self._best or score > self._best[key]:
                self._best[key], self._since = score, now

    def has_passed(self, now: float) -> bool:
        return now > min(self._since + self._seconds, self._began + max(self._seconds, LONGEST_START_SECONDS))


def not_reverted(node: str, reason: str, *, has_backup: bool = True) -> Finding:
    way_back = ", or restore the backup with evenkeel.cluster.rollback" if has_backup else ""
    remedy = f"fix the cause and {RERUN}{way_back}."
    return Finding(NOT_REVERTED, node, f"{node} cannot be reverted, because {reason}.", remedy)
