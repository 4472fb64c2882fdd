"""Restarts one host cleanly on the release that it runs, perhaps with new files or new certificates."""

from __future__ import annotations

import uuid
from functools import partial

from ..module_utils.host import operations
from ..module_utils.rules.findings import refuse, waive
from ..module_utils.rules.hosts import restart_jobs
from ..module_utils.rules.hosts.hosts import Host
from ..module_utils.rules.plans import rotations
from ..module_utils.rules.releases.versions import Version
from ..plugin_utils.actions import Result, action
from ..plugin_utils.steps import claims, configuring, restart, rolling_reboot, starts
from ..plugin_utils.task import Task


def _configure(task: Task, host: Host, release: Version, timeout: float, waivers: list[str]) -> Result:
    change = configuring.read(task, host, task.options["config_dir"] or "")
    shown = {"diff": change.diff} if task.context.shows_diff and not task.is_planned else {}
    if not (task.is_planned or change.difference.needs_restart or host.restart_unfinished):
        return shown
    refuse(waive(configuring.judge(task, change), waivers))
    task.changed = task.check_mode
    if task.check_mode:
        return shown
    if task.has_run:
        claims.claim(task)
    restart.order_configuration(task, host, release, timeout, change.files, keep_pods=task.options["keep_pods"])
    task.changed = True
    if task.is_planned:
        restart.wait(task, host, release, timeout)
    else:
        restart.wait_or_revert(task, host, release, timeout)
        task.remote.call(operations.accept_configuration)
    return shown


def _restart(task: Task, host: Host, release: Version, timeout: float, waivers: list[str]) -> Result:
    starts.require_startable(task, host, release, waivers)
    task.changed = task.check_mode
    if task.check_mode:
        return {}
    if task.has_run:
        claims.claim(task)
    job = restart_jobs.ROTATE if task.options["rotate_certificates"] else restart_jobs.REBOOT
    request = restart.request(task, release, timeout, keep_pods=task.options["keep_pods"], job=job)
    round_id = (rolling_reboot.id_for(task) if task.is_planned else "") or uuid.uuid4().hex
    restart.send(
        task, host, partial(task.remote.call, operations.order_restart, request=request, reboot_id=round_id), timeout
    )
    task.changed = True
    if job == restart_jobs.ROTATE and host.is_server:
        task.warn([rotations.outdated_kubeconfigs(host)])
    restart.wait(task, host, release, timeout)
    return {}


def perform(task: Task) -> Result:
    timeout, waivers = task.read("timeout", "waivers").values()
    if task.options["config_dir"] and task.options["rotate_certificates"]:
        raise task.bad_input("config_dir and rotate_certificates cannot be combined.", "make two restarts.")
    host = task.run.host(task.remote.name) if task.is_planned else task.remote.facts()
    task.waiter.subject = host.node
    refuse([host.changes_release(host.settled)])
    task.keep_lock(check_now=False)
    # A node that an earlier run left unfinished may have lost its folder since.
    configures = task.options["config_dir"] or (task.is_planned and task.run.kind.configures)
    result = (_configure if configures else _restart)(task, host, Version.parse(host.settled), timeout, waivers)
    return {"changed": task.changed, "node": host.node, **result}


ActionModule = action(perform, "restart")
