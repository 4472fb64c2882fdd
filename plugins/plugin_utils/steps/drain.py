"""The module node_drain."""

from __future__ import annotations

import contextlib
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

from ...module_utils.cluster.drain import Drain, Forecast
from ...module_utils.cluster.empty_dirs import PATIENCE_SECONDS, Measurer
from ...module_utils.rules.drains.empty_dirs import Contents
from ...module_utils.rules.drains.pods import DrainOptions, Pod, Sorting
from ...module_utils.rules.findings import NotYet, Trouble
from ..actions import Result
from ..run import one_drain_at_a_time
from ..task import Task
from ..waiting import API_PATIENCE, Timeout
from . import node, overlap
from .cordon import restore_pods, set_cordon
from .standoff import GiveWay, Standoff


class Timeouts(NamedTuple):
    drain: float
    migration: float


def _contents_from_host(task: Task, _pods: Sequence[Pod]) -> Contents:
    return dict(task.remote.call("empty_dirs")["contents"])


def _foresee(task: Task, work: Drain) -> Forecast:
    forecast = task.waiter.until("listing pods", work.foresee)
    _check_empty_dirs(task, work, forecast.sorting)
    return forecast


def _check_empty_dirs(task: Task, work: Drain, sorting: Sorting) -> None:
    task.waiter.until(
        "looking into emptyDirs", partial(work.check_empty_dirs, sorting), PATIENCE_SECONDS + API_PATIENCE
    )


def _record(task: Task, work: Drain, sorting: Sorting) -> None:
    name = task.waiter.subject
    last_restart = task.upgrade.host(task.remote.name).last_restart if task.owner_of(name) else None

    def look() -> None:
        with one_drain_at_a_time():
            task.warn(work.record(sorting, last_restart))

    task.waiter.until("recording the workloads", look)


def _evict(task: Task, work: Drain, timeout: float, standoff: Standoff | None) -> Sorting:
    def look() -> Sorting:
        try:
            with one_drain_at_a_time():
                return work.look(timeout)
        except NotYet as trouble:
            if standoff and standoff.judge(trouble):
                work.restart_clock()
            raise

    sorting = task.waiter.until("listing pods", work.sort)
    # The wait for Jobs and VMs can be long.
    _check_empty_dirs(task, work, sorting)
    task.waiter.until("trying the evictions in a dry run", partial(work.dry_run, sorting))
    return task.waiter.until("draining", look, timeout)


def _empty(task: Task, work: Drain, forecast: Forecast, timeouts: Timeouts, standoff: Standoff | None) -> Sorting:
    try:
        _record(task, work, task.waiter.until("waiting for Jobs to finish", work.look_at_jobs, timeouts.drain))
        if forecast.migrated_vms or forecast.stopped_vms:
            task.waiter.until("moving its VMs", lambda: work.vms.look(work.sort()), timeouts.migration)
        return _evict(task, work, timeouts.drain, standoff)
    except Trouble as trouble:
        work.vms.cancel()
        if isinstance(trouble, Timeout):
            with contextlib.suppress(Trouble):
                trouble.findings = work.explain(trouble.findings)
        with contextlib.suppress(Trouble):
            restore_pods(task, task.waiter.subject)
        raise
    finally:
        task.changed |= bool(work.removed or work.vms.migrated or work.vms.stopped)


def _empty_in_a_run(task: Task, work: Drain, forecast: Forecast, timeouts: Timeouts) -> Sorting:
    name = task.waiter.subject
    with Standoff(task, name) as standoff:
        while True:
            try:
                return _empty(task, work, forecast, timeouts, standoff)
            except GiveWay as way:
                task.keep_lock(check_now=True)
                set_cordon(task, name, cordoned=False)
                standoff.stand_back(way.to)
            node.look_again(task)
            set_cordon(task, name, cordoned=True)
            forecast = _foresee(task, work)


def _empty_alone(task: Task, work: Drain, forecast: Forecast, timeouts: Timeouts) -> Sorting:
    made_the_cordon = task.changed
    try:
        return _empty(task, work, forecast, timeouts, None)
    except Trouble as trouble:
        # A Job that outlasts the deadline leaves the node as it was found.
        if made_the_cordon and not work.removed and trouble.findings[0].id == "job-running":
            with contextlib.suppress(Trouble):
                task.changed = not set_cordon(task, task.waiter.subject, cordoned=False)
        raise


def _result(task: Task, work: Drain, forecast: Forecast, timeouts: Timeouts) -> Result:
    empty = _empty_in_a_run if task.owner_of(task.waiter.subject) else _empty_alone
    try:
        sorting = empty(task, work, forecast, timeouts)
    finally:
        task.warn(work.job_warnings())
    return {
        "evicted": sorted(pod for pod, fate in work.removed.items() if fate == "evicted"),
        "deleted": sorted(pod for pod, fate in work.removed.items() if fate == "deleted"),
        "left": sorted(map(str, sorting.leave)),
        "migrated_vms": sorted(work.vms.migrated),
        "stopped_vms": sorted(work.vms.stopped),
        "evicted_jobs": sorted(key.label for key in work.evicted_jobs),
    }


def _prediction(forecast: Forecast) -> Result:
    return {
        "evicted": sorted(map(str, forecast.sorting.evict)),
        "deleted": sorted(map(str, forecast.sorting.delete)),
        "left": sorted(map(str, forecast.sorting.leave)),
        "migrated_vms": forecast.migrated_vms,
        "stopped_vms": forecast.stopped_vms,
        "evicted_jobs": [],
    }


def drain(task: Task) -> Result:
    name = task.waiter.subject = task.options["name"]
    timeouts = Timeouts(*task.read("timeout", "migration_timeout").values())
    options = DrainOptions(**task.read("leave_pods", "delete_pods", "waivers", "allow_downtime", "stop_vms"))
    task.keep_lock(check_now=True)
    run = task.owner_of(name)
    # A run is on the node's own host. Alone, the module may have nothing but a kubeconfig.
    contents = partial(_contents_from_host, task) if run else Measurer(task.api, name).look
    work = Drain(task.api, name, options, run, partial(overlap.companions, task, name), contents)
    forecast = _foresee(task, work)
    task.warn(forecast.warnings)
    task.changed = set_cordon(task, name, cordoned=True)
    result = _prediction(forecast) if task.check_mode else _result(task, work, forecast, timeouts)
    return {"changed": task.changed or bool(result["evicted"] or result["deleted"]), **result}
