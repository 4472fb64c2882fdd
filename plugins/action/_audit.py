"""Checks every node and add-on for drift, and fixes nothing."""

from __future__ import annotations

from ..module_utils.rules.findings import Trouble, blockers, refuse, waive
from ..module_utils.rules.hosts import host_checks
from ..module_utils.rules.plans import final_check, plans, rotations
from ..plugin_utils.actions import Result, action
from ..plugin_utils.steps import addons, survey
from ..plugin_utils.task import Task

SETTLING_SECONDS = 30


def audit(task: Task) -> Result:
    """The task's host is a server."""
    run, chosen, task.waiter.subject = task.run, task.run.settings, "cluster"
    # With these, the API may be down.
    cut_off = [host for host in run.hosts() if host.is_server and rotations.has_expired(host)]
    refuse(waive((each for host in cut_off for each in host_checks.expired(host)), chosen.waivers))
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
