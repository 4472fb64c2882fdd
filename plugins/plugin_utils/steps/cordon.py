"""Sets and lifts a cordon, with what a drain has left behind."""

from __future__ import annotations

import contextlib
from functools import partial

from ...module_utils.cluster import nodes, released_pods, stopped_vms, workloads
from ...module_utils.host import operations
from ...module_utils.rules.findings import Trouble
from ...module_utils.rules.proofs import proofs
from ..task import Task

UNDO_SECONDS = 30


def owner(task: Task) -> str:
    """What a cordon is recorded as. That of a module which is used alone has no run."""
    return task.run.id if task.has_run else ""


def restore_pods(task: Task, name: str) -> None:
    """Undo the replacements that a drain started first. It may have been killed before it could."""

    def look() -> None:
        if workloads.is_recorded(task.api, name):
            released_pods.restore(task.api, name)

    if not task.check_mode:
        task.waiter.until("removing spare pods", look)


def set_cordon(task: Task, name: str, *, cordoned: bool) -> bool:
    if not cordoned:
        restore_pods(task, name)
    checked = partial(nodes.cordon, check=task.change_lock) if task.has_run else nodes.cordon
    change, doing = (checked, "cordoning") if cordoned else (nodes.uncordon, "uncordoning")
    changed = task.waiter.until(doing, lambda: change(task.api, name, owner(task), dry=task.check_mode))
    if task.has_run:
        with task.run.edit_node(name) as state:
            state.is_cordoned = cordoned
    return changed


def restore_vms(task: Task, name: str, timeout: float) -> list[str]:
    """Start the VMs that a drain of this node stopped. A run keeps their names on the Node until they are back."""
    started = []

    def look() -> None:
        for vm in stopped_vms.listed(task.api, name, owner(task)):
            if vm not in started and stopped_vms.restore(task.api, vm, dry=task.check_mode):
                started.append(vm)
        if not task.has_run and not task.check_mode:
            stopped_vms.forget(task.api, name, "")

    task.waiter.until("starting the stopped VMs", look, timeout)
    return started


def close_broken_node(task: Task, name: str, cause: str) -> None:
    """Keep new pods off a node that does not work. It may have been uncordoned before that showed."""
    with contextlib.suppress(Trouble):
        task.waiter.until("checking the lock", task.change_lock, UNDO_SECONDS)
        set_cordon(task, name, cordoned=True)
        if cause == proofs.NOT_WORKING:
            task.waiter.until("telling the host", partial(task.remote.call, operations.fail_proof), UNDO_SECONDS)
