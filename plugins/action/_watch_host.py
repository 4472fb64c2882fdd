"""Refuses if another run still asks a host about its restart."""

from __future__ import annotations

from ..plugin_utils.actions import Result, action
from ..plugin_utils.steps import locking
from ..plugin_utils.task import Task


def watch(task: Task) -> Result:
    locking.detect_other_run_on_host(task)
    return {}


ActionModule = action(watch, "watch")
