"""Moves the image archives aside that a finished hop has superseded."""

from __future__ import annotations

from ..module_utils.host import operations
from ..plugin_utils.actions import Result, action
from ..plugin_utils.task import Task


def set_aside(task: Task) -> Result:
    """A start imports every archive while the server is down. The old add-ons, which needed these, are gone."""
    task.keep_lock(check_now=False)
    task.remote.call(operations.set_archives_aside, release=task.run.hop.release)
    return {"changed": True}


ActionModule = action(set_aside, "tidying")
