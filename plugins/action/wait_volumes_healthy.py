"""Runs the module wait_volumes_healthy on the controller."""

from __future__ import annotations

from ..plugin_utils.actions import Action, Step
from ..plugin_utils.steps.volumes import wait


class ActionModule(Action):
    MODULE = "wait_volumes_healthy"

    def choose(self) -> tuple[str, Step]:
        return "volumes", wait
