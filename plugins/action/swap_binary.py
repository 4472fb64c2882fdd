"""Runs swap_rke2_binary under its other name."""

from __future__ import annotations

from .swap_rke2_binary import ActionModule

__all__ = ["ActionModule"]
