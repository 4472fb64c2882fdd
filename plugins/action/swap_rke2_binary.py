"""Runs the module swap_rke2_binary on the controller."""

from __future__ import annotations

from ..plugin_utils.actions import Action, Step
from ..plugin_utils.steps.swap import swap


class ActionModule(Action):
    MODULE = "swap_rke2_binary"

    def choose(self) -> tuple[str, Step]:
        return "restart", swap
