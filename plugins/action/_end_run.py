"""Says how the run went, and fails if it has."""

from __future__ import annotations

from ..module_utils.rules.reports import reports
from ..plugin_utils.actions import Result, action
from ..plugin_utils.steps import abrupt_end, hooks, rolling_reboot
from ..plugin_utils.task import Task
from ..plugin_utils.waiting import say


def end(task: Task) -> Result:
    run, task.waiter.subject = task.run, "cluster"
    hooks.record_lost(run)
    outcome, recorded = run.outcome.read(), run.failures.read()
    if abrupt_end.is_out_of_date(run):
        abrupt_end.write_report(run)
    elif recorded or not run.kind.only_shows:
        mode = "Check mode: " if task.check_mode and outcome.result["status"] == reports.PLANNED else ""
        say("\n".join([mode + outcome.result["summary"], *outcome.last_lines]))
    if not recorded and not task.check_mode:
        rolling_reboot.close(task)
    task.end_run()
    return {"failed": True, "msg": f"{recorded[0].headline} [{recorded[0].findings[0].id}]"} if recorded else {}


ActionModule = action(end, "end")
