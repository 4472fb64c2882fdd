"""The module node_cordon."""

from __future__ import annotations

from functools import partial

from ...module_utils.cluster import nodes, released_pods, stopped_vms, workloads
from ...module_utils.rules.findings import warning
from ...module_utils.rules.inputs.settings import Settings
from ...module_utils.rules.plans.nodes import FOREIGN
from ..actions import Result
from ..run import AWAY
from ..task import Task
from . import node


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
    checked = partial(nodes.cordon, check=task.change_lock) if task.owner_of(name) else nodes.cordon
    change = checked if cordoned else nodes.uncordon
    doing = "cordoning" if cordoned else "uncordoning"
    changed = task.waiter.until(doing, lambda: change(task.api, name, task.owner_of(name), dry=task.check_mode))
    if task.owner_of(name):
        task.upgrade.mark(AWAY, name, value=cordoned)
    return changed


def restore_vms(task: Task, name: str, timeout: float) -> list[str]:
    """Start the VMs that a drain of this node stopped. A run keeps their names on the Node until they are back."""
    run, started = task.owner_of(name), []

    def look() -> None:
        for vm in stopped_vms.listed(task.api, name, run):
            if vm not in started and stopped_vms.restore(task.api, vm, dry=task.check_mode):
                started.append(vm)
        if not run and not task.check_mode:
            stopped_vms.forget(task.api, name, run)

    task.waiter.until("starting the stopped VMs", look, timeout)
    return started


def cordon(task: Task) -> Result:
    name = task.waiter.subject = task.options["name"]
    wanted = task.options["state"] == "cordoned"
    task.keep_lock(check_now=not wanted)
    if wanted and task.owner_of(name):
        node.look_again(task)
    task.changed = set_cordon(task, name, cordoned=wanted)
    started = [] if wanted else restore_vms(task, name, (task.settings if task.run else Settings()).workload_timeout)
    if task.changed:
        return {"changed": True, "cordoned": wanted, "foreign": False, "started_vms": started}
    owner = task.waiter.until("reading the Node", lambda: nodes.read(nodes.fetch(task.api, name)).cordon)
    if owner and not wanted:
        task.warn([warning("cordon-kept", name, f"{name} stays cordoned: that cordon is someone else's.")])
    return {"changed": bool(started), "cordoned": bool(owner), "foreign": owner == FOREIGN, "started_vms": started}
