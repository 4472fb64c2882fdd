"""The final check of a run, and evenkeel.cluster.verify. Both judge live state."""

from __future__ import annotations

from dataclasses import asdict

from ...module_utils.rules.findings import Trouble, blockers, hold, refuse
from ...module_utils.rules.plans import final_check, plans
from ...module_utils.rules.reports import reports
from ..actions import Result
from ..task import Task
from . import addons, cluster_proof
from .planning import survey

SETTLING_SECONDS = 30


def verify(task: Task) -> Result:
    run = task.upgrade
    task.waiter.subject = "cluster"
    task.keep_lock(check_now=True)
    task.waiter.until("checking every node", lambda: hold(final_check.check(survey(task), run.plan)))
    # Until every server is done, the add-ons may still roll, and the baseline is needed to judge them.
    if run.playbook == reports.REBOOT or run.load("add-ons proven"):
        cluster_proof.finish(task)
    run.save("verified", value=True)
    # A node that is left behind may yet be started again on its old release, which needs the old archives.
    done = {entry.host for entry in run.plan if entry.action != plans.LEAVE}
    pending = any(entry.action == plans.LEAVE and (entry.staged or entry.reason == plans.NEWER) for entry in run.plan)
    untidy = [
        host.name
        for host in run.hosts()
        if host.is_untidy(run.settings.target) and host.name in done and host.node not in run.settings.exclude_nodes
    ]
    run.save("untidy", [] if pending or run.playbook != reports.UPGRADE else untidy)
    return {}


def audit(task: Task) -> Result:
    """Runs on a server. It takes no lock and fixes nothing, and names all that is wrong at once."""
    run, task.waiter.subject = task.upgrade, "cluster"
    seen = task.waiter.until("reading the cluster", lambda: survey(task))
    run.set_plan(final_check.as_plan(seen))
    for host, backup in plans.backups_of(seen.hosts, run.settings.version).items():
        run.append("backups", backup.place(host))
    findings = final_check.audit(seen, run.plan)
    try:
        addons.prove(task, min(SETTLING_SECONDS, task.settings.addon_timeout))
    except Trouble as trouble:
        findings += trouble.findings
    task.warn([each for each in findings if not each.blocks])
    run.save("audited", value=True)
    run.save("verified", not blockers(findings))
    cluster_proof.plan_comparison(task)
    # The proof of the nodes comes next, and names these together with its own.
    run.save("audit", list(map(asdict, blockers(findings))))
    refuse([] if cluster_proof.hosts(run) else findings)
    return {}
