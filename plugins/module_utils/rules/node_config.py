"""Reads the few settings that matter from a node's configuration, without a YAML library."""

from __future__ import annotations

import json
import re
from typing import Iterable, Mapping, Sequence

from . import texts

_VALUE = r"""(?:"((?:[^"\\]|\\.)*)"|'((?:[^']|'')*)'|(.*?))"""
_PAIR = re.compile(rf"""["']?([\w+-]+)["']?\s*:(?:\s+{_VALUE})??\s*(?:(?<=\s)#.*)?""")
_FLOW_VALUE = _VALUE.replace("(.*?)", r"(\[.*?\]|.*?)")
_FLOW_PAIR = re.compile(rf"""[{{,]\s*["']?([\w+-]+)["']?\s*:\s*{_FLOW_VALUE}\s*(?=[,}}])""")
_QUOTED_OR_COMMENT = re.compile(r"""("(?:[^"\\]|\\.)*"|'[^']*')|\s#.*""")
_SHORT_FLAGS = {"c": "config", "d": "data-dir", "i": "node-ip", "o": "write-kubeconfig", "s": "server", "t": "token"}


def _value(match: re.Match[str]) -> str:
    __, double, single, plain = match.groups()
    if single is not None:
        return single.replace("''", "'")
    return double or ("" if plain in (None, "~", "null") else plain)


def _json(text: str) -> dict[str, str]:
    def plain(value: object) -> str:
        if isinstance(value, list):
            return ",".join(map(plain, value))
        return value if isinstance(value, str) else json.dumps(value)

    return {key: plain(value) for key, value in json.loads(text).items() if isinstance(value, (str, int, list))}


def read_file(content: bytes) -> dict[str, str]:
    """The top-level keys of a YAML or JSON file. A list's items come between commas; nested values are not read."""
    text = texts.decode(content)
    lines = [line.rstrip() for line in text.splitlines() if line.strip() and not re.match(r"\s*#|---|%", line)]
    if not lines:
        return {}
    if lines[0].lstrip().startswith("{"):
        lines = [_QUOTED_OR_COMMENT.sub(lambda match: match[1] or "", line) for line in lines]
        try:
            return _json("\n".join(lines))
        except ValueError:
            return {match.group(1): _value(match) for match in _FLOW_PAIR.finditer(" ".join(lines))}
    margin = len(lines[0]) - len(lines[0].lstrip())
    joined: list[str] = []
    lists: dict[int, list[str]] = {}
    for line in (line[margin:] for line in lines):
        item = _PAIR.fullmatch(f"item:{line.lstrip()[1:]}") if line.lstrip().startswith("- ") else None
        if item:
            lists.setdefault(len(joined) - 1, []).append(_value(item))
        # A value may stand on the line after its key, bare or as a block scalar.
        elif line[:1].isspace() and joined and re.fullmatch(r"[^:]+:\s*([|>][+-]?)?", joined[-1]):
            joined[-1] = f"{joined[-1].partition(':')[0]}: {line.strip()}"
        else:
            joined.append(line)
    pairs = enumerate(map(_PAIR.fullmatch, joined))
    return {match.group(1): ",".join(lists.get(number, [_value(match)])) for number, match in pairs if match}


def read_environment(text: str) -> dict[str, str]:
    pairs = (re.fullmatch(r"""\s*(\w+)\s*=\s*(["']?)(.*?)\2\s*""", line) for line in text.splitlines())
    return {pair.group(1): pair.group(3) for pair in pairs if pair}


def merge(files: Iterable[Mapping[str, str]]) -> dict[str, str]:
    """The last value wins, and `key+` adds to the earlier ones."""
    merged: dict[str, str] = {}
    for key, value in (pair for file in files for pair in file.items()):
        name = key.rstrip("+")
        merged[name] = f"{merged[name]},{value}" if name != key and merged.get(name) else value
    return merged


def words(value: str) -> list[str]:
    """The items of a list, however it was written."""
    return [word for word in re.split(r"""[][\s,"']+""", value) if word]


def read_flags(arguments: Sequence[str]) -> dict[str, str]:
    flags: dict[str, str] = {}
    waiting = ""
    for word in arguments:
        if word.startswith("-"):
            key, equals, value = word.lstrip("-").partition("=")
            key = _SHORT_FLAGS.get(key, key)
            flags[key], waiting = (value, "") if equals else ("true", key)
        elif waiting:
            flags[waiting], waiting = word, ""
    return flags
