"""When a service counts as up. systemd restarts one that crashes, so a single good look shows little."""

from __future__ import annotations

# Before the next node is touched, even a service that has never crashed must have lasted this long.
FIRST_SECONDS = 10
SECONDS_PER_CRASH, LONGEST_SECONDS = 30, 120


def crashing(service: str, state: str, crashes: int, up_seconds: float) -> str:
    """Why a service that has crashed since it was last started on purpose cannot be trusted yet, if that is so."""
    if not crashes or state not in ("active", "activating"):
        return ""
    count, needed = "once" if crashes == 1 else f"{crashes} times", min(LONGEST_SECONDS, SECONDS_PER_CRASH * crashes)
    if state == "activating":
        return f"{service} is activating, and has crashed {count}"
    return f"{service} has crashed {count}, and has yet to stay up for {needed}s" if up_seconds < needed else ""
