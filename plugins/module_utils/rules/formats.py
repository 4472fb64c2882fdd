"""Records that outlive a run. Each carries a format number, and a newer one is refused."""

from __future__ import annotations

import json
from typing import Any, Mapping

from .findings import Failure, Finding

FORMAT = 1


def dump(record: Mapping[str, Any], number: int = FORMAT) -> str:
    return json.dumps({"format": number, **record}, separators=(",", ":"))


def load(text: str, place: str, known: int = FORMAT, oldest: int = FORMAT) -> dict[str, Any]:
    """The formats from `oldest` on differ from `known` only in keys that have defaults."""
    try:
        record = json.loads(text)
        number = int(record.pop("format"))
        if number < oldest:
            raise ValueError(f"no release has stored format {number}")
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        remedy = "make sure that no upgrade is running, then remove it."
        raise Failure(Finding("record-unreadable", place, f"{place} is damaged.", remedy)) from error
    if number > known:
        problem = f"{place} has format {number}; this release of evenkeel.cluster reads up to {known}."
        raise Failure(Finding("record-too-new", place, problem, "install a newer evenkeel.cluster."))
    return dict(record)
