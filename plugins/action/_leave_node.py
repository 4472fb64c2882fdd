"""Says in what state a failure leaves a node."""

from __future__ import annotations

from ..module_utils.rules.plans import node_states
from ..plugin_utils.actions import Result, action
from ..plugin_utils.steps import cordon, node_queue
from ..plugin_utils.task import Task


def leave(task: Task) -> Result:
    run, name, entry = task.run, task.run.host(task.remote.name).node, task.run.entry_of(task.remote.name)
    task.waiter.subject, state = name, run.node(name)
    own = [each for each in run.failures.read() if each.host == task.remote.name]
    if state.reverted_to and state.is_claimed and own[-1].findings[0].id in node_states.BROKEN:
        cordon.close_broken_node(task, name, own[-1].findings[0].id)
    if state.undo:
        with run.edit_node(name) as edited:
            edited.left_as = node_states.describe(name, state, entry.before if entry else "")
        if entry and own:
            first = own[0].findings[0]
            task.post_event(
                name, "Failed", f"{own[0].headline} [{first.id}] {edited.left_as} {first.problem}", warns=True
            )
    node_queue.leave(task, name)
    return {}


ActionModule = action(leave, "undo", is_timed=False)
