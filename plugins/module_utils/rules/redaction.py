"""Takes secrets out of text that is shown or stored."""

from __future__ import annotations

import re
from typing import Iterable

MASK = "********"
SHORTEST = 4
NAME = r"token|passw(?:or)?d|secret|(?:api|access|secret|private)[-_]?key|key-data"
# Each keeps its first group, and masks the rest.
_SHAPES = [
    re.compile(pattern, re.IGNORECASE | re.DOTALL)
    for pattern in (
        r"()-----BEGIN [A-Z ]*PRIVATE KEY-----.*?(?:-----END [A-Z ]*PRIVATE KEY-----|\Z)",
        r"()LS0tLS1CRUdJTi[\w+/=]+",  # Any PEM text in base64.
        r"()\bK10[0-9a-f]{64}::[^\s\"'\\]+",
        r"()\beyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*",
        r"(authorization\W{1,8}(?:bearer|basic) +)[\w.+/=~-]+",
        r"(://[^\s/:@]*:)[^\s/@]+(?=@)",
        rf"""((?:{NAME})\\?["']?(?: ?= ?|: ?)\\?["'])[^"'\\\n]+""",
        rf"""((?:{NAME})=|--[\w-]*(?:{NAME}) |(?:token|password): )[^\s"'\\&,]+""",
    )
]


def is_secret(name: str) -> bool:
    return bool(re.search(rf"(?:{NAME}|datastore.endpoint)$", name, re.IGNORECASE))


def redact(text: str, known: Iterable[str] = ()) -> str:
    """`known` are values that are masked wherever they stand. Others are told by their shape or their label."""
    parts = {part for value in known for part in (value, value.rpartition(":")[2] if "::" in value else "")}
    for part in sorted(parts, key=len, reverse=True):
        text = text.replace(part, MASK) if len(part) >= SHORTEST else text
    for shape in _SHAPES:
        text = shape.sub(rf"\1{MASK}", text)
    return text
