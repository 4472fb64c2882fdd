"""Waits until Longhorn, Ceph and Postgres are healthy, or a node's volumes are detached."""

from __future__ import annotations

from functools import partial

from ..module_utils.cluster import nodes
from ..plugin_utils.actions import Result, action
from ..plugin_utils.steps import volumes
from ..plugin_utils.task import Task


def _note_drained(task: Task, name: str) -> None:
    with task.run.edit_node(name) as state:
        was_drained, state.is_drained = state.is_drained, True
    if not was_drained:
        task.post_event(name, "Drained", "Its pods have left, and their volumes are detached.")


def wait(task: Task) -> Result:
    is_detach, task.waiter.subject = task.options["state"] == "detached", "cluster"
    node = task.node_name("node") if is_detach or task.has_run or task.options["node"] else ""
    cap, stall, stable, waivers = task.read("timeout", "stall_timeout", "stable_for", "waivers").values()
    task.keep_lock(check_now=False)
    if node:
        task.waiter.until("reading the Node", partial(nodes.fetch, task.api, node))
    if not is_detach:
        watch = volumes.await_healthy(task, node, waivers, stable, stall, cap)
        return {"longhorn": bool(volumes.longhorn_root(task)), "ceph": watch.has_ceph, "postgres": watch.has_postgres}
    task.step = "detach"
    volumes.await_detach(task, node, waivers, min(stall, cap))
    if task.has_run:
        _note_drained(task, node)
    return {"longhorn": bool(volumes.longhorn_root(task))}


ActionModule = action(wait, "volumes")
