"""Maintenance windows, such as `Mon-Fri 22:00-05:00 Europe/Berlin`. They follow the wall clock of their zone."""

from __future__ import annotations

import contextlib
import re
from dataclasses import dataclass
from datetime import datetime, time, timedelta
from typing import Sequence

# Windows are read only on the controller, but ansible-test also imports this file with the nodes' Python 3.8.
with contextlib.suppress(ImportError):
    from zoneinfo import ZoneInfo

DAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
EXAMPLE = "Mon-Fri 22:00-05:00 Europe/Berlin"
_TIME = r"(?:[01]?[0-9]|2[0-3]):[0-5][0-9]"
_SHAPE = re.compile(rf"(?:([a-z][a-z, -]*?) )?({_TIME}) ?- ?({_TIME}|24:00) (\S+)", re.IGNORECASE)


@dataclass(frozen=True)
class Window:
    """`days` are those on which it opens. `start` and `end` count minutes from that day's midnight."""

    days: frozenset[int]
    start: int
    end: int
    zone: ZoneInfo

    def holds(self, moment: datetime) -> bool:
        local = moment.astimezone(self.zone)
        minute = local.hour * 60 + local.minute
        return any(
            (local.weekday() - ago) % 7 in self.days and self.start <= minute + ago * 24 * 60 < self.end
            for ago in (0, 1)
        )

    def next_opening(self, moment: datetime) -> datetime:
        today = moment.astimezone(self.zone).date()
        days = (today + timedelta(ahead) for ahead in range(8))
        starts = (datetime.combine(day, time(*divmod(self.start, 60)), self.zone) for day in days)
        return next(each for each in starts if each.weekday() in self.days and each > moment)


def _day(word: str) -> int:
    found = [number for number, name in enumerate(DAYS) if word.lower() in (name, name[:3])]
    if not found:
        raise ValueError(f"{word!r} is no day, such as Mon or Monday")
    return found[0]


def _days(text: str) -> frozenset[int]:
    found = set()
    for span in re.sub(" ?- ?", "-", text).replace(",", " ").split():
        first, dash, last = span.partition("-")
        begin, end = _day(first), _day(last if dash else first)
        found |= {(begin + ahead) % 7 for ahead in range((end - begin) % 7 + 1)}
    return frozenset(found)


def _minutes(text: str) -> int:
    hours, minutes = text.split(":")
    return int(hours) * 60 + int(minutes)


def _zone(name: str) -> ZoneInfo:
    try:
        return ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        raise ValueError(f"the controller knows no time zone {name!r}; write one like UTC or Asia/Tokyo") from None


def _window(text: str) -> Window:
    match = _SHAPE.fullmatch(" ".join(text.split()))
    if not match:
        raise ValueError(
            f"{text.strip()!r} is not of the form DAYS HH:MM-HH:MM ZONE. "
            f"With -e, quote it twice: -e 'evenkeel_window=\"{EXAMPLE}\"'"
        )
    start, end = _minutes(match[2]), _minutes(match[3])
    if start == end:
        raise ValueError(f"{text.strip()!r} ends when it begins; a whole day is 00:00-24:00")
    return Window(_days(match[1] or "Mon-Sun"), start, end + 24 * 60 * (end < start), _zone(match[4]))


def read(value: object) -> list[str]:
    """Read a list, or one string of windows between semicolons or line ends."""
    items = value if isinstance(value, (list, tuple)) else [value]
    texts = [" ".join(text.split()) for item in items for text in re.split("[;\n]", str(item)) if text.strip()]
    for text in texts or ([str(value)] if value != [] else []):
        _window(text)
    return texts


def closed(texts: Sequence[str], moment: datetime) -> str:
    """Why no node may start at this moment. Empty if one may."""
    windows = list(map(_window, texts))
    if not windows or any(each.holds(moment) for each in windows):
        return ""
    opening = min(each.next_opening(moment) for each in windows)
    return f"the window is closed until {DAYS[opening.weekday()][:3].title()} {opening:%Y-%m-%d %H:%M} {opening.tzinfo}"
