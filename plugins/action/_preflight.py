"""Checks the cluster, and makes the plan."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import asdict, replace

from ..module_utils.cluster import nodes, software
from ..module_utils.rules.findings import Finding, Trouble, blockers, hold, refuse
from ..module_utils.rules.plans import configurations, hops, plans, preflight, reboots, repairs
from ..module_utils.rules.plans import nodes as node_rules
from ..module_utils.rules.plans.job_kinds import JobKind
from ..module_utils.rules.plans.locks import Lock
from ..module_utils.rules.plans.plans import Entry, Survey
from ..module_utils.rules.plans.reboots import RollingReboot
from ..module_utils.rules.reports import reports
from ..plugin_utils.actions import Result, action
from ..plugin_utils.state.run import Run
from ..plugin_utils.steps import (
    addon_checks,
    estimating,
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
from ..plugin_utils.terminal import say

# What each check has found, by what it makes sure of.
Checks = dict[str, list[Finding]]


def _await_renewed(task: Task) -> None:
    names = {task.run.host(name).node for name in task.run.plan.read().expired}

    def look() -> None:
        hold(node_rules.not_ready(node) for node in nodes.every(task.api) if node.name in names)

    if names:
        task.waiter.until("waiting for the renewed nodes", look, task.run.settings.start_timeout)


def _entries(kind: JobKind, seen: Survey, rolling: RollingReboot | None) -> list[Entry]:
    if rolling:
        return reboots.make(seen, rolling)
    if kind.configures:
        return configurations.make(seen)
    return repairs.make(seen, takes_out=kind.takes_out) if kind.keeps_release else plans.make(seen)


def _read_cluster(task: Task) -> tuple[Survey, list[Entry], Checks]:
    run, states = task.run, {name: task.run.host_state(name).read() for name in task.run.setup.read().selected}
    foreseen = {name: state.start_findings for name, state in states.items()}
    hooks = {name: state.hooks for name, state in states.items()}
    differences = {name: state.difference for name, state in states.items() if state.difference}

    def look() -> tuple[Survey, list[Entry], Checks]:
        seen = replace(survey.read(task), settings=run.settings, route=run.route, starts=foreseen)
        seen = replace(seen, leaders=nodes.leaders(task.api), hooks=hooks, differences=differences)
        earlier, rolling = rolling_reboot.choose(task) if run.kind.record else (None, None)
        entries = _entries(run.kind, seen, rolling)
        storage = volumes.detect(task)
        seen = survey.with_workloads(task, seen, [entry.node for entry in entries if entry.restarts])
        if run.kind.keeps_release:
            found = preflight.check_same_release(seen, entries, run.kind, earlier, rolling)
            return seen, entries, {"The cluster is ready for the restarts": found + storage}
        if any(entry.due for entry in entries):
            seen = replace(seen, software=software.versions(task.api, run.plan.read().longhorn))
        checks, operators = preflight.checks(seen, entries, only_stages=run.kind.only_stages), run.plan.read().operators
        if operators.ceph or operators.postgres:
            checks["The clusters of Ceph and Postgres are healthy"] = storage
        return seen, entries, checks

    try:
        _await_renewed(task)
        locking.detect_other_run(task)
        return task.waiter.until("reading the cluster", look)
    except Trouble as trouble:
        if trouble.findings[0].id.startswith("api-"):
            releases = [hop.release for hop in run.route]
            trouble.findings += preflight.without_api(run.settings, releases, run.hosts(), foreseen)
        raise


def _needs_lock(run: Run, seen: Survey, entries: Sequence[Entry]) -> bool:
    if run.kind.only_stages:
        return any(entry.staged for entry in entries)
    is_untidy = run.kind.upgrades and any(host.is_untidy(seen.settings.target) for host in seen.hosts)
    is_untidy |= bool(run.exposed_files) or run.outcome.read().has_taints
    return seen.lock != Lock() or is_untidy or any(entry.due or entry.staged for entry in entries)


def _show(run: Run, whole: Sequence[Entry], findings: Sequence[Finding]) -> None:
    kind, plan = run.kind, run.plan.read()
    if len(run.route) > 1:
        say(reports.route_text(run.route, whole))
    pace = reports.pace_text(run.settings, pacing.closed(run, whole), upgrades=kind.needs_version)
    pace += [reports.estimate_text(asdict(plan.estimate))] if plan.estimate else []
    target = run.settings.version if kind.only_stages else run.hop.name
    say(reports.plan_text(target if kind.needs_version else "", plan.entries, findings, pace, plan.width))


def _further_checks(task: Task, seen: Survey, whole: Sequence[Entry]) -> Checks:
    run, found = task.run, Checks()
    if run.settings.gates:
        found["Your own gates are open"] = gates.foresee(task, whole)
    if plans.upgrades_a_server(whole):
        found["The add-ons are healthy, and can roll out"] = addon_checks.check(task, seen, whole)
    if run.settings.window:
        found["Each node fits into a window"] = pacing.too_short(run, whole)
    return {name: preflight.not_yet_blocking(each) for name, each in found.items()} if run.kind.only_stages else found


def _record_plan(run: Run, seen: Survey, whole: Sequence[Entry]) -> bool:
    """Return whether the window lets no node start."""
    first = list(whole) if run.is_in_last_hop else hops.make(seen, run.route)
    entries = list(whole) if run.kind.only_stages else pacing.cut(run, first)
    closed = pacing.closed(run, first) if run.kind.restarts_nodes and any(entry.due for entry in whole) else ""
    is_outside_window = bool(closed) and not any(entry.due for entry in entries)
    with run.plan.edit() as plan:
        plan.entries, plan.to_stage = entries, hops.to_stage(run.route, first, whole)
        plan.to_back_up = plans.to_back_up(hops.aimed_at(seen, run.hop), entries)
        plan.charts = {name for host in seen.hosts for name in host.inspection.charts}
        if is_outside_window:
            plan.pause_reason, plan.is_paused = closed, True
    return is_outside_window


def make_plan(task: Task) -> Result:
    """The checks cover every hop, and the nodes that a planned stop leaves: a canary must not begin what cannot end."""
    run, kind, task.waiter.subject = task.run, task.run.kind, "cluster"
    refuse(host.rollback_in_the_way() for host in run.hosts())
    seen, whole, checks = _read_cluster(task)
    estimating.read_earlier_runs(task)
    with run.outcome.edit() as outcome, run.plan.edit() as plan:
        outcome.has_taints = any(node.has_pending_taint for node in seen.nodes)
        # The cut asks which node is the last of all.
        plan.entries, plan.before = whole, {entry.node: entry.before for entry in whole}
    is_outside_window = _record_plan(run, seen, whole)
    checks |= _further_checks(task, hops.aimed_at(seen, run.hop), whole)
    changes_nothing = task.check_mode or not (kind.stages or kind.restarts_nodes) or is_outside_window
    found = preflight.merged(checks)
    if kind.needs_version and not any(x.id in ("downgrade", "skipped-minor", "wrong-distribution") for x in found):
        only_sizes = changes_nothing or bool(blockers(found))
        checks["The release's files are there, and fit on the hosts"] = release_files.fetch(
            task, seen, only_sizes=only_sizes
        )
    findings = preflight.merged(checks) + node_queue.arrange(task, seen.nodes)
    run.findings.add(*(each for each in findings if not each.blocks))
    estimating.estimate(run, whole)
    _show(run, whole, findings)
    has_work = any(entry.due for entry in whole)
    with run.plan.edit() as plan:
        plan.checks = {name: preflight.verdict(each) for name, each in checks.items() if has_work}
    refuse(findings)
    with run.plan.edit() as plan:
        plan.changes_nothing, plan.needs_lock = changes_nothing, _needs_lock(run, seen, whole)
    return {"changed": task.check_mode and has_work and not is_outside_window}


ActionModule = action(make_plan, "preflight")
