"""Makes files readable by root alone that needed no other change."""

from __future__ import annotations

from ..module_utils.host import operations
from ..plugin_utils.actions import Result, action
from ..plugin_utils.task import Task


def protect(task: Task) -> Result:
    host, names = task.run.host(task.remote.name), task.run.exposed_files[task.remote.name]
    task.keep_lock(check_now=False)
    task.remote.call(operations.protect_files, paths=[f"{host.distribution.config}/{name}" for name in names])
    return {"changed": True}


ActionModule = action(protect, "file permissions")
