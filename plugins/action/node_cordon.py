"""Runs the module node_cordon on the controller."""

from __future__ import annotations

from ..plugin_utils.actions import Action, Step
from ..plugin_utils.steps.cordon import cordon


class ActionModule(Action):
    MODULE = "node_cordon"

    def choose(self) -> tuple[str, Step]:
        return "uncordon" if self._task.args.get("state") == "uncordoned" else "cordon", cordon
