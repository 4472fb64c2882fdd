"""Checks that the backup is whole, on the server that is to restore it."""

from __future__ import annotations

from ..module_utils.host import operations
from ..plugin_utils.actions import Result, action
from ..plugin_utils.task import Task


def check(task: Task) -> Result:
    if not task.run.rollback.was_restoring:
        task.waiter.doing("checking the backup")
        task.remote.call(operations.check_backup, backup_id=task.run.rollback.backup.id)
    return {}


ActionModule = action(check, "backup check")
