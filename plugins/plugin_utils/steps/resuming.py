"""Finishes the restart of a server that the API is waiting for. Its journal shows that it is the node that is out."""

from __future__ import annotations

from ...module_utils.rules import known, plans
from ...module_utils.rules.findings import refuse, waive
from ..actions import Result
from ..task import Task
from ..waiting import say
from . import locking, report_files, swap


def _is_stranded(task: Task) -> bool:
    """A server that has come up meanwhile is restarted only under the lock, after the preflight and a drain."""
    return bool(plans.stranded([task.waiter.until("reading the host", task.remote.facts)]))


def resume(task: Task) -> Result:
    run, settings = task.upgrade, task.settings
    host, target = run.host(task.remote.name), settings.target
    task.waiter.subject = host.node
    keep_pods = host.keeps_pods and settings.keep_pods
    refuse(host.obstacles(target, keep_pods=keep_pods) + waive(known.check(host, target), settings.waivers))
    locking.watch_host(task)
    if not _is_stranded(task):
        return {}
    say(f"{host.node}: no server serves the API, so its unfinished restart is finished first.")
    report_files.write_running(run)
    swap.stage_alone(task, host, target, settings.waivers, settings.artifacts, settings.artifacts_ca)
    if _is_stranded(task) and swap.order_restart(task, target, settings.start_timeout, keep_pods=keep_pods):
        task.changed = True
        swap.await_restart(task, host, target, settings.start_timeout)
    return {"changed": task.changed}
