"""Runs the module wait_workloads_ready on the controller."""

from __future__ import annotations

from ..plugin_utils.actions import Action, Step
from ..plugin_utils.steps.workloads import wait_workloads_ready


class ActionModule(Action):
    MODULE = "wait_workloads_ready"

    def choose(self) -> tuple[str, Step]:
        return "workloads", wait_workloads_ready
