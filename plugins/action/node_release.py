"""Takes a node off the lock's list."""

from __future__ import annotations

from ..module_utils.cluster import nodes
from ..module_utils.rules.inputs.gates import AFTER
from ..module_utils.rules.plans import nodes as node_rules
from ..plugin_utils.actions import Result, action
from ..plugin_utils.steps import claims, cordon, gates, locking, node_queue, rolling_reboot
from ..plugin_utils.task import Task


def _require_uncordoned(task: Task, name: str) -> None:
    node = task.waiter.until("reading the Node", lambda: nodes.read(nodes.fetch(task.api, name)))
    if node.cordon == node_rules.UPGRADE and not task.check_mode:
        raise task.bad_input(f"{name} is still cordoned.", "uncordon it with node_cordon first.")


def release(task: Task) -> Result:
    run, name, is_completed = task.run, task.entry.node, task.options["completed"]
    task.keep_lock(check_now=False)
    _require_uncordoned(task, name)
    if is_completed or run.node(name).may_have_changed:
        gates.pass_gates(task, name, AFTER)
    if is_completed:
        rolling_reboot.mark_done(task, name)
    claims.give_back(task, task.settings.gate_timeout if is_completed else cordon.UNDO_SECONDS)
    if is_completed:
        with run.edit_node(name) as state:
            state.is_finished = True
        task.post_event(name, "Finished", "It is in service again.")
        node_queue.leave(task, name)
    if not task.is_planned:
        locking.release(task)
        task.end_run()
    return {"changed": True}


ActionModule = action(release, "release")
