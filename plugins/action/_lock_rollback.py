"""Takes the lock for a rollback, if the API can still store it."""

from __future__ import annotations

from ..module_utils.rules.findings import Trouble, warning
from ..plugin_utils.actions import Result, action
from ..plugin_utils.steps import locking, report_files
from ..plugin_utils.task import Task


def take(task: Task) -> Result:
    """The hosts' journals shut other runs out all the same."""
    run, task.waiter.subject = task.run, "cluster"
    try:
        if run.rollback.api_answers and not run.rollback.stopped_hosts:
            locking.take(task)
    except Trouble as trouble:
        if not trouble.findings[0].id.startswith("api-"):
            raise
        task.warn([warning("drain-skipped", "cluster", "The API takes no write, so no pod is stopped gracefully.")])
    report_files.write_running(run)
    return {}


ActionModule = action(take, "lock")
