"""Cordons every node and stops the pods gracefully, as far as the cluster still can."""

from __future__ import annotations

from ..module_utils.cluster.shutdown import Shutdown
from ..module_utils.rules.findings import Trouble, warning
from ..plugin_utils.actions import Result, action
from ..plugin_utils.task import Task


def stop(task: Task) -> Result:
    run, task.waiter.subject = task.run, "cluster"
    task.renew_lock()
    leave = [pod for name in run.setup.read().selected for pod in run.settings_of(name).leave_pods]
    try:
        task.waiter.until("stopping the workloads", Shutdown(task.api, run.id, leave).look, task.settings.drain_timeout)
    except Trouble as trouble:
        if trouble.findings[0].id == "lock-lost":
            raise
        problem = f"Not every pod or volume let go in time: {trouble.findings[0].problem}"
        task.warn([warning("drain-skipped", "cluster", problem)])
    # The lock goes with the datastore.
    with run.lock.edit() as state:
        state.is_held = False
    return {"changed": True}


ActionModule = action(stop, "shutdown")
