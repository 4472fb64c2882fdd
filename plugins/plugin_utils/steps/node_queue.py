"""The sliding window: agents queue for a slot, and each looks past what the others under way have disturbed.

The queue keeps the plan's order, and spares the API. It decides nothing: the lock checks every claim again.
"""

from __future__ import annotations

import math
import time
from collections.abc import Sequence

from ...module_utils.cluster import lock, longhorn, nodes
from ...module_utils.rules.drains.pods import listing
from ...module_utils.rules.findings import Finding, NotYet, warning
from ...module_utils.rules.plans import overlaps, plans
from ...module_utils.rules.plans.nodes import Node
from ...module_utils.rules.plans.overlaps import Limit
from ..state.files import exclusive
from ..state.run import Run
from ..task import Task
from ..terminal import say
from . import hook_files, hooks

PERIOD = 0.1


def arrange(task: Task, live: Sequence[Node]) -> list[Finding]:
    """Settle which agents overlap. Each keeps one of Ansible's forks busy."""
    wanted = overlaps.width(task.run.settings.max_unavailable, sum(not node.is_server for node in live))
    forks = int(task.variables.get("ansible_forks", wanted))
    with task.run.plan.edit() as plan:
        plan.width = min(wanted, forks)
        batches = plans.batches([entry for entry in plan.entries if entry.due], plan.width)
        plan.overlapping = {entry.node for batch in batches if len(batch) > 1 for entry in batch}
    problem = f"With {forks} forks, Ansible can take only {forks} agents at once, not {wanted}. Raise --forks."
    found = [warning("too-few-forks", "forks", problem)] if forks < wanted else []
    return found + (hook_files.against_overlaps(task.run) if plan.overlapping else [])


def limit(task: Task) -> Limit:
    plan, entry = task.run.plan.read(), task.entry
    if entry.node not in plan.overlapping:
        return Limit()
    shared = longhorn.neighbours(task.api, plan.longhorn, entry.node) if plan.longhorn and entry.restarts else {}
    return Limit(plan.width, task.run.settings.topology_key, shared)


def companions(task: Task, node: str) -> set[str]:
    """The other nodes that the lock lists. A run that takes one at a time asks nothing."""
    return set(lock.read(task.api).out) - {node} if task.has_run and task.run.overlaps(node) else set()


def with_slots(run: Run) -> list[str]:
    return run.nodes_where(lambda state: state.has_slot)


def _note_losses(task: Task) -> None:
    """A host that has left the play without a rescue would keep its slot for ever.

    The task's list of hosts is from when it began. So a hook that outlasts its deadline counts as lost too.
    """
    run, present = task.run, task.variables["ansible_play_hosts"]
    hooks.record_lost(run, present)
    for host, hook in run.hooks.read().running.items():
        if run.node(hook.subject).has_slot and time.time() > hook.deadline:
            with run.hooks.edit() as state:
                state.is_overdue = True
            hooks.fail_past_rescue(run, host, "has outlasted evenkeel_hook_timeout")


def _waits(name: str, problem: str) -> NotYet:
    return NotYet(Finding("node-must-wait", name, problem))


def _is_next(run: Run, name: str, under_way: list[str]) -> bool:
    passed = set(run.nodes_where(lambda state: state.has_left_queue or state.held_by == under_way))
    return next((each.node for each in run.entries if each.due and each.node not in passed), "") == name


def _take_slot(task: Task) -> bool:
    run, name = task.run, task.entry.node
    _note_losses(task)
    if run.starts_no_node:
        return False
    under_way = with_slots(run)
    if len(task.variables["ansible_play_batch"]) > 1 and not task.entry.unfinished:
        task.waiter.is_quiet = not _is_next(run, name, under_way)
        if task.waiter.is_quiet or len(under_way) >= run.plan.read().width:
            raise _waits(name, f"{listing(under_way)} must finish first.")
        if under_way:
            own, *others = (nodes.read(nodes.fetch(task.api, each)) for each in (name, *under_way))
            if conflicts := limit(task).conflicts(own, others):
                say(f"{name} waits: {conflicts[0].problem}")
                with run.edit_node(name) as state:
                    state.held_by = under_way
                raise NotYet(*conflicts)
    with run.edit_node(name) as state:
        state.has_left_queue = state.has_slot = True
    return True


def enter(task: Task) -> bool:
    """Return False if the run stops first. Each node that this waits for has its own deadlines."""

    def look() -> bool:
        with exclusive(task.run.folder / "queue"):
            return _take_slot(task)

    try:
        return task.waiter.until("waiting for a free slot", look, math.inf, period=PERIOD)
    finally:
        task.waiter.is_quiet = False
        task.start_clock()


def leave(task: Task, name: str) -> None:
    with exclusive(task.run.folder / "queue"):
        _note_losses(task)
        with task.run.edit_node(name) as state:
            state.has_slot = False


def wait_for_the_others(task: Task, name: str) -> None:
    """For a node that does not start. It ends the play, which would cut short the nodes under way."""

    def look() -> None:
        leave(task, name)
        if with_slots(task.run):
            raise _waits(name, "")

    task.waiter.is_quiet = True
    task.waiter.until("waiting for the others", look, math.inf, period=PERIOD)
