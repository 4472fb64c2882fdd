"""The waits for Longhorn, Ceph and Postgres."""

from __future__ import annotations

from collections.abc import Callable, Collection
from functools import partial

from ...module_utils.cluster import attachments, longhorn, pods, workloads
from ...module_utils.rules.findings import Finding, hold, refuse
from ...module_utils.rules.storage import attachments as attachment_rules
from ...module_utils.rules.storage import evidence, storage_drains, storage_health
from ...module_utils.rules.storage.storage import Storage
from ..state.run import Run
from ..task import Task
from ..waiting import steadily
from . import node_queue, operators
from .operators import Watch


def detect(task: Task) -> list[Finding]:
    """Record in the run what there is to wait for, and what was unhealthy already. It may raise NotYet."""
    root, (baselines, findings) = longhorn.root(task.api), operators.detect(task)
    with task.run.plan.edit() as plan:
        plan.longhorn, plan.operators = root, baselines
    return findings


def is_present(run: Run) -> bool:
    plan = run.plan.read()
    return bool(plan.longhorn or plan.operators.ceph or plan.operators.postgres)


def longhorn_root(task: Task) -> str:
    """A claim has asked once, so a cluster without Longhorn pays nothing more."""
    if task.has_run:
        return task.run.plan.read().longhorn
    return task.waiter.until("looking for Longhorn", lambda: longhorn.root(task.api))


def _read(task: Task, base: str, around: str, *, with_ailing: bool) -> tuple[Storage, Storage]:
    """What was read, and the part that other nodes under way do not disturb."""
    if not base:
        return Storage(), Storage()
    node = task.waiter.subject
    beside = node_queue.companions(task, node)
    storage = longhorn.read(task.api, base, around, with_ailing=with_ailing)
    return storage, storage.apart_from(node, beside | node_queue.companions(task, node))


def _root_if_used(task: Task, timeout: float) -> str:
    base = longhorn_root(task)
    first = base and task.waiter.until(
        "listing volumes", lambda: next(task.api.items(f"{base}/volumes", limit="1"), None), timeout
    )
    return base if first else ""


def _look(task: Task, base: str, watch: Watch, waivers: Collection[str], returned: str | None) -> Storage:
    """`returned` is None before a node leaves. All share one deadline: Postgres may be waiting for its storage."""
    storage, own = _read(task, base, task.waiter.subject if task.has_run else "", with_ailing=True)
    found = storage_health.check(own, waivers, returned or "")
    refuse(each for each in found if each.id in storage_health.HOPELESS)
    # The progress line shows the first.
    found.sort(key=lambda each: "%" not in each.problem)
    verdict = watch.look(is_leaving=returned is None)
    hold(found + verdict.findings, {**storage_health.progress(own), **verdict.progress})
    return storage


def _await(task: Task, look: Callable[[], Storage], stable: float, stall: float, cap: float) -> Storage:
    return task.waiter.until("waiting for the volumes", steadily(look, stable, "volumes"), min(stall, cap), cap)


def _note_evidence(task: Task, node: str, moment: str, storage: Storage | None, watch: Watch) -> None:
    seen = {**({"Longhorn": evidence.of_longhorn(storage, node)} if storage else {}), **watch.evidence()}
    if task.has_run:
        task.run.storage.add(*({"node": node, "moment": moment, "storage": x, "state": seen[x]} for x in seen))


def await_spare(task: Task, node: str) -> None:
    """If another node fails meanwhile, this returns early: the caller starts no node in a run that has failed."""
    run, settings = task.run, task.settings
    stall, cap = settings.volume_stall_timeout, settings.volume_timeout
    base, watch = _root_if_used(task, stall), Watch(task, node, settings.waivers)
    if watch.is_needed:
        # The node that this waits for has its own deadlines.
        task.waiter.until("waiting for another node", lambda: None if run.failed else watch.reserve(), cap, cap)
        if run.failed:
            return
    elif not base:
        return
    storage = _await(task, partial(_look, task, base, watch, settings.waivers, None), 0, stall, cap)
    refuse(storage_drains.replicas(storage, node, settings.waivers, allow_downtime=settings.allow_downtime))
    watch.remember()
    _note_evidence(task, node, "before", storage if base else None, watch)


def await_healthy(task: Task, node: str, waivers: Collection[str], stable: float, stall: float, cap: float) -> Watch:
    """`node`, if any, has just come back."""
    base, watch = _root_if_used(task, stall), Watch(task, node, waivers)
    if base or watch.is_needed:
        look = partial(_look, task, base, watch, waivers, node)
        storage = _await(task, look, stable if base or not task.has_run else 0, stall, cap)
        _note_evidence(task, node, "after", storage if base else None, watch)
    return watch


def await_detach(task: Task, node: str, waivers: Collection[str], timeout: float) -> None:
    base = longhorn_root(task)

    def look() -> None:
        attached = attachments.on_nodes(task.api, [node])
        if attached:
            kept = attachment_rules.claims_of(pod for pod in pods.on_node(task.api, node) if not pod.terminating)
            idle = workloads.idle_attachments(task.api, node)
            due = (each for each in attached if each.detaching or not (each.claim in kept or each.name in idle))
            hold(attachment_rules.unreleased(each, waivers) for each in due)
        storage, own = _read(task, base, node, with_ailing=False)
        hold(storage_drains.engines(storage, node, waivers))
        # Its clients on every node stall until then. With no other node, it can serve only after the restart.
        if not storage_drains.is_alone(storage, node):
            hold(storage_health.unserved_shares(own, waivers))

    task.waiter.until("waiting for its volumes to detach", look, timeout)
