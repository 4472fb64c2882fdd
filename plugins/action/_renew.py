"""Rotates the certificates of a node that cannot be drained, as they have expired."""

from __future__ import annotations

from functools import partial

from ..module_utils.host import operations
from ..module_utils.host.restart import Request
from ..module_utils.rules.hosts import restart_jobs
from ..module_utils.rules.hosts.hosts import Host
from ..module_utils.rules.plans import rotations
from ..module_utils.rules.releases.versions import Version
from ..plugin_utils.actions import Result, action
from ..plugin_utils.steps import locking, report_files, restart, rolling_reboot, starts
from ..plugin_utils.task import Task
from ..plugin_utils.terminal import say


def _order(task: Task, host: Host, request: Request) -> None:
    if rotations.has_finished_since(host, task.waiter.until("reading the host", task.remote.facts)):
        say(f"{host.node}: the rotation that an earlier run began has finished, so it needs no other.")
        return
    say(f"{host.node}: its certificates are renewed without a drain, and its pods keep running.")
    rotation_id = rolling_reboot.new_id(task.run)
    send = partial(task.remote.call, operations.order_renewal, request=request, rotation_id=rotation_id)
    task.changed = bool(task.waiter.until("waiting until the host can restart", send, request.timeout))


def renew(task: Task) -> Result:
    """The servers are given this task twice: one at a time, and then all together to wait for them."""
    run, host, expired = task.run, task.run.host(task.remote.name), task.run.plan.read().expired
    task.waiter.subject, release, timeout = host.node, Version.parse(host.settled), task.settings.start_timeout
    # A loop goes on after an item has failed.
    if run.raised and host.is_server:
        return {}
    request = restart.request(task, release, timeout, job=restart_jobs.ROTATE)
    if not task.options["only_waits"]:
        if any(each.serves_api for each in run.hosts()):
            locking.detect_other_run(task)
        starts.require_startable(task, host, release, task.settings.waivers)
        if host.name == expired[0]:
            report_files.write_running(run)
        _order(task, host, request)
    waiting = expired[expired.index(host.name) + 1 :]
    if task.options["only_waits"] or not host.is_server or rotations.can_come_up(run.hosts(), waiting):
        restart.wait(task, host, release, timeout)
    return {"changed": task.changed}


ActionModule = action(renew, "renewal")
