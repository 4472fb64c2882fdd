"""Sizes, as messages show them."""

from __future__ import annotations


def show(size: float) -> str:
    return f"{size / (1 << 30):.1f} GiB" if size >= 1 << 30 else f"{size / (1 << 20):.0f} MiB"
