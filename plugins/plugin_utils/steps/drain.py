"""The module node_drain."""

from __future__ import annotations

import contextlib
from functools import partial

from ...module_utils.cluster import workloads
from ...module_utils.cluster.drain import Drain
from ...module_utils.rules.findings import Trouble
from ...module_utils.rules.pods import Wishes
from ..actions import Result
from ..task import Task
from ..waiting import Timeout
from .cordon import set_cordon


def drain(task: Task) -> Result:
    name = task.waiter.subject = task.options["name"]
    values = task.read("timeout", "leave_pods", "delete_pods", "waivers", "allow_downtime")
    timeout = values.pop("timeout")
    task.keep_lock(check_now=True)
    work = Drain(task.api, name, Wishes(**values), timeout)
    sorting = task.waiter.until("listing pods", work.sort)
    task.changed = set_cordon(task, name, cordoned=True)
    if task.check_mode:
        work.removed = {
            **dict.fromkeys(map(str, sorting.evict), "evicted"),
            **dict.fromkeys(map(str, sorting.delete), "deleted"),
        }
    else:
        if task.owner_of(name):
            record = partial(
                workloads.record, task.api, name, sorting, task.upgrade.host(task.remote.name).last_restart
            )
            task.warn(task.waiter.until("recording the workloads", record))
        try:
            sorting = task.waiter.until("draining", work.look, timeout)
        except Timeout as late:
            with contextlib.suppress(Trouble):
                late.findings = work.explain(late.findings)
            raise
        finally:
            task.changed |= bool(work.removed)
    by_fate = {
        fate: sorted(pod for pod in work.removed if work.removed[pod] == fate) for fate in ("evicted", "deleted")
    }
    return {"changed": task.changed or bool(work.removed), **by_fate, "left": sorted(map(str, sorting.leave))}
