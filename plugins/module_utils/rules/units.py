"""Reads the command out of a systemd unit's files. `systemctl show` drops its quotes."""

from __future__ import annotations

import re
import shlex
from typing import Iterable, Mapping


def _expand(word: str, variables: Mapping[str, str]) -> list[str]:
    if re.fullmatch(r"\$\w+", word):
        return shlex.split(variables.get(word[1:], ""))
    return [re.sub(r"\$\{(\w+)\}|\$(\$)", lambda match: match[2] or variables.get(match[1], ""), word)]


def command(texts: Iterable[str], variables: Mapping[str, str]) -> list[str]:
    """The words of the last ExecStart in a unit and its drop-ins. Empty if they cannot be read."""
    lines = [line.strip() for text in texts for line in f"{text}\n\n".splitlines()]
    joined = "\n".join(line for line in lines if not line.startswith(("#", ";"))).replace("\\\n", " ")
    found = re.findall(r"(?m)^ExecStart *= *[-+!:]*(.*)", joined)
    try:
        return [part for word in shlex.split(found[-1]) for part in _expand(word, variables)]
    except (IndexError, ValueError):
        return []
