"""Reads command lines."""

from __future__ import annotations

import re
from collections import deque
from typing import Iterator, Sequence

from .service_flags import LONG_NAMES, SWITCHES

# Their values may begin with a dash, as in `--kubelet-arg --max-pods=200`.
_TAKES_ANY_WORD = re.compile(r"t|(?:agent-)?token|.*-arg|etcd-s3-.*-(?:key|token)")


def words(value: str) -> list[str]:
    """The items of a list, however it was written."""
    return [word for word in re.split(r"""[][\s,"']+""", value) if word]


def flags_as_written(arguments: Sequence[str]) -> Iterator[tuple[str, str]]:
    """Each flag's name without dashes, and its value."""
    left = deque(arguments)
    while left and left[0] != "--":
        word = left.popleft()
        if not word.startswith("-"):
            continue
        name, equals, value = word.lstrip("-").partition("=")
        if equals:
            yield name, value
        elif left and name not in SWITCHES["server"] and (_TAKES_ANY_WORD.fullmatch(name) or left[0][:1] != "-"):
            yield name, left.popleft()
        else:
            yield name, "true"


def read_flags(arguments: Sequence[str]) -> dict[str, list[str]]:
    """Every value of each flag, in order, by the flag's long name."""
    flags: dict[str, list[str]] = {}
    for name, value in flags_as_written(arguments):
        flags.setdefault(LONG_NAMES.get(name, name), []).append(value)
    return flags
