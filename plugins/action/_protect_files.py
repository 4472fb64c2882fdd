"""Makes files readable by root alone that needed no other change."""

from __future__ import annotations

from ..module_utils.host import operations
from ..plugin_utils.actions import Result, action
from ..plugin_utils.task import Task


def protect(task: Task) -> Result:
    host, difference = task.run.host(task.remote.name), task.run.host_state(task.remote.name).read().difference
    names = difference.exposed if difference else []
    task.keep_lock(check_now=False)
    task.remote.call(operations.protect_files, paths=[f"{host.distribution.config}/{name}" for name in names])
    return {"changed": True}


ActionModule = action(protect, "file permissions")
