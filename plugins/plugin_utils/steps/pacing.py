"""Planned stops, and the soak between nodes."""

from __future__ import annotations

import time
from collections.abc import Sequence
from datetime import datetime, timezone

from ...module_utils.cluster import lock, nodes
from ...module_utils.rules.findings import RERUN, Failure, Finding, NotYet
from ...module_utils.rules.inputs import windows
from ...module_utils.rules.plans import locks, plans
from ...module_utils.rules.plans.plans import Entry
from ...module_utils.rules.reports import reports
from ..run import STARTED, Run
from ..task import Task
from ..waiting import say


def closed(run: Run) -> str:
    return windows.closed(run.settings.window, datetime.now(timezone.utc))


def apply(run: Run, plan: Sequence[Entry]) -> list[Entry]:
    """Cut the plan where it is known to stop. A preflight may be made on any day."""
    count, shut = run.settings.stop_after, closed(run) if run.playbook in (reports.UPGRADE, reports.REBOOT) else ""
    reason = "evenkeel_node_selector leaves nodes out"
    for kept, why in [(count, f"evenkeel_stop_after is {count}")] * bool(count) + [(0, shut)] * bool(shut):
        shorter = plans.cut(plan, kept, why)
        plan, reason = shorter, reason if shorter == plan else why
    run.save("pause", reason)
    return list(plan)


def pauses(task: Task, entry: Entry) -> bool:
    """Stop before this node, if it is time to."""
    run = task.upgrade
    if entry.unfinished:
        return False
    reason = locks.stop_asked(task.waiter.until("reading the lock", lambda: lock.read(task.api))) or closed(run)
    if reason:
        with run.alone():
            run.unmark(STARTED, entry.node)
            run.set_plan(plans.keep(Run().plan, run.marked(STARTED), reason))
            run.save("pause", reason)
            run.save("paused", value=True)
        say(f"{entry.node} is not started, as {reason}.")
        task.tell(entry.node, "Paused", f"The run stops before this node, as {reason}.")
    return bool(reason)


def soak_seconds(task: Task, entry: Entry) -> float:
    """There is no soak after the last node. A canary is not the last."""
    waiting = [each.node for each in task.upgrade.plan if each.due or each.later]
    is_last = set(waiting) <= {entry.node, *task.upgrade.marked(STARTED)}
    return 0 if is_last else task.settings.soak


def soak(task: Task, entry: Entry) -> None:
    """The node still counts as out, so that a run that is killed now does not lose the soak."""
    seconds = soak_seconds(task, entry)
    crashes = task.waiter.until("reading the host", task.remote.facts).crashes
    end = time.monotonic() + seconds

    def look() -> None:
        node = nodes.read(nodes.fetch(task.api, entry.node))
        if not node.ready:
            problem = f"{entry.node} became NotReady during its soak: {node.problem}"
            raise Failure(Finding("soak-failed", entry.node, problem, f"find out why, then {RERUN}."))
        host = task.remote.facts()
        if host.crashes > crashes or host.service_state != "active":
            problem = f"{entry.node} did not stay up during its soak: {host.not_up or f'{host.service} has crashed'}."
            remedy = f"read `journalctl -u {host.service}` on the host, fix the cause, then {RERUN}."
            raise Failure(Finding("soak-failed", entry.node, problem, remedy))
        if time.monotonic() < end and lock.read(task.api).stop is None:
            trouble = NotYet(Finding("not-steady", entry.node, "It is Ready, and must stay so."))
            trouble.outlasts_deadline = True
            raise trouble

    task.waiter.until("soaking", look, seconds)
