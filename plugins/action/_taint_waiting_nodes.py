"""Asks the scheduler to avoid the nodes that have yet to be drained."""

from __future__ import annotations

from ..module_utils.rules.plans import plans
from ..plugin_utils.actions import Result, action
from ..plugin_utils.steps import steering
from ..plugin_utils.task import Task


def taint(task: Task) -> Result:
    run, task.waiter.subject = task.run, "cluster"
    task.keep_lock(check_now=False)
    keeping_pods = {entry.node for entry in run.entries if entry.host and run.settings_of(entry.host).keep_pods}
    if names := plans.to_taint([entry for entry in run.entries if entry.node not in keeping_pods]):
        steering.begin(task, names)
    return {"changed": bool(names)}


ActionModule = action(taint, "taints")
