"""Preflight, the plan and the lock."""

from __future__ import annotations

import time
from collections.abc import Sequence
from dataclasses import asdict, replace

from ...module_utils.cluster import attachments, budgets, charts, lock, longhorn, nodes, pods, vms
from ...module_utils.cluster.api import Refused, now
from ...module_utils.rules import addons, locks, plans, preflight, reports
from ...module_utils.rules.findings import Failure, Finding, NotYet, blockers, refuse, waive
from ...module_utils.rules.plans import Entry, Survey
from ...module_utils.rules.pods import Wishes
from ..actions import Result
from ..sources import Source
from ..task import Task
from ..waiting import API_PATIENCE, say
from . import gates, report


def survey(task: Task) -> Survey:
    run = task.upgrade
    selected = {name: Wishes(**run.load(f"wishes {name}")) for name in run.load("selected")}
    return Survey(run.settings, run.hosts(), nodes.every(task.api), selected, lock.read(task.api))


def _watch_lock(task: Task) -> None:
    """Refuse if the holder shows life within one lease period. Otherwise remember the pulse that stood still."""
    first = task.waiter.until("reading the lock", lambda: lock.read(task.api))
    if not first.pulse:
        return
    since = time.monotonic()

    def look() -> None:
        nonlocal since
        try:
            held = lock.read(task.api)
        except NotYet:
            # The holder cannot renew either while the API is away.
            since = time.monotonic()
            raise
        if held.pulse not in ("", first.pulse):
            raise Failure(locks.held(held))
        if held.pulse and time.monotonic() < since + locks.LEASE_SECONDS:
            raise NotYet(locks.held(held))

    task.waiter.until("watching whether the lock's holder is alive", look, locks.LEASE_SECONDS + API_PATIENCE)
    task.upgrade.save("silent pulse", first.pulse)


def _fetch(task: Task, seen: Survey, plan: Sequence[Entry], *, glance: bool) -> list[Finding]:
    """One download and one check for each architecture."""
    run, findings = task.upgrade, []
    staged = {entry.host for entry in plan if entry.staged}
    hosts = [host for host in seen.hosts if host.name in staged]
    source = Source(task.settings.artifacts, run.settings.target, run.path("downloads"), task.waiter.doing)
    for architecture in sorted({host.architecture for host in hosts}):
        alike = [host for host in hosts if host.architecture == architecture]
        try:
            run.save(f"release {architecture}", source.obtain(architecture, alike, glance=glance))
        except Failure as failure:
            findings += failure.findings
    return findings


def _workloads(task: Task, seen: Survey, names: Sequence[str]) -> Survey:
    """Add what the drains of these nodes will meet."""
    api, base = task.api, longhorn.root(task.api)
    task.upgrade.save("longhorn", base)
    if not names:
        return seen
    found = {name: pods.on_node(api, name) for name in names}
    return replace(
        seen,
        pods=found,
        budgets=budgets.spent(api),
        attachments=attachments.on_nodes(api, names),
        storage=longhorn.read(api, base) if base else seen.storage,
        vms=vms.behind(api, (pod for local in found.values() for pod in local if pod.is_launcher)),
    )


def _chart_risks(task: Task) -> list[Finding]:
    """A new release runs the Jobs of the user's own charts again too."""
    found: list[Finding] = []
    for chart in [chart for chart in charts.every(task.api) if chart.managed and chart.policy == "reinstall"]:
        try:
            found += filter(None, [addons.reinstall_risk(chart, charts.release_of(task.api, chart))])
        except Refused:
            raise
        except Failure as unreadable:
            found += unreadable.findings
    return waive((replace(each, severity="warning") for each in found), task.settings.waivers)


def plan(task: Task) -> Result:
    run = task.upgrade
    task.waiter.subject = "cluster"
    _watch_lock(task)

    def look() -> tuple[Survey, list[Entry]]:
        seen = replace(survey(task), leaders=nodes.leaders(task.api))
        entries = plans.make(seen)
        return _workloads(task, seen, [entry.node for entry in entries if entry.action == plans.UPGRADE]), entries

    seen, entries = task.waiter.until("reading the cluster", look)
    findings = preflight.check(seen, entries) + gates.foresee(task, entries)
    if any(entry.action == plans.UPGRADE and entry.role == "server" for entry in entries):
        findings += task.waiter.until("reading the charts", lambda: _chart_risks(task))
    if not any(each.id in ("downgrade", "skipped-minor") for each in findings):
        findings += _fetch(task, seen, entries, glance=task.check_mode or bool(blockers(findings)))
    run.save("plan", list(map(asdict, entries)))
    run.note(each for each in findings if not each.blocks)
    say(reports.plan_text(run.settings.version, entries, findings))
    refuse(findings)
    run.save("plan only", task.check_mode)
    leftovers = seen.lock != locks.Lock() or any(host.untidy for host in seen.hosts)
    run.save("needs lock", leftovers or any(entry.due or entry.staged for entry in entries))
    return {"changed": task.check_mode and any(entry.due for entry in entries)}


def lock_cluster(task: Task) -> None:
    run = task.upgrade
    silent = run.load("silent pulse", "")

    def take(held: locks.Lock) -> locks.Lock:
        if held.holder and held.pulse == silent:
            say(f"Taking over from {held.holder}, which has shown no life since {held.renewed}.")
        return locks.take(held, run.id, run.settings.version, now(), silent)

    task.waiter.until("taking the lock", lambda: lock.update(task.api, take))
    run.save("locked", value=True)
    # If this run is killed, an earlier run's report must not be taken for its own.
    report.write(run, report.compose(run, reports.RUNNING, []))


def take_lock(task: Task) -> Result:
    task.waiter.subject = "cluster"
    if not task.check_mode and task.upgrade.load("needs lock"):
        lock_cluster(task)
    return {}
