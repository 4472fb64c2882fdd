"""Says how the run went, and fails if it has."""

from __future__ import annotations

from ..module_utils.rules.reports import reports
from ..plugin_utils import terminal
from ..plugin_utils.actions import Result, action
from ..plugin_utils.steps import abrupt_end, hooks, rolling_reboot
from ..plugin_utils.task import Task
from ..plugin_utils.terminal import say

# More lines than this do not fit on a small terminal.
SCREEN_LINES = 20


def end(task: Task) -> Result:
    run, task.waiter.subject = task.run, "cluster"
    hooks.record_lost(run)
    outcome, recorded, text = run.outcome.read(), run.failures.read(), ""
    if abrupt_end.is_out_of_date(run):
        abrupt_end.write_report(run)
    elif recorded or not run.kind.only_shows:
        mode = "Check mode: " if task.check_mode and outcome.result["status"] == reports.PLANNED else ""
        text = "\n".join([mode + outcome.result["summary"], *outcome.last_lines])
        say(text, terminal.BAD if recorded else terminal.GOOD)
    if not recorded and not task.check_mode:
        rolling_reboot.close(task)
    error = run.outcome.read().error
    task.end_run()
    if not recorded:
        return {}
    return {"failed": True, "msg": error, "summary_is_long": terminal.rows(text) > SCREEN_LINES}


ActionModule = action(end, "end")
