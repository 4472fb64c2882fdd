"""Takes the lock, from a holder that shows no life too, and releases it."""

from __future__ import annotations

import contextlib
import time
from dataclasses import replace
from functools import partial

from ...module_utils.cluster import lock, nodes
from ...module_utils.cluster.api import now
from ...module_utils.host import operations
from ...module_utils.rules.findings import Failure, Finding, NotYet, Trouble, refuse, warning
from ...module_utils.rules.hosts.hosts import Host
from ...module_utils.rules.plans import locks
from ..remote import Remote
from ..task import Task
from ..terminal import say
from ..waiting import API_PATIENCE
from . import report_files

UNLOCK_SECONDS = 15
WATCHING = "watching whether the lock's holder is alive"


def _other_run_on(task: Task, host: Host, remote: Remote) -> list[Finding]:
    """A run that is alive keeps asking the host about its restart, and so has changed what the discovery saw."""
    heartbeat = remote.call(operations.heartbeat)["heartbeat"]
    other = heartbeat.rpartition(" ")[0]
    if heartbeat in ("", host.heartbeat) or other == task.run.id:
        return []
    problem = f"{other} has been restarting {host.node}."
    return [Finding("lock-held", locks.NAME, problem, "wait for that run to end, or stop it.")]


def _runs_without_lock(task: Task) -> list[Finding]:
    """A run that finishes a server's restart while the API is down can only take the lock afterwards."""
    found = []
    for host in task.run.hosts():
        if host.is_server and host.heartbeat:
            # A host that does not answer shows no life.
            with contextlib.suppress(Trouble):
                found += _other_run_on(task, host, task.other_host(host.name))
    return found


def detect_other_run(task: Task) -> None:
    """Refuse if the holder shows life within one lease period. Otherwise remember the heartbeat that stood still."""
    first, since = task.waiter.until("reading the lock", lambda: lock.read(task.api)), time.monotonic()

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

    if first.heartbeat:
        task.waiter.until(WATCHING, look, locks.LEASE_SECONDS + API_PATIENCE)
        refuse(_runs_without_lock(task))
    with task.run.lock.edit() as state:
        state.silent_heartbeat, state.earlier_stop = first.heartbeat, first.stop


def detect_other_run_on_host(task: Task) -> None:
    """For when the lock cannot be read or trusted.

    All hosts are watched through the same lease period, as that run may go from one to the next.
    """
    host = task.run.host(task.remote.name)
    task.waiter.subject = host.node
    with task.run.lock.edit() as state:
        since = state.hosts_watched_since = state.hosts_watched_since or time.monotonic()

    def look() -> None:
        is_over = time.monotonic() > since + locks.LEASE_SECONDS
        refuse(_other_run_on(task, host, task.remote))
        if not is_over:
            raise NotYet(Finding("lock-held", locks.NAME, f"Another run may be restarting {host.node}."))

    task.waiter.until(WATCHING, look, locks.LEASE_SECONDS + API_PATIENCE)


def take(task: Task) -> None:
    run, seen, plan = task.run, task.run.lock.read(), task.run.plan.read()
    target = "" if run.kind.keeps_release else run.settings.version
    # Without the list, as when its record was removed, agents that are unfinished together would wait for each other.
    together = [each.node for each in plan.entries if each.unfinished and each.node in plan.overlapping]

    def decide(held: locks.Lock) -> locks.Lock:
        if held.holder and held.heartbeat == seen.silent_heartbeat:
            say(f"Taking over from {held.holder}, which last showed life {locks.age(held, now())} ago.")
        held = replace(held, out=held.out or together)
        return locks.take(held, run.id, target, now(), seen.silent_heartbeat, seen.earlier_stop)

    taken = task.waiter.until("taking the lock", lambda: lock.update(task.api, decide))
    with run.lock.edit() as state:
        state.is_held = True
    for name in taken.out:
        task.waiter.until("taking the lock", partial(nodes.shut_out, task.api, name, run.id))
    if task.is_planned:
        report_files.write_running(run)


def release(task: Task) -> None:
    """Clear the holder. After a failure the list of unfinished nodes stays for the next run."""
    run, is_verified = task.run, task.run.outcome.read().is_verified

    def decide(held: locks.Lock) -> locks.Lock:
        mine = locks.renew(held, run.id, now())
        return replace(mine, holder="", stop=None, active=[], out=[] if is_verified else mine.out)

    if not run.locked:
        return
    with run.lock.edit() as state:
        state.is_held, state.was_held = False, True
    try:
        task.waiter.until("releasing the lock", lambda: lock.update(task.api, decide), UNLOCK_SECONDS)
    except Trouble as trouble:
        if trouble.findings[0].id != "lock-lost":
            task.warn([warning("lock-left", locks.NAME, "The lock could not be released; the next run takes it over.")])
