"""The sliding window: agents queue for a slot, and each looks past what the others that are out have disturbed.

The queue keeps the plan's order, and spares the API. It decides nothing: the lock checks every claim again.
"""

from __future__ import annotations

import contextlib
import math
import time
from collections.abc import Sequence
from functools import partial

from ...module_utils.cluster import lock, longhorn, nodes
from ...module_utils.rules import turns
from ...module_utils.rules.drains.pods import listing
from ...module_utils.rules.findings import RERUN, Failure, Finding, NotYet, Trouble, warning
from ...module_utils.rules.plans import locks, overlaps, plans
from ...module_utils.rules.plans.nodes import Node
from ...module_utils.rules.plans.overlaps import Limit
from ...module_utils.rules.plans.plans import Entry
from ..actions import record_failure
from ..run import AT_WORK, STARTED, Run
from ..task import Task
from ..waiting import say
from . import hooks

QUEUE_PERIOD, NOTE_SECONDS = 0.1, 10
STILL_OUT = "counts as out, and the next run takes it first. No other node was started after that."


def arrange(task: Task, plan: Sequence[Entry], live: Sequence[Node]) -> list[Finding]:
    """Settle which turns overlap. Each keeps one of Ansible's forks busy."""
    wanted = overlaps.width(task.upgrade.settings.max_unavailable, sum(not node.is_server for node in live))
    forks = int(task.variables.get("ansible_forks", wanted))
    task.upgrade.save("width", min(wanted, forks))
    batches = plans.batches([entry for entry in plan if entry.due], task.upgrade.width)
    task.upgrade.save("overlapping", [entry.node for batch in batches if len(batch) > 1 for entry in batch])
    problem = f"With {forks} forks, Ansible can take only {forks} agents at once, not {wanted}. Raise --forks."
    found = [warning("too-few-forks", "forks", problem)] if forks < wanted else []
    return found + (hooks.against_overlaps(task.upgrade) if task.upgrade.load("overlapping") else [])


def limit(task: Task, entry: Entry) -> Limit:
    run = task.upgrade
    if not run.overlaps(entry):
        return Limit()
    base = run.load("longhorn") if entry.restarts else ""
    shared = longhorn.neighbours(task.api, base, entry.node) if base else {}
    return Limit(run.width, run.settings.topology_key, shared)


def companions(task: Task, node: str) -> set[str]:
    """The other nodes that are out. A run that takes one at a time asks nothing."""
    entry = task.run.entry_of(task.remote.name) if task.run else None
    return set(lock.read(task.api).out) - {node} if entry and task.upgrade.overlaps(entry) else set()


def _note_losses(task: Task) -> None:
    """A host that a hook's task cannot reach leaves the play without a rescue, and would keep its slot for ever."""
    run, present = task.upgrade, set(task.variables["ansible_play_hosts"])
    for entry in [run.entry_of_node(name) for name in run.marked(AT_WORK)]:
        hook = run.load(hooks.running(entry.host))
        if hook and (entry.host not in present or time.time() > hook["deadline"]):
            why = "has outlasted evenkeel_hook_timeout" if entry.host in present else "has lost its host"
            problem = f"evenkeel_hook_{hook['name']} {why}."
            trouble = Failure(Finding("hook-failed", entry.node, problem, f"mend the cause, then {RERUN}."))
            record_failure(task, trouble, (entry.host, entry.node, f"hook {hook['name']}"))
            run.save(f"state {entry.host}", f"{entry.node} {STILL_OUT}")
            run.save("given up", value=True)
            run.unmark(AT_WORK, entry.node)


def _waits(name: str, problem: str) -> NotYet:
    return NotYet(Finding("node-must-wait", name, problem))


def _is_next(run: Run, entry: Entry, at_work: list[str]) -> bool:
    """A node that cannot join those at work is passed, until they are others."""
    started = set(run.marked(STARTED))
    waiting = (each.node for each in run.plan if each.due and each.node not in started)
    return next((name for name in waiting if run.load(f"held {name}") != at_work), "") == entry.node


def _conflicts(task: Task, entry: Entry, at_work: list[str]) -> list[Finding]:
    own, *others = (nodes.read(nodes.fetch(task.api, name)) for name in (entry.node, *at_work))
    return limit(task, entry).conflicts(own, others)


def _take_slot(task: Task, entry: Entry) -> bool:
    run = task.upgrade
    _note_losses(task)
    if run.is_stopping:
        return False
    at_work = run.marked(AT_WORK)
    if not entry.unfinished:
        task.waiter.is_quiet = not _is_next(run, entry, at_work)
        if task.waiter.is_quiet or len(at_work) >= run.width:
            raise _waits(entry.node, f"{listing(at_work)} must finish first.")
        if at_work and (found := _conflicts(task, entry, at_work)):
            say(f"{entry.node} waits: {found[0].problem}")
            run.save(f"held {entry.node}", at_work)
            raise NotYet(*found)
    run.mark(STARTED, entry.node)
    run.mark(AT_WORK, entry.node)
    return True


def enter(task: Task, entry: Entry) -> bool:
    """Return False if the run stops first. Each turn that this waits for has its own deadlines."""

    def look() -> bool:
        with task.upgrade.alone():
            return _take_slot(task, entry)

    try:
        return task.waiter.until("waiting for its turn", look, math.inf, period=QUEUE_PERIOD)
    finally:
        task.waiter.is_quiet = False
        task.start_clock()


def leave(task: Task, name: str) -> None:
    with task.upgrade.alone():
        _note_losses(task)
        task.upgrade.unmark(AT_WORK, name)


def withdraw(task: Task) -> list[str]:
    """Take no turn, and return what to do instead. The end of the play would cut short the turns under way."""
    name = task.upgrade.host(task.remote.name).node

    def look() -> None:
        leave(task, name)
        if task.upgrade.marked(AT_WORK):
            raise _waits(name, "")

    task.waiter.is_quiet = True
    task.waiter.until("waiting for the others", look, math.inf, period=QUEUE_PERIOD)
    return turns.STAND_ASIDE if task.upgrade.load("given up") else turns.PAUSE


def bar_newcomers(task: Task, headline: str) -> None:
    note = partial(task.change_lock, lambda held: locks.fail(held, headline))
    with contextlib.suppress(Trouble):
        task.waiter.until("recording the failure", note, NOTE_SECONDS)
