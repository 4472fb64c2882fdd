"""The waits for storage, in a run and as the module wait_volumes_healthy."""

from __future__ import annotations

from collections.abc import Collection
from functools import partial

from ...module_utils.cluster import attachments, longhorn, nodes, pods, workloads
from ...module_utils.rules import attachments as attachment_rules
from ...module_utils.rules import storage_drains, storage_health
from ...module_utils.rules.findings import Failure, Finding, hold, refuse
from ...module_utils.rules.storage import Storage
from ..actions import Result
from ..task import Task
from ..waiting import steadily
from . import overlap

# Longhorn fails a silent replica after 8 s, and reads its engine every 5 s.
STABLE_SECONDS = 15


def _root(task: Task) -> str:
    """A run has asked once, so a cluster without Longhorn pays nothing more."""
    return (
        str(task.run.load("longhorn"))
        if task.run
        else task.waiter.until("looking for Longhorn", lambda: longhorn.root(task.api))
    )


def _read(task: Task, base: str, around: str = "") -> tuple[Storage, Storage]:
    """All of it, and the part that other nodes which are out do not disturb."""
    if not base:
        return Storage(), Storage()
    node = task.waiter.subject
    beside, storage = overlap.companions(task, node), longhorn.read(task.api, base, around)
    return storage, storage.apart_from(node, beside | overlap.companions(task, node))


def _await_health(
    task: Task, waivers: Collection[str], returned: str, *, stall: float, cap: float, stable: float
) -> Storage:
    base = _root(task)

    def look() -> Storage:
        storage, own = _read(task, base)
        found = storage_health.check(own, waivers, returned)
        refuse(each for each in found if each.id in storage_health.HOPELESS)
        # The progress line shows the first.
        hold(sorted(found, key=lambda each: "rebuilding" not in each.problem), storage_health.progress(own))
        return storage

    if not base or not task.waiter.until(
        "listing volumes", lambda: next(task.api.items(f"{base}/volumes", limit="1"), None), stall
    ):
        return Storage()
    return task.waiter.until("waiting for the volumes", steadily(look, stable, "volumes"), min(stall, cap), cap)


def _in_a_run(task: Task, returned: str, stable: float) -> Storage:
    settings = task.settings
    limits = {"stall": settings.volume_stall_timeout, "cap": settings.volume_timeout, "stable": stable}
    return _await_health(task, settings.waivers, returned, **limits)


def await_spare(task: Task, node: str) -> None:
    storage = _in_a_run(task, "", 0)
    refuse(storage_drains.replicas(storage, node, task.settings.waivers, allow_downtime=task.settings.allow_downtime))


def await_recovery(task: Task, node: str) -> None:
    _in_a_run(task, node, STABLE_SECONDS)


def await_detach(task: Task, node: str, waivers: Collection[str], timeout: float) -> None:
    base = _root(task)

    def look() -> None:
        attached = attachments.on_nodes(task.api, [node])
        if attached:
            kept = attachment_rules.claims_of(pod for pod in pods.on_node(task.api, node) if not pod.terminating)
            idle = workloads.idle_attachments(task.api, node)
            due = (each for each in attached if each.detaching or not (each.claim in kept or each.name in idle))
            hold(attachment_rules.unreleased(each, waivers) for each in due)
        storage, own = _read(task, base, node)
        hold(storage_drains.engines(storage, node, waivers))
        # Its clients on every node stall until then. With no other node, it can serve only after the restart.
        if not storage_drains.is_alone(storage, node):
            hold(storage_health.unserved_shares(own, waivers))

    task.waiter.until("waiting for its volumes to detach", look, timeout)


def wait(task: Task) -> Result:
    node = task.options["node"] or ""
    task.waiter.subject = node or "cluster"
    values = task.read("timeout", "stall_timeout", "stable_for", "waivers")
    stall, cap = values["stall_timeout"], values["timeout"]
    if node:
        task.waiter.until("reading the Node", partial(nodes.fetch, task.api, node))
    if task.options["state"] == "healthy":
        _await_health(task, values["waivers"], node, stall=stall, cap=cap, stable=values["stable_for"])
    elif node:
        await_detach(task, node, values["waivers"], min(stall, cap))
    else:
        raise Failure(Finding("bad-input", "node", "wait_volumes_healthy: state detached needs the option node."))
    return {"longhorn": bool(_root(task))}
