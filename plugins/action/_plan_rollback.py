"""Chooses the backup to restore, and says what will be lost."""

from __future__ import annotations

import uuid
from collections.abc import Sequence
from dataclasses import replace

from ..module_utils.cluster import longhorn, nodes, pods
from ..module_utils.rules.drains import pods as pod_rules
from ..module_utils.rules.findings import Finding, Trouble, refuse, waive, warning
from ..module_utils.rules.hosts.hosts import Host, Rollback
from ..module_utils.rules.plans import rollbacks
from ..module_utils.rules.plans.nodes import Node
from ..module_utils.rules.reports import reports
from ..plugin_utils.actions import Result, action
from ..plugin_utils.state.records import RollbackPlan
from ..plugin_utils.steps import locking
from ..plugin_utils.task import Task
from ..plugin_utils.terminal import say

API_SECONDS = 10


def _look(task: Task) -> tuple[list[Node], list[Finding], bool]:
    """The API is used if it answers, and done without if not."""
    try:
        live = task.waiter.until("reading the Nodes", lambda: nodes.every(task.api), API_SECONDS)
        locking.detect_other_run(task)
        own = task.waiter.until("listing pods", lambda: pods.own(task.api))
        has_longhorn = bool(task.waiter.until("looking for Longhorn", lambda: longhorn.root(task.api)))
    except Trouble as trouble:
        if not trouble.findings[0].id.startswith(("api-", "no-nodes")):
            raise
        return [], [], False
    return live, list(map(pod_rules.own, own)), has_longhorn


def _progress(way: rollbacks.Way, hosts: Sequence[Host], *, api_answers: bool) -> RollbackPlan:
    if way.journal is None:
        return RollbackPlan(uuid.uuid4().hex, rollbacks.next_number(hosts), way.backup, api_answers, 0, False)
    own = [host.rollback for host in hosts if host.rollback and host.rollback.id == way.journal.id]
    stopped = sum(each.has_reached(Rollback.STOPPED) for each in own)
    was_restoring = any(each.has_reached(Rollback.RESTORING) for each in own)
    return RollbackPlan(way.journal.id, way.journal.number, way.backup, api_answers, stopped, was_restoring)


def make_plan(task: Task) -> Result:
    run, hosts, chosen, task.waiter.subject = task.run, task.run.hosts(), task.run.settings, "cluster"
    way = rollbacks.choose(hosts, chosen.confirm_rollback)
    entries, (live, own_pod, has_longhorn) = rollbacks.make(way, hosts), _look(task)
    is_due, release = any(entry.due for entry in entries), way.backup.releases[way.restorer.node]
    findings = rollbacks.check(way, hosts, live, chosen, run.setup.read().excluded, longhorn=has_longhorn)
    findings += waive(own_pod if is_due else [], chosen.waivers)
    if task.check_mode:
        findings = [replace(x, severity="warning") if x.id == "rollback-unconfirmed" else x for x in findings]
    if is_due and not live:
        problem = "The API does not answer, so no pod is stopped gracefully."
        findings.append(warning("drain-skipped", "cluster", problem))
    with run.setup.edit() as setup:
        setup.settings = replace(chosen, version=release)
    with run.plan.edit() as plan:
        plan.entries, plan.rollback = entries, _progress(way, hosts, api_answers=bool(live))
        plan.changes_nothing = task.check_mode
    run.backups.add(way.backup.place(way.restorer.name))
    run.findings.add(*(each for each in findings if not each.blocks))
    say(reports.plan_text(release, entries, findings))
    if is_due:
        say(rollbacks.losses(way.backup, hosts))
    for line in [] if way.journal else rollbacks.further_back(way.backup, hosts):
        say(line)
    refuse(findings)
    with run.outcome.edit() as outcome:
        outcome.is_verified = not is_due
    return {"changed": task.check_mode and is_due}


ActionModule = action(make_plan, "rollback plan")
