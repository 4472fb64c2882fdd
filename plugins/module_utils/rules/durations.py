"""Spans of time as people write them."""

from __future__ import annotations

import re

_UNITS = {"h": 3600, "m": 60, "s": 1}
_PART = r"([0-9]{1,9}(?:\.[0-9]+)?) *([hms])"


def parse(value: object) -> float:
    """Read seconds, or a duration such as 10m or 1h30m."""
    text = str(value).strip().lower()
    if text[-1:].isdigit() and not re.search("[hms]", text):
        text += "s"
    if not re.fullmatch(rf"(?:{_PART} *)+", text):
        raise ValueError(f"{value!r} is neither seconds nor a duration such as 90s, 10m or 1h30m")
    seconds = sum(float(number) * _UNITS[unit] for number, unit in re.findall(_PART, text))
    if seconds <= 0:
        raise ValueError(f"{value!r} is no time at all, and every wait has a deadline")
    return seconds


def parse_or_zero(value: object) -> float:
    return 0 if re.fullmatch(r"0+(\.0+)? *[hms]?", str(value).strip()) else parse(value)


def show(seconds: float) -> str:
    left, text = round(seconds), ""
    for unit, size in _UNITS.items():
        count, left = divmod(left, size)
        text += f"{count}{unit}" if count else ""
    return text or "0s"
