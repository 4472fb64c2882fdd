"""Checks every node against the plan, from live state."""

from __future__ import annotations

from ..module_utils.rules.findings import hold
from ..module_utils.rules.plans import final_check, plans
from ..plugin_utils.actions import Result, action
from ..plugin_utils.state.run import Run
from ..plugin_utils.steps import baseline, survey
from ..plugin_utils.task import Task


def _untidy(run: Run) -> list[str]:
    """A node that is left behind may yet be started again on its old release, which needs the old archives."""
    entries, chosen = run.entries, run.settings
    if any(entry.action == plans.LEAVE and (entry.staged or entry.reason == plans.NEWER) for entry in entries):
        return []
    done = {entry.host for entry in entries if entry.action != plans.LEAVE and entry.node not in chosen.exclude_nodes}
    return [host.name for host in run.hosts() if host.name in done and host.is_untidy(chosen.target)]


def verify(task: Task) -> Result:
    run, task.waiter.subject = task.run, "cluster"
    task.keep_lock(check_now=True)
    task.waiter.until("checking every node", lambda: hold(final_check.check(survey.read(task), run.entries)))
    # Until every server is done, the add-ons may still roll, and the baseline is needed to judge them.
    if run.kind.keeps_release or run.outcome.read().addons_are_proven:
        baseline.close(task)
    with run.outcome.edit() as outcome:
        outcome.is_verified = True
    with run.plan.edit() as plan:
        plan.to_tidy = _untidy(run) if run.kind.upgrades else []
    return {}


ActionModule = action(verify, "verification")
