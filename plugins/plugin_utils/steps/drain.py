"""The module node_drain."""

from __future__ import annotations

import contextlib
from functools import partial

from ...module_utils.cluster import workloads
from ...module_utils.cluster.drain import Drain
from ...module_utils.rules.findings import NotYet, Trouble
from ...module_utils.rules.pods import Sorting, Wishes
from ..actions import Result
from ..task import Task
from ..waiting import Timeout
from . import node, overlap
from .cordon import set_cordon
from .standoff import GiveWay, Standoff


def _empty(
    task: Task, work: Drain, timeout: float, migration_timeout: float, standoff: Standoff | None, *, has_vms: bool
) -> Sorting:
    def look() -> Sorting:
        try:
            return work.look(timeout)
        except NotYet as trouble:
            if standoff and standoff.judge(trouble):
                work.restart_clock()
            raise

    try:
        if has_vms:
            task.waiter.until("moving its VMs", lambda: work.vms.look(work.sort()), migration_timeout)
        return task.waiter.until("draining", look, timeout)
    except Trouble as trouble:
        work.vms.cancel()
        if isinstance(trouble, Timeout):
            with contextlib.suppress(Trouble):
                trouble.findings = work.explain(trouble.findings)
        raise
    finally:
        task.changed |= bool(work.removed or work.vms.migrated or work.vms.stopped)


def _empty_in_turn(
    task: Task, work: Drain, sorting: Sorting, timeouts: tuple[float, float], *, has_vms: bool
) -> Sorting:
    name, last_restart = task.waiter.subject, task.upgrade.host(task.remote.name).last_restart
    beside = partial(overlap.companions, task, name)
    with Standoff(task, name) as standoff:
        while True:
            record = partial(workloads.record, task.api, name, sorting, last_restart, beside)
            task.warn(task.waiter.until("recording the workloads", record))
            try:
                return _empty(task, work, *timeouts, standoff, has_vms=has_vms)
            except GiveWay as way:
                task.keep_lock(check_now=True)
                set_cordon(task, name, cordoned=False)
                standoff.stand_back(way.to)
            node.look_again(task)
            set_cordon(task, name, cordoned=True)
            work.start_afresh()
            sorting, migrated, stopped = task.waiter.until("listing pods", work.foresee)
            has_vms = bool(migrated or stopped)


def drain(task: Task) -> Result:
    name = task.waiter.subject = task.options["name"]
    values = task.read(
        "timeout", "migration_timeout", "leave_pods", "delete_pods", "waivers", "allow_downtime", "stop_vms"
    )
    timeouts = values.pop("timeout"), values.pop("migration_timeout")
    task.keep_lock(check_now=True)
    work = Drain(task.api, name, Wishes(**values), task.owner_of(name))
    sorting, migrated, stopped = task.waiter.until("listing pods", work.foresee)
    task.changed = set_cordon(task, name, cordoned=True)
    if task.check_mode:
        evicted, deleted = sorted(map(str, sorting.evict)), sorted(map(str, sorting.delete))
    else:
        has_vms = bool(migrated or stopped)
        if task.owner_of(name):
            sorting = _empty_in_turn(task, work, sorting, timeouts, has_vms=has_vms)
        else:
            sorting = _empty(task, work, *timeouts, None, has_vms=has_vms)
        evicted, deleted = (
            sorted(pod for pod in work.removed if work.removed[pod] == fate) for fate in ("evicted", "deleted")
        )
        migrated, stopped = sorted(work.vms.migrated), sorted(work.vms.stopped)
    return {
        "changed": task.changed or bool(evicted or deleted),
        "evicted": evicted,
        "deleted": deleted,
        "left": sorted(map(str, sorting.leave)),
        "migrated_vms": migrated,
        "stopped_vms": stopped,
    }
