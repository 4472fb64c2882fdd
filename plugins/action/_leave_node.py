"""Says in what state a failure leaves a node."""

from __future__ import annotations

from collections.abc import Sequence

from ..module_utils.rules.plans import node_states
from ..plugin_utils.actions import Result, action
from ..plugin_utils.state.records import FailedStep
from ..plugin_utils.steps import cordon, node_queue
from ..plugin_utils.task import Task


def _describe(task: Task, name: str, own: Sequence[FailedStep]) -> None:
    run, state, entry = task.run, task.run.node(name), task.run.entry_of(task.remote.name)
    if state.reverted_to and state.is_claimed and own[-1].findings[0].id in node_states.BROKEN:
        cordon.close_broken_node(task, name, own[-1].findings[0].id)
    with run.edit_node(name) as edited:
        edited.left_as = node_states.describe(name, state, entry.before if entry else "")
    if entry:
        first = own[0].findings[0]
        task.post_event(name, "Failed", f"{own[0].headline} [{first.id}] {edited.left_as} {first.problem}", warns=True)


def leave(task: Task) -> Result:
    name = task.waiter.subject = task.run.host(task.remote.name).node
    own = [each for each in task.run.failures.read() if each.host == task.remote.name]
    try:
        if own and task.run.node(name).undo:
            _describe(task, name, own)
    finally:
        node_queue.leave(task, name)
    return {}


ActionModule = action(leave, "undo", is_timed=False)
