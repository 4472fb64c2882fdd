"""Reads the few scalar settings that matter from a node's configuration, without a YAML library."""

from __future__ import annotations

import base64
import json
import re
from typing import Sequence

from . import texts

_VALUE = r"""(?:"((?:[^"\\]|\\.)*)"|'((?:[^']|'')*)'|(.*?))"""
_PAIR = re.compile(rf"""["']?([\w+-]+)["']?\s*:(?:\s+{_VALUE})??\s*(?:(?<=\s)#.*)?""")
_FLOW_PAIR = re.compile(rf"""[{{,]\s*["']?([\w+-]+)["']?\s*:\s*{_VALUE}\s*(?=[,}}])""")


def _value(match: re.Match[str]) -> str:
    _, double, single, plain = match.groups()
    if single is not None:
        return single.replace("''", "'")
    return double or ("" if plain in (None, "~", "null") else plain)


def _json(text: str) -> dict[str, str]:
    scalars = {key: value for key, value in json.loads(text).items() if isinstance(value, (str, int))}
    return {key: value if isinstance(value, str) else json.dumps(value) for key, value in scalars.items()}


def read_file(content: bytes) -> dict[str, str]:
    """The top-level keys of a YAML or JSON file. Lists and nested values are not read."""
    text = texts.decode(content)
    lines = [line.rstrip() for line in text.splitlines() if line.strip() and not re.match(r"\s*#|---|%", line)]
    if not lines:
        return {}
    if lines[0].lstrip().startswith("{"):
        try:
            return _json("\n".join(lines))
        except ValueError:
            return {match.group(1): _value(match) for match in _FLOW_PAIR.finditer(" ".join(lines))}
    margin = len(lines[0]) - len(lines[0].lstrip())
    joined: list[str] = []
    for line in (line[margin:] for line in lines):
        # A value may stand on the line after its key, bare or as a block scalar.
        if line[:1].isspace() and joined and re.fullmatch(r"[^:]+:\s*([|>][+-]?)?", joined[-1]):
            joined[-1] = f"{joined[-1].partition(':')[0]}: {line.strip()}"
        else:
            joined.append(line)
    return {match.group(1): _value(match) for match in map(_PAIR.fullmatch, joined) if match}


def read_environment(text: str) -> dict[str, str]:
    pairs = (re.fullmatch(r"""\s*(\w+)\s*=\s*(["']?)(.*?)\2\s*""", line) for line in text.splitlines())
    return {pair.group(1): pair.group(3) for pair in pairs if pair}


def name_in_certificate(pem: str) -> str:
    """A kubelet's client certificate is made out to system:node:NAME, and in DER a length precedes that."""
    encoded = re.search(r"-----BEGIN CERTIFICATE-----(.*?)-----END", pem, re.DOTALL)
    der, prefix = base64.b64decode(encoded.group(1)) if encoded else b"", b"system:node:"
    start = der.find(prefix)
    return der[start + len(prefix) : start + der[start - 1]].decode() if start > 0 else ""


def read_flags(words: Sequence[str]) -> dict[str, str]:
    flags: dict[str, str] = {}
    waiting = ""
    for word in words:
        if word.startswith("-"):
            key, equals, value = word.lstrip("-").partition("=")
            key = {"c": "config", "d": "data-dir"}.get(key, key)
            flags[key], waiting = (value, "") if equals else ("true", key)
        elif waiting:
            flags[waiting], waiting = word, ""
    return flags
