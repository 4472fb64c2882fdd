"""Planned stops."""

from __future__ import annotations

from collections.abc import Sequence
from datetime import datetime, timezone

from ...module_utils.cluster import lock
from ...module_utils.rules import durations
from ...module_utils.rules.findings import Finding, waive
from ...module_utils.rules.inputs import windows
from ...module_utils.rules.plans import estimates, locks, plans
from ...module_utils.rules.plans.plans import Entry
from ...module_utils.rules.releases.routes import Hop
from ..state.files import exclusive
from ..state.run import Run
from ..task import Task
from ..terminal import say
from . import estimating


def _needed(run: Run, entries: Sequence[Entry], longest: float) -> list[float]:
    """The seconds from each node's cordon to the end of its soak."""
    soak = 0 if len(entries) == 1 and is_last(run, entries[0].node) else run.settings.soak
    return [each + soak for each in estimating.known(run).within(entries, longest - soak)]


def too_short(run: Run, entries: Sequence[Entry]) -> list[Finding]:
    """A node that fits into no window would pause every run for ever."""
    fresh = [entry for entry in entries if entry.due and not entry.unfinished]
    longest = windows.longest(run.settings.window, datetime.now(timezone.utc))
    needed, name = max(zip(_needed(run, fresh, longest), (x.node for x in fresh), strict=True), default=(0, ""))
    if needed <= longest:
        return []
    problem = f"{name} is expected to take {durations.show(needed)}, and no window is open for so long."
    forget = f"`kubectl -n kube-system delete configmap {estimates.NAME}`"
    remedy = f"make evenkeel_window longer. If the last run was unusually slow, run {forget}."
    return waive([Finding("window-too-short", "window", problem, remedy, waivable=True)], run.settings.waivers)


def closed(run: Run, entries: Sequence[Entry] = ()) -> str:
    """Why the window lets no node start now, or not the next of these."""
    window, moment = run.settings.window, datetime.now(timezone.utc)
    entry = next((each for each in entries if each.due and not each.unfinished), None)
    until = windows.closed(window, moment)
    if until or not (window and entry):
        return until
    left, longest = windows.seconds_left(window, moment), windows.longest(window, moment)
    (needed,) = _needed(run, [entry], longest)
    if needed <= left or (needed > longest and "window-too-short:window" in run.settings.waivers):
        return ""
    return f"the window closes in {durations.show(left)}, and {entry.node} is expected to take {durations.show(needed)}"


def cut(run: Run, entries: Sequence[Entry]) -> list[Entry]:
    """Cut the plan where it is known to stop. A preflight may be made on any day."""
    count, stops = run.settings.stop_after, []
    if count:
        stops.append((count - sum(map(len, run.plan.read().restarted)), f"evenkeel_stop_after is {count}"))
    if run.kind.restarts_nodes and (why := closed(run, entries)):
        stops.append((0, why))
    reason = "evenkeel_node_selector leaves nodes out"
    for kept, why in stops:
        shorter = plans.cut(entries, kept, why)
        entries, reason = shorter, reason if shorter == entries else why
    with run.plan.edit() as plan:
        plan.pause_reason = reason
    return list(entries)


def _why_stop_now(task: Task, entries: Sequence[Entry]) -> str:
    held = task.waiter.until("reading the lock", lambda: lock.read(task.api))
    return locks.stop_asked(held) or closed(task.run, entries)


def pauses_before_hop(task: Task, hop: Hop) -> bool:
    """A hop in which no node would start takes no backup either."""
    run, count = task.run, task.run.settings.stop_after
    restarts = sum(map(len, run.plan.read().restarted)) + len(run.nodes_where(lambda state: state.is_finished))
    reason = f"evenkeel_stop_after is {count}" if 0 < count <= restarts else _why_stop_now(task, run.entries)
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
    reason = _why_stop_now(task, [task.entry])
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
