"""Takes the lock, if the plan has work to do."""

from __future__ import annotations

from ..plugin_utils.actions import Result, action
from ..plugin_utils.steps import baseline, locking, rolling_reboot
from ..plugin_utils.task import Task


def take(task: Task) -> Result:
    """An earlier run that recorded a baseline and did not get to its end has left work too."""
    run, task.waiter.subject = task.run, "cluster"
    if run.plan.read().needs_lock or baseline.read(task).job == run.kind.name:
        locking.take(task)
    if any(entry.due for entry in run.entries):
        rolling_reboot.begin(task)
    return {}


ActionModule = action(take, "lock")
