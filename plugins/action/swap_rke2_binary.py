"""Restarts one host cleanly on a release. The module is also called swap_binary."""

from __future__ import annotations

from ..module_utils.rules.findings import refuse
from ..module_utils.rules.hosts.hosts import Host
from ..module_utils.rules.releases.routes import Hop
from ..module_utils.rules.releases.versions import Version
from ..plugin_utils.actions import Result, action
from ..plugin_utils.steps import claims, restart, rolling_reboot, staging, starts
from ..plugin_utils.task import Task


def _restart_planned(task: Task, host: Host, target: Version, timeout: float) -> None:
    """The run has staged the release. If it does not start, the role's rescue reverts it."""
    chosen = task.settings
    # The user's hooks may have changed the host since the claim.
    if chosen.hook_before_drain or chosen.hook_after_drain or chosen.hook_patch:
        starts.require_startable(task, host, target, chosen.waivers, chosen.reboot)
    reboot_id, keep_pods = rolling_reboot.id_for(task), task.options["keep_pods"]
    if restart.order(task, host, target, timeout, chosen.reboot, reboot_id, keep_pods=keep_pods):
        task.changed = True
        restart.wait(task, host, target, timeout, chosen.reboot)


def _prepare(task: Task, host: Host, target: Version, waivers: list[str]) -> None:
    refuse(host.obstacles(target, keep_pods=task.options["keep_pods"]))
    starts.require_startable(task, host, target, waivers)
    if not host.gives_up_for(target):
        source = task.options["artifacts"] or "", task.options["artifacts_ca"] or ""
        staging.fetch_and_stage(task, host, Hop(target), waivers, *source)


def _restart_or_revert(task: Task, host: Host, target: Version, timeout: float) -> None:
    if not restart.order(task, host, target, timeout, keep_pods=task.options["keep_pods"]):
        return
    task.changed = True
    restart.wait_or_revert(task, host, target, timeout)


def swap(task: Task) -> Result:
    version, timeout, waivers = task.read("version", "timeout", "waivers").values()
    target, host = Version.parse(version), task.run.host(task.remote.name) if task.is_planned else task.remote.facts()
    task.waiter.subject = host.node
    result = {"node": host.node, "role": host.role, "previous": host.running or host.on_disk, "version": str(target)}
    task.keep_lock(check_now=False)
    if not task.is_planned and host.shortfalls(target):
        _prepare(task, host, target, waivers)
    if task.check_mode:
        return {"changed": bool(host.shortfalls(target)), **result}
    if task.has_run:
        claims.claim(task)
    (_restart_planned if task.is_planned else _restart_or_revert)(task, host, target, timeout)
    return {"changed": task.changed, **result}


ActionModule = action(swap, "restart")
