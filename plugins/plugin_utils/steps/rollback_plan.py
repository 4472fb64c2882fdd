"""The plan of evenkeel.cluster.rollback. The API is used if it answers, and done without if not."""

from __future__ import annotations

import uuid
from dataclasses import asdict, replace

from ...module_utils.cluster import longhorn, nodes, pods
from ...module_utils.rules.drains import pods as pod_rules
from ...module_utils.rules.findings import Finding, Trouble, refuse, waive, warning
from ...module_utils.rules.hosts.hosts import Rollback
from ...module_utils.rules.plans import rollbacks
from ...module_utils.rules.plans.nodes import Node
from ...module_utils.rules.reports import reports
from ..actions import Result
from ..remote import STAGING_SECONDS
from ..task import Task
from ..waiting import say
from . import locking, report_files

API_SECONDS = 10


def _look(task: Task) -> tuple[list[Node], list[Finding], bool]:
    try:
        live = task.waiter.until("reading the Nodes", lambda: nodes.every(task.api), API_SECONDS)
        locking.watch(task)
        own = task.waiter.until("listing pods", lambda: pods.own(task.api))
        return (
            live,
            [pod_rules.own(pod) for pod in own],
            bool(task.waiter.until("looking for Longhorn", lambda: longhorn.root(task.api))),
        )
    except Trouble as trouble:
        if not trouble.findings[0].id.startswith(("api-", "no-nodes")):
            raise
    return [], [], False


def plan(task: Task) -> Result:
    run, hosts = task.upgrade, task.upgrade.hosts()
    task.waiter.subject = "cluster"
    way = rollbacks.choose(hosts, run.settings.confirm_rollback)
    entries, (live, own_pod, has_longhorn) = rollbacks.make(way, hosts), _look(task)
    due = any(entry.due for entry in entries)
    findings = rollbacks.check(way, hosts, live, run.settings, run.entries("excluded hosts"), longhorn=has_longhorn)
    findings += waive(own_pod if due else [], run.settings.waivers)
    if task.check_mode:
        findings = [replace(x, severity="warning") if x.id == "rollback-unconfirmed" else x for x in findings]
    if due and not live:
        findings.append(
            warning("drain-skipped", "cluster", "The API does not answer, so no pod is stopped gracefully.")
        )
    release = way.backup.releases[way.restorer.node]
    run.save("settings", asdict(replace(run.settings, version=release)))
    run.set_plan(entries)
    run.save("backup", asdict(way.backup))
    anew = uuid.uuid4().hex, rollbacks.next_number(hosts)
    run.save("rollback", (way.journal.id, way.journal.number) if way.journal else anew)
    own = [host.rollback for host in hosts if host.rollback and way.journal and host.rollback.id == way.journal.id]
    run.save("stopped before", sum(each.has_reached(Rollback.STOPPED) for each in own))
    run.save("restored before", any(each.has_reached(Rollback.RESTORING) for each in own))
    run.save("api answers", bool(live))
    run.append("backups", way.backup.place(way.restorer.name))
    run.note(each for each in findings if not each.blocks)
    say(reports.plan_text(release, entries, findings))
    if due:
        say(rollbacks.losses(way.backup))
    refuse(findings)
    run.save("verified", not due)
    return {"changed": task.check_mode and due}


def check_backup(task: Task) -> Result:
    """On the server that restores, before anything is stopped."""
    run = task.upgrade
    if run.plan[0].due and not run.load("restored before"):
        task.waiter.doing("checking the backup")
        task.remote.call("check_restorer", STAGING_SECONDS, name=run.load("backup")["id"])
    run.save("plan only", task.check_mode)
    return {}


def take_lock(task: Task) -> Result:
    """An API that can be read may still take no write. The hosts' journals shut other runs out all the same."""
    run = task.upgrade
    task.waiter.subject = "cluster"
    if run.halted or not run.plan[0].due:
        return {}
    try:
        if run.load("api answers") and not run.load("stopped before"):
            locking.lock_cluster(task)
    except Trouble as trouble:
        if not trouble.findings[0].id.startswith("api-"):
            raise
        task.warn([warning("drain-skipped", "cluster", "The API takes no write, so no pod is stopped gracefully.")])
    report_files.write_running(run)
    return {}
