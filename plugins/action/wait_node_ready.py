"""Runs the module wait_node_ready on the controller."""

from __future__ import annotations

from ..plugin_utils.actions import Action, Step
from ..plugin_utils.steps.proof import wait_node_ready


class ActionModule(Action):
    MODULE = "wait_node_ready"

    def choose(self) -> tuple[str, Step]:
        return "proof", wait_node_ready
