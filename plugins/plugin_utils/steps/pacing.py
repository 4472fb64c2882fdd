"""Planned stops."""

from __future__ import annotations

from collections.abc import Sequence
from datetime import datetime, timezone

from ...module_utils.cluster import lock
from ...module_utils.rules.inputs import windows
from ...module_utils.rules.plans import locks, plans
from ...module_utils.rules.plans.plans import Entry
from ...module_utils.rules.releases.routes import Hop
from ..state.files import exclusive
from ..state.run import Run
from ..task import Task
from ..waiting import say


def closed(run: Run) -> str:
    return windows.closed(run.settings.window, datetime.now(timezone.utc))


def cut(run: Run, entries: Sequence[Entry]) -> list[Entry]:
    """Cut the plan where it is known to stop. A preflight may be made on any day."""
    count, stops = run.settings.stop_after, []
    if count:
        stops.append((count - sum(map(len, run.plan.read().restarted)), f"evenkeel_stop_after is {count}"))
    if run.kind.restarts_nodes and (why := closed(run)):
        stops.append((0, why))
    reason = "evenkeel_node_selector leaves nodes out"
    for kept, why in stops:
        shorter = plans.cut(entries, kept, why)
        entries, reason = shorter, reason if shorter == entries else why
    with run.plan.edit() as plan:
        plan.pause_reason = reason
    return list(entries)


def _why_stop_now(task: Task) -> str:
    return locks.stop_asked(task.waiter.until("reading the lock", lambda: lock.read(task.api))) or closed(task.run)


def pauses_before_hop(task: Task, hop: Hop) -> bool:
    """A hop in which no node would start takes no backup either."""
    run, count = task.run, task.run.settings.stop_after
    restarts = sum(map(len, run.plan.read().restarted)) + len(run.nodes_where(lambda state: state.is_finished))
    reason = f"evenkeel_stop_after is {count}" if 0 < count <= restarts else _why_stop_now(task)
    if reason:
        with run.plan.edit() as plan:
            plan.pause_reason, plan.is_paused = reason, True
        say(f"The hop to {hop.name} is not begun, as {reason}.")
    return bool(reason)


def pauses(task: Task) -> bool:
    """Stop before the task's node, if it is time to."""
    run, name = task.run, task.entry.node
    if task.entry.unfinished:
        return False
    reason = _why_stop_now(task)
    if reason:
        with exclusive(run.folder / "queue"), run.plan.edit() as plan:
            with run.edit_node(name) as state:
                state.has_left_queue = False
            plan.entries = plans.keep(plan.entries, run.nodes_where(lambda each: each.has_left_queue), reason)
            plan.pause_reason, plan.is_paused = reason, True
        say(f"{name} is not started, as {reason}.")
        task.post_event(name, "Paused", f"The run stops before this node, as {reason}.")
    return bool(reason)


def is_last(run: Run, name: str) -> bool:
    """A canary is not the last."""
    waiting = {each.node for each in run.entries if each.due or each.later}
    return run.is_in_last_hop and waiting <= {name, *run.nodes_where(lambda state: state.has_left_queue)}
