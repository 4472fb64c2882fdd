"""Reads amounts as Kubernetes writes them, such as 500m or 2Gi."""

from __future__ import annotations

import contextlib
import functools
import math

# ansible-test imports this file without the library. A run that lacks it stops earlier, on `access.MISSING`.
with contextlib.suppress(ImportError):
    from kubernetes.utils import parse_quantity


def quantity(text: object) -> float:
    """A value that is no amount counts as 0, so that one odd object cannot stop a run."""
    return _parsed(str(text))


# Tens of thousands of pods ask for the same few amounts.
@functools.lru_cache(maxsize=1024)
def _parsed(text: str) -> float:
    try:
        amount = float(parse_quantity(text))
    except (ValueError, ArithmeticError):
        return 0
    return amount if math.isfinite(amount) else 0
