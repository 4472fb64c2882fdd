"""Moves a host's old image archives aside."""

from __future__ import annotations

from ..module_utils.host import operations
from ..module_utils.rules.releases.versions import Version
from ..plugin_utils.actions import Result, action
from ..plugin_utils.steps import report_files
from ..plugin_utils.task import Task


def tidy(task: Task) -> Result:
    task.keep_lock(check_now=False)
    run, node = task.run, task.run.host(task.remote.name).node
    origin = Version.find(report_files.origins(run).get(node) or run.plan.read().before[node])
    task.remote.call(operations.tidy, target=run.settings.target, origin=origin or run.settings.target)
    return {"changed": True}


ActionModule = action(tidy, "tidying")
