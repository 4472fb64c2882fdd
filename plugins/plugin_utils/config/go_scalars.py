"""What go-yaml v2 takes an unquoted scalar for, and how Go prints that. PyYAML differs on `y`, `1e3` and `1:30`."""

from __future__ import annotations

import math
import re
from decimal import Decimal

Scalar = str | bool | int | float | None


def _spellings(*words: str) -> list[str]:
    return [spelling for word in words for spelling in (word, word.title(), word.upper())]


_WORDS: dict[str, Scalar] = {
    **dict.fromkeys(_spellings("y", "yes", "true", "on"), True),
    **dict.fromkeys(_spellings("n", "no", "false", "off"), False),
    **dict.fromkeys(_spellings("", "~", "null"), None),
    **dict.fromkeys(_spellings(".inf", "+.inf"), math.inf),
    **dict.fromkeys(_spellings("-.inf"), -math.inf),
    **dict.fromkeys((".nan", ".NaN", ".NAN"), math.nan),
}
_INTEGERS = {
    re.compile(r"[-+]?0[xX][0-9a-fA-F]+"): 16,
    re.compile(r"[-+]?0[oO]?[0-7]+"): 8,
    re.compile(r"[-+]?0[bB][01]+"): 2,
    re.compile(r"[-+]?(?:0|[1-9][0-9]{0,19})"): 10,
}
_FLOAT = re.compile(r"[-+]?(?:\.[0-9]+|[0-9]+(?:\.[0-9]*)?)(?:[eE][-+]?[0-9]+)?")
_EXPONENTS_WRITTEN_OUT = range(-4, 6)


def resolve(text: str) -> Scalar:
    if text in _WORDS:
        return _WORDS[text]
    if text[0] not in "+-.0123456789":
        return text
    digits = re.sub(r"(?<=\d)_(?=\d)", "", text) if text[0] == "." else text.replace("_", "")
    for pattern, base in _INTEGERS.items():
        if pattern.fullmatch(digits) and -(2**63) <= int(digits, base) < 2 ** (63 if text[0] == "+" else 64):
            return int(digits, base)
    return float(digits) if _FLOAT.fullmatch(digits) and math.isfinite(float(digits)) else text


def _float(value: float) -> str:
    if not math.isfinite(value):
        return {"inf": "+Inf", "-inf": "-Inf", "nan": "NaN"}[repr(value)]
    shortest = Decimal(repr(value)).normalize()
    exponent = shortest.adjusted()
    return f"{shortest:f}" if exponent in _EXPONENTS_WRITTEN_OUT else f"{shortest.scaleb(-exponent):f}e{exponent:+03}"


def printed(value: Scalar) -> str:
    if value is None:
        return "<nil>"
    if isinstance(value, bool):
        return str(value).lower()
    return _float(value) if isinstance(value, float) else str(value)
