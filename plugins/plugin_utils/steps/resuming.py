"""Finishes the restart of a server that the API is waiting for. Its journal shows that it is the node that is out."""

from __future__ import annotations

import time
from functools import partial

from ...module_utils.rules import known, locks
from ...module_utils.rules.findings import Failure, Finding, NotYet, refuse, waive
from ..actions import Result
from ..task import Task
from ..waiting import API_PATIENCE, say
from . import report_files, swap


def _watch_host(task: Task) -> None:
    """The lock cannot be read, but a run that is alive keeps asking the host about its restart."""
    ask = partial(task.remote.call, "pulse")
    first, since = task.waiter.until("reading the host", ask)["pulse"], time.monotonic()

    def look() -> None:
        pulse = ask()["pulse"]
        problem = f"{pulse.rpartition(' ')[0]} has been restarting {task.waiter.subject}."
        finding = Finding("lock-held", locks.NAME, problem, "wait for that run to end, or stop it.")
        if pulse != first:
            raise Failure(finding)
        if pulse and time.monotonic() < since + locks.LEASE_SECONDS:
            raise NotYet(finding)

    task.waiter.until("watching whether the lock's holder is alive", look, locks.LEASE_SECONDS + API_PATIENCE)


def resume(task: Task) -> Result:
    run, settings = task.upgrade, task.settings
    host, target = run.host(task.remote.name), settings.target
    task.waiter.subject = host.node
    refuse(host.obstacles(target) + waive(known.check(host, target), settings.waivers))
    _watch_host(task)
    say(f"{host.node}: no server serves the API, so its unfinished restart is finished first.")
    report_files.write_running(run)
    swap.stage_alone(task, host, target, settings.waivers, settings.artifacts)
    if swap.order_restart(task, target, settings.start_timeout):
        task.changed = True
        swap.await_restart(task, host, target, settings.start_timeout)
    return {"changed": task.changed}
