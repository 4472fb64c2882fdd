"""Takes the lock, from a holder that shows no life too, and releases it."""

from __future__ import annotations

import time
from dataclasses import replace
from functools import partial

from ...module_utils.cluster import lock, nodes
from ...module_utils.cluster.api import now
from ...module_utils.rules.findings import Failure, Finding, NotYet, Trouble, warning
from ...module_utils.rules.plans import locks
from ...module_utils.rules.reports import reports
from ..actions import Result
from ..task import Task
from ..waiting import API_PATIENCE, say
from . import cluster_proof, hooks, rebooting, report_files

UNLOCK_SECONDS = 15


def watch(task: Task) -> None:
    """Refuse if the holder shows life within one lease period. Otherwise remember the heartbeat that stood still."""
    first = task.waiter.until("reading the lock", lambda: lock.read(task.api))
    task.upgrade.save("old stop", first.stop)
    if not first.heartbeat:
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
        if held.heartbeat not in ("", first.heartbeat):
            raise Failure(locks.held(held))
        if held.heartbeat and time.monotonic() < since + locks.LEASE_SECONDS:
            raise NotYet(locks.held(held))

    task.waiter.until("watching whether the lock's holder is alive", look, locks.LEASE_SECONDS + API_PATIENCE)
    task.upgrade.save("silent heartbeat", first.heartbeat)


def watch_host(task: Task) -> Result:
    """Where the lock cannot be read or trusted: a run that is alive keeps asking some host about its restart.

    All hosts are watched through the same lease period, as that run may go from one to the next.
    """
    run, host = task.upgrade, task.upgrade.host(task.remote.name)
    task.waiter.subject = host.node
    if run.load("watched since") is None:
        run.save("watched since", time.monotonic())

    def look() -> None:
        is_over = time.monotonic() > run.load("watched since") + locks.LEASE_SECONDS
        heartbeat = task.remote.call("heartbeat")["heartbeat"]
        problem = f"{heartbeat.rpartition(' ')[0] or 'A run'} has been restarting {host.node}."
        finding = Finding("lock-held", locks.NAME, problem, "wait for that run to end, or stop it.")
        if heartbeat not in ("", host.heartbeat):
            raise Failure(finding)
        if not is_over:
            raise NotYet(finding)

    task.waiter.until("watching whether the lock's holder is alive", look, locks.LEASE_SECONDS + API_PATIENCE)
    return {}


def lock_cluster(task: Task) -> None:
    run = task.upgrade
    silent = run.load("silent heartbeat", "")

    def take(held: locks.Lock) -> locks.Lock:
        if held.holder and held.heartbeat == silent:
            say(f"Taking over from {held.holder}, which last showed life {locks.age(held, now())} ago.")
        target = "" if run.playbook == reports.REBOOT else run.settings.version
        # Without the list, as when its record was removed, agents that are out together would wait for each other.
        held = replace(held, out=held.out or [each.node for each in run.plan if each.unfinished and run.overlaps(each)])
        return locks.take(held, run.id, target, now(), silent, run.load("old stop"))

    taken = task.waiter.until("taking the lock", lambda: lock.update(task.api, take))
    run.save("locked", value=True)
    for name in taken.out:
        task.waiter.until("taking the lock", partial(nodes.shut_out, task.api, name, run.id))
    report_files.write_running(run)


def take_lock(task: Task) -> Result:
    run, task.waiter.subject = task.upgrade, "cluster"
    if run.halted or not (run.load("needs lock") or cluster_proof.is_unfinished(task)):
        return {"hook": False}
    lock_cluster(task)
    if run.playbook != reports.STAGE:
        cluster_proof.plan_baseline(task)
    has_turns = run.playbook != reports.STAGE and any(entry.due for entry in run.plan)
    if has_turns and run.playbook == reports.REBOOT:
        rebooting.open_round(task)
    return {"hook": has_turns and hooks.is_due(run, "before_run")}


def unlock(task: Task) -> None:
    """Clear the holder. After a failure the list of nodes that are out stays for the next run."""
    run = task.upgrade

    def leave(held: locks.Lock) -> locks.Lock:
        mine = locks.renew(held, run.id, now())
        return replace(mine, holder="", stop=None, active=[], out=[] if run.load("verified") else mine.out)

    run.save("locked", value=False)
    run.save("was locked", value=True)
    try:
        task.waiter.until("releasing the lock", lambda: lock.update(task.api, leave), UNLOCK_SECONDS)
    except Trouble as trouble:
        if trouble.findings[0].id != "lock-lost":
            run.note([warning("lock-left", locks.NAME, "The lock could not be released; the next run takes it over.")])
