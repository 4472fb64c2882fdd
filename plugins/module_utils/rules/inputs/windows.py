"""Maintenance windows, such as `Mon-Fri 22:00-05:00 Europe/Berlin`. They follow the wall clock of their zone."""

from __future__ import annotations

import contextlib
import math
import re
from dataclasses import dataclass
from datetime import datetime, time, timedelta, timezone
from typing import Sequence

# Windows are read only on the controller, but ansible-test also imports this file with the nodes' Python 3.8.
with contextlib.suppress(ImportError):
    from zoneinfo import ZoneInfo, available_timezones

DAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
EXAMPLE = "Mon-Fri 22:00-05:00 Europe/Berlin"
_TIME = r"(?:[01]?[0-9]|2[0-3]):[0-5][0-9]"
_SHAPE = re.compile(rf"(?:([a-z][a-z,. -]*?) )?({_TIME}) ?- ?({_TIME}|24:00) (\S+)", re.IGNORECASE)
_DASHES = re.compile("[\u2010-\u2015\u2212]")
# IANA knows a few of these, but its EST, for one, has no summer time. Several stand for more than one zone.
_ZONES_FOR = {
    "ET EST EDT": "America/New_York",
    "CT CDT": "America/Chicago",
    "CST": "America/Chicago or Asia/Shanghai",
    "MT MST MDT": "America/Denver or America/Phoenix",
    "PT PST PDT": "America/Los_Angeles",
    "HST": "Pacific/Honolulu",
    "GMT BST": "Europe/London or UTC",
    "WET WEST": "Europe/Lisbon",
    "CET CEST MET": "Europe/Berlin",
    "EET EEST": "Europe/Athens",
    "IST": "Asia/Kolkata, Europe/Dublin or Asia/Jerusalem",
    "JST": "Asia/Tokyo",
    "AEST AEDT": "Australia/Sydney or Australia/Brisbane",
}


@dataclass(frozen=True)
class Window:
    """`days` are those on which it opens. `start` and `end` count minutes from that day's midnight."""

    days: frozenset[int]
    start: int
    end: int
    zone: ZoneInfo

    def closing(self, moment: datetime) -> datetime | None:
        """When it closes, if it is open at this moment."""
        local = moment.astimezone(self.zone)
        minute, midnight = local.hour * 60 + local.minute, datetime.combine(local.date(), time(), self.zone)
        for ago in (0, 1):
            if (local.weekday() - ago) % 7 in self.days and self.start <= minute + ago * 24 * 60 < self.end:
                end = midnight + timedelta(days=-ago, minutes=self.end)
                return end.replace(fold=local.fold).astimezone(timezone.utc)
        return None

    def next_opening(self, moment: datetime) -> datetime:
        today = moment.astimezone(self.zone).date()
        days = (today + timedelta(ahead) for ahead in range(8))
        starts = (datetime.combine(day, time(*divmod(self.start, 60)), self.zone) for day in days)
        return next(each for each in starts if each.weekday() in self.days and each > moment)


def _day(word: str) -> int:
    typed = word.lower().rstrip(".")
    found = [
        number for number, name in enumerate(DAYS) if name.startswith(typed) or typed in (name + "s", name[:3] + "s")
    ]
    if len(found) != 1:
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
    for abbreviations, zones in _ZONES_FOR.items():
        if name.upper() in abbreviations.split():
            raise ValueError(f"the abbreviation {name!r} does not say whether summer time applies; write {zones}")
    # Listing the zones opens each of their files, so a name that is spelt exactly does without.
    with contextlib.suppress(KeyError, ValueError, OSError):
        return ZoneInfo(name)
    for known in available_timezones():
        if known.lower() == name.lower():
            return ZoneInfo(known)
    raise ValueError(f"the controller knows no time zone {name!r}; write one like UTC or Asia/Tokyo")


def _window(text: str) -> Window:
    match = _SHAPE.fullmatch(_DASHES.sub("-", " ".join(text.split())))
    if not match:
        raise ValueError(
            f"{text.strip()!r} is not of the form DAYS HH:MM-HH:MM ZONE. "
            f"With -e, quote it twice: -e 'evenkeel_window=\"{EXAMPLE}\"'"
        )
    start, end = _minutes(match[2]), _minutes(match[3])
    if start == end:
        raise ValueError(f"{text.strip()!r} ends when it begins; a whole day is 00:00-24:00")
    if end < start:
        end += 24 * 60
    return Window(_days(match[1] or "Mon-Sun"), start, end, _zone(match[4]))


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
    if not windows or any(each.closing(moment) for each in windows):
        return ""
    opening = min(each.next_opening(moment) for each in windows)
    return f"the window is closed until {DAYS[opening.weekday()][:3].title()} {opening:%Y-%m-%d %H:%M} {opening.tzinfo}"


def seconds_left(texts: Sequence[str], moment: datetime) -> float:
    """Until no window is open any more. One may begin where another ends."""
    windows, end = list(map(_window, texts)), moment.astimezone(timezone.utc)
    while windows and end < moment + timedelta(weeks=1):
        closings = [closing for each in windows if (closing := each.closing(end)) and closing > end]
        if not closings:
            return (end - moment).total_seconds()
        end = max(closings)
    return math.inf


def longest(texts: Sequence[str], moment: datetime) -> float:
    """In seconds, the longest time for which they are open on end in the coming week."""
    days = [moment + timedelta(ahead) for ahead in range(7)]
    openings = {each.next_opening(day) for each in map(_window, texts) for day in days}
    return max((seconds_left(texts, each) for each in openings), default=math.inf)
