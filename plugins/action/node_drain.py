"""Runs the module node_drain on the controller."""

from __future__ import annotations

from ..plugin_utils.actions import Action, Step
from ..plugin_utils.steps.drain import drain


class ActionModule(Action):
    MODULE = "node_drain"

    def choose(self) -> tuple[str, Step]:
        return "drain", drain
