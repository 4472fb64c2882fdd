"""Takes secrets out of text that is shown or stored."""

from __future__ import annotations

import re
from typing import Iterable, Iterator

MASK = "********"
SHORTEST = 4
NAME = r"token|passw(?:or)?d|secret|(?:api|access|secret|private|join|auth)[-_]?key|key-data"
# Each keeps its first group, and masks the rest. None may start again inside a run that it has scanned, or a long
# line would take quadratic time.
_SHAPES = [
    re.compile(pattern, re.IGNORECASE | re.DOTALL)
    for pattern in (
        r"()-----BEGIN [A-Z ]*PRIVATE KEY-----.*?(?:-----END [A-Z ]*PRIVATE KEY-----|\Z)",
        r"()LS0tLS1CRUdJTi[\w+/=]+",  # Any PEM text in base64.
        r"()\bK10[0-9a-f]{64}::[^\s\"'\\]+",
        r"()(?<![\w-])eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*",
        r"(authorization\W{1,8}(?:bearer|basic) +)[\w.+/=~-]+",
        r'(://[^\s/:"]*:)[^\s/"]+(?=@(?!sha256:))',
        r"""(_proxy=\\?["']?[^\s/:="]*:)[^\s/="]+(?=@)""",
        rf"""((?:{NAME})\\?["']?(?: ?= ?|: ?)\\?["'])[^"'\\\n]+""",
        rf"""((?:{NAME})=|(?<![\w-])--[\w-]*(?:{NAME}) |(?:token|password): )[^\s"'\\&,]+""",
    )
]
_INVISIBLE = re.compile(
    r"(?:\x1b\[|\x9b)[0-?]*[ -/]*[@-~]"  # Colours and movements of the cursor.
    r"|\x1b[]PX^_][^\x07\x1b\n]*(?:\x07|\x1b\\)"  # Titles and links.
    r"|\x1b[()][0-B]"  # Character sets.
    r"|[\x00-\x08\x0b-\x1f\x7f-\x9f\u200b-\u200f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufeff]"
)
_BEFORE_A_VALUE = (":", "=", '"', "'", "password ", "token ")
_AFTER_A_VALUE = re.compile(r"""[\s@"'\\,;&)]|\Z""")


def is_secret(name: str) -> bool:
    return bool(re.search(rf"(?:{NAME}|datastore.endpoint)$", name, re.IGNORECASE))


def _places(text: str, secret: str) -> Iterator[tuple[int, int]]:
    """A short secret is also a piece of many words and numbers, so it counts only where it stands as a value."""
    start = text.find(secret)
    while start >= 0:
        end = start + len(secret)
        if len(secret) >= SHORTEST or (text.endswith(_BEFORE_A_VALUE, 0, start) and _AFTER_A_VALUE.match(text, end)):
            yield start, end
        start = text.find(secret, end)


def _without(text: str, secrets: Iterable[str]) -> str:
    """All are found before any is masked, so that of two that overlap nothing is left."""
    pieces, done = [], 0
    for start, end in sorted(place for secret in secrets for place in _places(text, secret)):
        if start >= done:
            pieces += [text[done:start], MASK]
        done = max(done, end)
    return "".join(pieces) + text[done:]


def redact(text: str, known: Iterable[str] = ()) -> str:
    """`known` are values that are masked wherever they stand. Others are told by their shape or their label."""
    parts = {part for value in known for part in (value, value.rpartition(":")[2] if "::" in value else "")}
    text = _without(text, (part for part in parts if len(part.strip()) > 1))
    for shape in _SHAPES:
        text = shape.sub(rf"\1{MASK}", text)
    return text


def plain_log(text: str, known: Iterable[str] = ()) -> str:
    """Escape sequences and control characters go first, so that they cannot hide a secret by splitting it."""
    return redact(_INVISIBLE.sub("", text), (_INVISIBLE.sub("", value) for value in known))
