"""Moves a host's old image archives aside."""

from __future__ import annotations

from ..module_utils.host import operations
from ..plugin_utils.actions import Result, action
from ..plugin_utils.task import Task


def tidy(task: Task) -> Result:
    task.keep_lock(check_now=False)
    origin = task.run.plan.read().to_tidy[task.remote.name]
    task.remote.call(operations.tidy, target=task.run.settings.target, origin=origin)
    return {"changed": True}


ActionModule = action(tidy, "tidying")
