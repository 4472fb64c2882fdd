"""Saves the logs of a host that a failure names."""

from __future__ import annotations

from ..plugin_utils.actions import Result, action
from ..plugin_utils.steps import diagnostics
from ..plugin_utils.task import Task


def save(task: Task) -> Result:
    diagnostics.save_logs(task)
    return {}


ActionModule = action(save, "logs")
