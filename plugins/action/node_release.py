"""Takes a node off the lock's list. It is in service again, or else out for repair."""

from __future__ import annotations

from functools import partial

from ..module_utils.cluster import nodes
from ..module_utils.cluster.api import now
from ..module_utils.host import operations
from ..module_utils.rules.hosts import restart_jobs
from ..module_utils.rules.inputs.gates import AFTER
from ..module_utils.rules.plans import locks
from ..module_utils.rules.plans import nodes as node_rules
from ..module_utils.rules.plans.taken_out import TakenOut
from ..plugin_utils.actions import Result, action
from ..plugin_utils.steps import claims, cordon, estimating, gates, locking, node_queue, rolling_reboot
from ..plugin_utils.task import Task


def _require_uncordoned(task: Task, name: str) -> None:
    node = task.waiter.until("reading the Node", lambda: nodes.read(nodes.fetch(task.api, name)))
    if node.cordon == node_rules.UPGRADE and not task.check_mode:
        raise task.bad_input(f"{name} is still cordoned.", "uncordon it with node_cordon first.")


def _user(task: Task) -> str:
    """In AWX every job runs as the same account."""
    return str(task.variables.get("awx_user_name") or task.run.id.rpartition("/")[0])


def _leave_out(task: Task, name: str, reason: str) -> None:
    if not task.run.node(name).is_cordoned:
        raise task.bad_input(f"{name} has not been cordoned.", "drain it with node_drain first.")
    if task.check_mode:
        return
    record = TakenOut(name, task.remote.name, _user(task), f"{now()[:19]}Z", reason)
    # A drain can take long enough for another node or member to fail.
    claims.claim(task)
    if task.entry.role == "server":
        claims.await_etcd(task)
    task.waiter.until("telling the host", partial(task.remote.call, operations.hand_over_leadership))
    task.waiter.until("recording the reason", partial(nodes.set_taken_out, task.api, name, record))
    task.waiter.until("releasing the node", partial(task.change_lock, lambda held: locks.give_back(held, name)))
    with task.run.edit_node(name) as state:
        state.is_claimed, state.is_released = False, True


def _return_to_service(task: Task, name: str) -> None:
    run, is_completed = task.run, task.options["completed"]
    _require_uncordoned(task, name)
    if is_completed or run.node(name).may_have_changed:
        gates.pass_gates(task, name, AFTER)
    if is_completed:
        rolling_reboot.mark_done(task, name)
    was_configured = run.kind.configures or run.host(task.remote.name).restart_job == restart_jobs.CONFIGURE
    if is_completed and was_configured and not task.check_mode:
        task.waiter.until("removing the old files", partial(task.remote.call, operations.accept_configuration))
    claims.give_back(task, task.settings.gate_timeout if is_completed else cordon.UNDO_SECONDS)


def release(task: Task) -> Result:
    run, name, reason = task.run, task.entry.node, task.options["reason"]
    task.keep_lock(check_now=False)
    if reason:
        _leave_out(task, name, reason)
    else:
        _return_to_service(task, name)
    if task.options["completed"]:
        with run.edit_node(name) as state:
            state.is_finished = True
        estimating.note_node(run, task.entry)
        event = ("TakenOut", f"It is out for repair: {reason}") if reason else ("Finished", "It is in service again.")
        task.post_event(name, *event)
        node_queue.leave(task, name)
    if not task.is_planned:
        locking.release(task)
        task.end_run()
    return {"changed": True}


ActionModule = action(release, "release")
