"""The module node_drain."""

from __future__ import annotations

import contextlib
from functools import partial

from ...module_utils.cluster import workloads
from ...module_utils.cluster.drain import Drain
from ...module_utils.rules.findings import Trouble
from ...module_utils.rules.pods import Sorting, Wishes
from ..actions import Result
from ..task import Task
from ..waiting import Timeout
from .cordon import set_cordon


def _empty(task: Task, work: Drain, timeout: float, migration_timeout: float, *, has_vms: bool) -> Sorting:
    try:
        if has_vms:
            task.waiter.until("moving its VMs", lambda: work.vms.look(work.sort()), migration_timeout)
        return task.waiter.until("draining", partial(work.look, timeout), timeout)
    except Trouble as trouble:
        work.vms.cancel()
        if isinstance(trouble, Timeout):
            with contextlib.suppress(Trouble):
                trouble.findings = work.explain(trouble.findings)
        raise
    finally:
        task.changed |= bool(work.removed or work.vms.migrated or work.vms.stopped)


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
        if task.owner_of(name):
            last_restart = task.upgrade.host(task.remote.name).last_restart
            task.warn(
                task.waiter.until(
                    "recording the workloads", partial(workloads.record, task.api, name, sorting, last_restart)
                )
            )
        sorting = _empty(task, work, *timeouts, has_vms=bool(migrated or stopped))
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
