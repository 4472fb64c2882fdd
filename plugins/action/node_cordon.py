"""Cordons a node, or lifts a cordon that this collection made."""

from __future__ import annotations

from ..module_utils.cluster import nodes
from ..module_utils.rules.findings import warning
from ..module_utils.rules.inputs.settings import Settings
from ..module_utils.rules.plans import nodes as node_rules
from ..plugin_utils.actions import Result, action
from ..plugin_utils.steps import claims, cordon
from ..plugin_utils.task import Task


def _uncordon(task: Task, name: str) -> list[str]:
    """Return the VMs that were started again."""
    task.step = "uncordon"
    task.keep_lock(check_now=True)
    if task.has_run:
        with task.run.edit_node(name) as state:
            state.was_opened = True
    task.changed = cordon.set_cordon(task, name, cordoned=False)
    started = cordon.restore_vms(task, name, (task.settings if task.has_run else Settings()).workload_timeout)
    if task.has_run:
        with task.run.edit_node(name) as state:
            state.lost_our_cordon, state.started_vms = task.changed, started
    return started


def _cordon(task: Task, name: str) -> None:
    task.keep_lock(check_now=False)
    if task.has_run:
        claims.claim_again_before_cordon(task)
    task.changed = cordon.set_cordon(task, name, cordoned=True)


def set_state(task: Task) -> Result:
    name, wanted, started = task.node_name(), task.options["state"] == "cordoned", []
    if wanted:
        _cordon(task, name)
    else:
        started = _uncordon(task, name)
    if task.changed:
        return {"changed": True, "cordoned": wanted, "foreign": False, "started_vms": started}
    owner = task.waiter.until("reading the Node", lambda: nodes.read(nodes.fetch(task.api, name)).cordon)
    if owner and not wanted:
        task.warn([warning("cordon-kept", name, f"{name} stays cordoned: that cordon is someone else's.")])
    is_foreign = owner == node_rules.FOREIGN
    return {"changed": bool(started), "cordoned": bool(owner), "foreign": is_foreign, "started_vms": started}


ActionModule = action(set_state, "cordon")
