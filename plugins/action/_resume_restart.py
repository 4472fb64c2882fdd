"""Finishes the restart of a server without which there is no API."""

from __future__ import annotations

from ..module_utils.rules.findings import Failure, refuse, waive
from ..module_utils.rules.hosts.hosts import Host
from ..module_utils.rules.inputs import reboot_modes
from ..module_utils.rules.plans import plans, reboots
from ..module_utils.rules.releases import known_problems
from ..module_utils.rules.releases.versions import Version
from ..plugin_utils.actions import Result, action
from ..plugin_utils.steps import configuring, locking, release_files, report_files, restart, staging, starts, variables
from ..plugin_utils.task import Task
from ..plugin_utils.terminal import say


def _is_stranded(task: Task) -> bool:
    """A server that has come up meanwhile is restarted only under the lock, after the preflight and a drain."""
    return bool(plans.stranded([task.waiter.until("reading the host", task.remote.facts)]))


def _done(task: Task, host: Host, *, changed: bool) -> Result:
    """The preflight judges the node afresh."""
    with task.run.nodes.edit() as states:
        states.pop(host.node, None)
    return {"changed": changed}


def resume(task: Task) -> Result:
    """The restart of a rolling reboot stays one: no upgrade begins without its preflight and backup."""
    run, chosen, host = task.run, task.settings, task.run.host(task.remote.name)
    task.waiter.subject = host.node
    if run.kind.keeps_release and not host.round:
        raise Failure(reboots.upgrade_unfinished(host.node))
    refuse([host.unfinished_job(run.kind.finishes)])
    refuse([] if host.round or run.hop.is_settled else release_files.why_unsettled(run, run.hop))
    target = Version.parse(host.restart_target) if host.round else run.hop.release
    reboot = reboot_modes.NEVER if host.round and (host.rebooted or not run.kind.keeps_release) else chosen.reboot
    keep_pods, timeout = host.keeps_pods and chosen.keep_pods, chosen.start_timeout
    refuse(host.obstacles(target, keep_pods=keep_pods, same=bool(host.round)))
    refuse([] if host.round else waive(known_problems.check(host, target), chosen.waivers))
    locking.detect_other_run_on_host(task)
    if not _is_stranded(task):
        return {}
    say(f"{host.node}: no server serves the API, so its unfinished restart is finished first.")
    report_files.write_running(run)
    if run.kind.configures:
        change = configuring.read(task, host, chosen.config_dir)
        refuse(waive(configuring.judge(task, change), chosen.waivers))
        restart.order_configuration(task, host, target, timeout, change.files, keep_pods=keep_pods)
        restart.wait(task, host, target, timeout)
        return _done(task, host, changed=True)
    starts.require_startable(task, host, target, chosen.waivers, reboot)
    if not (host.round or host.gives_up_for(target)):
        source = variables.with_passwords(task)
        staging.fetch_and_stage(task, host, run.hop, chosen.waivers, source.artifacts, source.artifacts_ca)
    if _is_stranded(task) and restart.order(task, host, target, timeout, reboot, host.round, keep_pods=keep_pods):
        task.changed = True
        restart.wait(task, host, target, timeout, reboot_modes.ALWAYS if host.reboot_owed else reboot)
    return _done(task, host, changed=task.changed)


ActionModule = action(resume, "resume")
