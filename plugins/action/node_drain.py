"""Evicts a node's pods, so that its applications keep serving."""

from __future__ import annotations

import contextlib
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

from ..module_utils.cluster.drain import Drain, Forecast
from ..module_utils.cluster.empty_dirs import PATIENCE_SECONDS as MEASURING_SECONDS
from ..module_utils.cluster.empty_dirs import Measurer
from ..module_utils.host import operations
from ..module_utils.rules.drains.empty_dirs import Contents
from ..module_utils.rules.drains.pods import DrainOptions, Pod, Sorting, needing_care
from ..module_utils.rules.findings import NotYet, Trouble
from ..plugin_utils.actions import Result, action
from ..plugin_utils.ansible_internals import temporary_folder
from ..plugin_utils.state.files import exclusive
from ..plugin_utils.steps import claims, controller_manager, cordon, node_queue
from ..plugin_utils.steps.drain_deadlock import DeadlockBreaker, GiveWay
from ..plugin_utils.task import Task
from ..plugin_utils.waiting import API_PATIENCE, Timeout


class Timeouts(NamedTuple):
    drain: float
    migration: float


def _one_drain_at_a_time() -> contextlib.AbstractContextManager[None]:
    """Two drains that each saw the other's pod ready would evict both. This holds without a claim too."""
    return exclusive(temporary_folder() / "evenkeel-evictions")


def _contents_from_host(task: Task, _pods: Sequence[Pod]) -> Contents:
    return dict(task.remote.call(operations.empty_dirs)["contents"])


def _foresee(task: Task, work: Drain) -> Forecast:
    forecast = task.waiter.until("listing pods", work.foresee)
    _check_empty_dirs(task, work, forecast.sorting)
    return forecast


def _check_empty_dirs(task: Task, work: Drain, sorting: Sorting) -> None:
    task.waiter.until(
        "looking into emptyDirs", partial(work.check_empty_dirs, sorting), MEASURING_SECONDS + API_PATIENCE
    )


def _record(task: Task, work: Drain, sorting: Sorting) -> None:
    last_restart = task.run.host(task.remote.name).last_restart if task.has_run else None

    def look() -> None:
        with _one_drain_at_a_time():
            task.warn(work.record(sorting, last_restart))

    task.waiter.until("recording the workloads", look)


def _evict(task: Task, work: Drain, timeout: float, breaker: DeadlockBreaker | None) -> Sorting:
    def look() -> Sorting:
        try:
            with _one_drain_at_a_time():
                return work.look(timeout)
        except NotYet as trouble:
            if breaker and breaker.judge(trouble):
                work.restart_clock()
            raise

    sorting = task.waiter.until("listing pods", work.sort)
    # The wait for Jobs and VMs can be long.
    _check_empty_dirs(task, work, sorting)
    task.waiter.until("trying the evictions in a dry run", partial(work.dry_run, sorting))
    return task.waiter.until("draining", look, timeout)


def _empty(task: Task, work: Drain, forecast: Forecast, timeouts: Timeouts, breaker: DeadlockBreaker | None) -> Sorting:
    try:
        if needing_care(forecast.sorting.going, work.options):
            controller_manager.await_work(task, work.options.waivers, timeouts.drain)
        _record(task, work, task.waiter.until("waiting for Jobs to finish", work.look_at_jobs, timeouts.drain))
        if forecast.migrated_vms or forecast.stopped_vms:
            task.waiter.until("moving its VMs", lambda: work.vms.look(work.sort()), timeouts.migration)
        return _evict(task, work, timeouts.drain, breaker)
    except Trouble as trouble:
        work.vms.cancel()
        if isinstance(trouble, Timeout):
            with contextlib.suppress(Trouble):
                trouble.findings = work.explain(trouble.findings)
        with contextlib.suppress(Trouble):
            cordon.restore_pods(task, task.waiter.subject)
        raise
    finally:
        task.changed |= bool(work.removed or work.vms.migrated or work.vms.stopped)


def _empty_with_claim(task: Task, work: Drain, forecast: Forecast, timeouts: Timeouts) -> Sorting:
    name = task.waiter.subject
    with DeadlockBreaker(task, name) as breaker:
        while True:
            try:
                return _empty(task, work, forecast, timeouts, breaker)
            except GiveWay as way:
                task.keep_lock(check_now=True)
                cordon.set_cordon(task, name, cordoned=False)
                breaker.stand_back(way.to)
            claims.claim_again_before_cordon(task)
            cordon.set_cordon(task, name, cordoned=True)
            forecast = _foresee(task, work)


def _empty_alone(task: Task, work: Drain, forecast: Forecast, timeouts: Timeouts) -> Sorting:
    made_the_cordon = task.changed
    try:
        return _empty(task, work, forecast, timeouts, None)
    except Trouble as trouble:
        # A Job that outlasts the deadline leaves the node as it was found.
        if made_the_cordon and not work.removed and trouble.findings[0].id == "job-running":
            with contextlib.suppress(Trouble):
                task.changed = not cordon.set_cordon(task, task.waiter.subject, cordoned=False)
        raise


def _result(task: Task, work: Drain, forecast: Forecast, timeouts: Timeouts) -> Result:
    empty = _empty_with_claim if task.has_run else _empty_alone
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
    name, timeouts = task.node_name(), Timeouts(*task.read("timeout", "migration_timeout").values())
    options = DrainOptions(**task.read("leave_pods", "delete_pods", "waivers", "allow_downtime", "stop_vms"))
    task.keep_lock(check_now=True)
    # With a claim, the task is on the node's own host. Without one, it may have nothing but a kubeconfig.
    contents = partial(_contents_from_host, task) if task.has_run else Measurer(task.api, name).look
    work = Drain(task.api, name, options, cordon.owner(task), partial(node_queue.companions, task, name), contents)
    forecast = _foresee(task, work)
    task.warn(forecast.warnings)
    task.changed = cordon.set_cordon(task, name, cordoned=True)
    result = _prediction(forecast) if task.check_mode else _result(task, work, forecast, timeouts)
    return {"changed": task.changed or bool(result["evicted"] or result["deleted"]), **result}


ActionModule = action(drain, "drain")
