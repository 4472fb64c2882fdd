"""Amounts as Kubernetes writes them, such as 500m or 2Gi."""

from __future__ import annotations

import re

_UNITS = {"n": 1e-9, "u": 1e-6, "m": 1e-3, "": 1, "k": 1e3, "M": 1e6, "G": 1e9, "T": 1e12, "P": 1e15, "E": 1e18}
_UNITS.update({f"{prefix}i": 1024**power for power, prefix in enumerate("KMGTPE", 1)})


def quantity(text: object) -> float:
    match = re.fullmatch(r"(\d*\.?\d+(?:[eE][+-]?\d+)?)([a-zA-Z]*)", str(text))
    return float(match[1]) * _UNITS.get(match[2], 0) if match else 0


def show(size: float) -> str:
    return f"{size / (1 << 30):.1f} GiB" if size >= 1 << 30 else f"{size / (1 << 20):.0f} MiB"
