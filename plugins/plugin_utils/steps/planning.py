"""Preflight, the plan and the lock."""

from __future__ import annotations

import time
from collections.abc import Sequence
from dataclasses import asdict, replace

from ...module_utils.cluster import lock, nodes, pods
from ...module_utils.cluster.api import now
from ...module_utils.rules import locks, plans, preflight, reports
from ...module_utils.rules.findings import Failure, Finding, NotYet, blockers, refuse
from ...module_utils.rules.plans import Entry, Survey
from ...module_utils.rules.pods import Wishes
from ..actions import Result
from ..sources import Source
from ..task import Task
from ..waiting import API_PATIENCE, say
from . import report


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


def plan(task: Task) -> Result:
    run = task.upgrade
    task.waiter.subject = "cluster"
    _watch_lock(task)

    def look() -> tuple[Survey, list[Entry]]:
        seen = replace(survey(task), leaders=nodes.leaders(task.api))
        entries = plans.make(seen)
        found = {entry.node: pods.on_node(task.api, entry.node) for entry in entries if entry.action == plans.UPGRADE}
        return replace(seen, pods=found), entries

    seen, entries = task.waiter.until("reading the cluster", look)
    findings = preflight.check(seen, entries)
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


def take_lock(task: Task) -> Result:
    run = task.upgrade
    task.waiter.subject = "cluster"
    if task.check_mode or not run.load("needs lock"):
        return {}
    silent = run.load("silent pulse", "")

    def take(held: locks.Lock) -> locks.Lock:
        if held.holder and held.pulse == silent:
            say(f"Taking over from {held.holder}, which has shown no life since {held.renewed}.")
        return locks.take(held, run.id, run.settings.version, now(), silent)

    task.waiter.until("taking the lock", lambda: lock.update(task.api, take))
    run.save("locked", value=True)
    # If this run is killed, an earlier run's report must not be taken for its own.
    report.write(run, report.compose(run, reports.RUNNING, []))
    return {}
