"""Checks every node and add-on for drift, and fixes nothing."""

from __future__ import annotations

from ..module_utils.rules.findings import Trouble, blockers
from ..module_utils.rules.plans import final_check, plans
from ..plugin_utils.actions import Result, action
from ..plugin_utils.steps import addons, survey
from ..plugin_utils.task import Task

SETTLING_SECONDS = 30


def audit(task: Task) -> Result:
    """The task's host is a server."""
    run, chosen, task.waiter.subject = task.run, task.run.settings, "cluster"
    seen = task.waiter.until("reading the cluster", lambda: survey.read(task))
    with run.plan.edit() as plan:
        plan.entries = final_check.as_plan(seen)
    run.backups.add(*(backup.place(host) for host, backup in plans.backups_of(seen.hosts, chosen.version).items()))
    findings = final_check.audit(seen, plan.entries)
    try:
        packaged = addons.PackagedAddons(task, chosen.remove_finalizers, chosen.waivers, lambda: False)
        addons.prove_for_report(task, packaged, min(SETTLING_SECONDS, chosen.addon_timeout))
    except Trouble as trouble:
        findings += trouble.findings
    task.warn([each for each in findings if not each.blocks])
    with run.outcome.edit() as outcome:
        outcome.is_audited, outcome.is_verified = True, not blockers(findings)
    # The proof of the nodes comes next, and names all that is wrong at once.
    with run.probing.edit() as probing:
        probing.troubles = blockers(findings)
    return {}


ActionModule = action(audit, "check")
