"""The module node_cordon."""

from __future__ import annotations

from ...module_utils.cluster import nodes
from ...module_utils.rules.findings import warning
from ...module_utils.rules.nodes import FOREIGN
from ..actions import Result
from ..task import Task


def set_cordon(task: Task, name: str, *, cordoned: bool) -> bool:
    change = nodes.cordon if cordoned else nodes.uncordon
    doing = "cordoning" if cordoned else "uncordoning"
    return task.waiter.until(doing, lambda: change(task.api, name, task.owner_of(name), dry=task.check_mode))


def cordon(task: Task) -> Result:
    name = task.waiter.subject = task.options["name"]
    wanted = task.options["state"] == "cordoned"
    task.keep_lock(check_now=True)
    if set_cordon(task, name, cordoned=wanted):
        return {"changed": True, "cordoned": wanted, "foreign": False}
    owner = task.waiter.until("reading the Node", lambda: nodes.read(nodes.fetch(task.api, name)).cordon)
    if owner and not wanted:
        task.warn([warning("cordon-kept", name, f"{name} stays cordoned: that cordon is someone else's.")])
    return {"cordoned": bool(owner), "foreign": owner == FOREIGN}
