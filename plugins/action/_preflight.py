"""Checks the cluster, and makes the plan."""

from __future__ import annotations

import shlex
from collections.abc import Sequence
from dataclasses import replace

from ..module_utils.cluster import nodes
from ..module_utils.rules.findings import Finding, Trouble, blockers, refuse
from ..module_utils.rules.plans import plans, preflight, reboots
from ..module_utils.rules.plans.locks import Lock
from ..module_utils.rules.plans.plans import Entry, Survey
from ..module_utils.rules.reports import reports
from ..plugin_utils.actions import Result, action
from ..plugin_utils.state.run import Run
from ..plugin_utils.steps import (
    addon_checks,
    gates,
    locking,
    node_queue,
    pacing,
    release_files,
    rolling_reboot,
    survey,
    volumes,
)
from ..plugin_utils.task import Task
from ..plugin_utils.waiting import say


def _command(task: Task) -> str:
    """The user's own, less the version. Other variables may be secret."""
    words = [word for source in task.variables.get("ansible_inventory_sources", ()) for word in ("-i", str(source))]
    words.append("evenkeel.cluster.upgrade")
    hosts, location = task.variables.get("evenkeel_hosts", "all"), task.run.settings.artifacts
    if isinstance(hosts, str) and hosts not in ("", "all"):
        words += ["-e", f"evenkeel_hosts={hosts}"]
    if location:
        words += ["-e", f"evenkeel_artifacts={location}"]
    return shlex.join(["ansible-playbook", *words])


def _read_cluster(task: Task) -> tuple[Survey, list[Entry], list[Finding]]:
    run = task.run
    foreseen = {name: run.host_state(name).read().start_findings for name in run.setup.read().selected}

    def look() -> tuple[Survey, list[Entry], list[Finding]]:
        seen = replace(survey.read(task), leaders=nodes.leaders(task.api), command=_command(task), starts=foreseen)
        rolling = rolling_reboot.choose(task) if run.kind.keeps_release else None
        entries = reboots.make(seen, rolling[1]) if rolling else plans.make(seen)
        storage = volumes.detect(task)
        seen = survey.with_workloads(task, seen, [entry.node for entry in entries if entry.restarts])
        if rolling:
            return seen, entries, preflight.check_reboot(seen, entries, *rolling) + storage
        return seen, entries, preflight.check(seen, entries, only_stages=run.kind.only_stages) + storage

    try:
        locking.detect_other_run(task)
        return task.waiter.until("reading the cluster", look)
    except Trouble as trouble:
        if trouble.findings[0].id.startswith("api-"):
            trouble.findings += preflight.without_api(run.settings, run.hosts(), foreseen)
        raise


def _needs_lock(run: Run, seen: Survey, entries: Sequence[Entry]) -> bool:
    if run.kind.only_stages:
        return any(entry.staged for entry in entries)
    is_untidy = run.kind.upgrades and any(host.is_untidy(seen.settings.target) for host in seen.hosts)
    return seen.lock != Lock() or is_untidy or any(entry.due or entry.staged for entry in entries)


def make_plan(task: Task) -> Result:
    """The checks cover the nodes that a planned stop leaves for later: a canary should not begin what cannot end."""
    run, kind, task.waiter.subject = task.run, task.run.kind, "cluster"
    refuse(host.rollback_in_the_way() for host in run.hosts())
    seen, whole, findings = _read_cluster(task)
    further = gates.foresee(task, whole) + addon_checks.check(task, seen, whole)
    findings += preflight.not_yet_blocking(further) if kind.only_stages else further
    entries = whole if kind.only_stages else pacing.cut(run, whole)
    is_outside_window = any(entry.due for entry in whole) and not any(entry.due for entry in entries)
    changes_nothing = task.check_mode or not (kind.stages or kind.restarts_nodes) or is_outside_window
    with run.plan.edit() as plan:
        plan.entries, plan.to_back_up = entries, plans.to_back_up(seen, entries)
    if kind.needs_version and not any(x.id in ("downgrade", "skipped-minor", "wrong-distribution") for x in findings):
        findings += release_files.fetch(task, seen, entries, only_sizes=changes_nothing or bool(blockers(findings)))
    findings += node_queue.arrange(task, seen.nodes)
    run.findings.add(*(each for each in findings if not each.blocks))
    pace = reports.pace_text(run.settings, pacing.closed(run), upgrades=kind.needs_version)
    target = run.settings.version if kind.needs_version else ""
    say(reports.plan_text(target, entries, findings, pace, run.plan.read().width))
    refuse(findings)
    with run.plan.edit() as plan:
        plan.changes_nothing, plan.needs_lock = changes_nothing, _needs_lock(run, seen, entries)
    return {"changed": task.check_mode and any(entry.due for entry in entries)}


ActionModule = action(make_plan, "preflight")
