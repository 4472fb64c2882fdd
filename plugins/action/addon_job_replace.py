"""Runs the module addon_job_replace on the controller."""

from __future__ import annotations

from ..plugin_utils.actions import Action, Step
from ..plugin_utils.steps.addons import replace_job


class ActionModule(Action):
    MODULE = "addon_job_replace"

    def choose(self) -> tuple[str, Step]:
        return "add-on", replace_job
