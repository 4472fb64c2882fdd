"""Text from files and from the cluster."""

from __future__ import annotations

import re

_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    """Without the characters that steer a terminal or reorder a line."""
    return _CONTROLS.sub(" ", text)
