"""Spans of time as people write them."""

from __future__ import annotations

import re
from datetime import datetime

_DAY = 24 * 3600
LONGEST_DAYS = 365
_SHOWN = {"h": 3600, "m": 60, "s": 1}
_WORDS = {
    7 * _DAY: "w week weeks",
    _DAY: "d day days",
    3600: "h hr hrs hour hours",
    60: "m min mins minute minutes",
    1: "s sec secs second seconds",
}
_UNITS = {word: size for size, words in _WORDS.items() for word in words.split()}
_NUMBER = r"[0-9]{1,9}(?:\.[0-9]{1,20})?"
_PART = rf"({_NUMBER}) ?({'|'.join(_UNITS)})(?![a-z])"


def parse_or_zero(value: object) -> float:
    """Read seconds, or a duration such as 10m, 1h30m or 2 days."""
    text = " ".join(str(value).lower().split())
    if re.fullmatch(_NUMBER, text):
        text += "s"
    if not re.fullmatch(rf"(?:{_PART} ?)+", text):
        raise ValueError(f"{value!r} is neither seconds nor a duration such as 90s, 10m, 1h30m or 1d")
    seconds = sum(float(number) * _UNITS[unit] for number, unit in re.findall(_PART, text))
    if seconds > LONGEST_DAYS * _DAY:
        raise ValueError(f"{value!r} is a duration of more than {LONGEST_DAYS} days")
    return seconds


def parse(value: object) -> float:
    seconds = parse_or_zero(value)
    if not seconds:
        raise ValueError(f"{value!r} is no time at all, and every wait has a deadline")
    return seconds


def since_1970(moment: str) -> float:
    """Of a time as Kubernetes and the reports write it."""
    return datetime.fromisoformat(moment.replace("Z", "+00:00")).timestamp()


def show(seconds: float) -> str:
    left, text = round(seconds), ""
    for unit, size in _SHOWN.items():
        count, left = divmod(left, size)
        text += f"{count}{unit}" if count else ""
    return text or "0s"
