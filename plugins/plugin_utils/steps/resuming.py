"""Finishes the restart of a server that the API is waiting for. Its journal shows that it is the node that is out."""

from __future__ import annotations

from ...module_utils.rules.findings import Failure, refuse, waive
from ...module_utils.rules.inputs import reboot_modes
from ...module_utils.rules.plans import plans, reboots
from ...module_utils.rules.releases import known_problems
from ...module_utils.rules.releases.versions import Version
from ...module_utils.rules.reports import reports
from ..actions import Result
from ..task import Task
from ..waiting import say
from . import locking, report_files, staging, starts, swap


def _is_stranded(task: Task) -> bool:
    """A server that has come up meanwhile is restarted only under the lock, after the preflight and a drain."""
    return bool(plans.stranded([task.waiter.until("reading the host", task.remote.facts)]))


def resume(task: Task) -> Result:
    """The restart of a round of reboots stays one: no upgrade begins without its preflight and backup."""
    run, settings = task.upgrade, task.settings
    host = run.host(task.remote.name)
    task.waiter.subject = host.node
    if run.playbook == reports.REBOOT and not host.round:
        raise Failure(reboots.upgrade_unfinished(host.node))
    target = Version.parse(host.restart_target) if host.round else settings.target
    reboot = reboot_modes.NEVER if host.round and (host.rebooted or run.playbook != reports.REBOOT) else settings.reboot
    keep_pods = host.keeps_pods and settings.keep_pods
    refuse(host.obstacles(target, keep_pods=keep_pods, same=bool(host.round)))
    refuse([] if host.round else waive(known_problems.check(host, target), settings.waivers))
    locking.watch_host(task)
    if not _is_stranded(task):
        return {}
    say(f"{host.node}: no server serves the API, so its unfinished restart is finished first.")
    report_files.write_running(run)
    starts.require_startable(task, host, target, settings.waivers, reboot)
    if not (host.round or host.gives_up_for(target)):
        staging.stage_alone(task, host, target, settings.waivers, settings.artifacts, settings.artifacts_ca)
    timeout = settings.start_timeout
    if _is_stranded(task) and swap.order_restart(task, target, timeout, reboot, host.round, keep_pods=keep_pods):
        task.changed = True
        swap.await_restart(task, host, target, timeout, reboot_modes.ALWAYS if host.reboot_owed else reboot)
    return {"changed": task.changed}
