"""Asks whether a host's service would start again, for the preflight."""

from __future__ import annotations

from ..module_utils.rules.releases.versions import Version
from ..plugin_utils.actions import Result, action
from ..plugin_utils.steps import hook_fingerprints, starts
from ..plugin_utils.task import Task


def check(task: Task) -> Result:
    run, host = task.run, task.run.host(task.remote.name)
    task.waiter.subject = host.node
    if run.kind.reboots:
        hooks = hook_fingerprints.of(task, host.name)
        with run.host_state(host.name).edit() as state:
            state.hooks = hooks
    if run.kind.keeps_release:
        releases = list(filter(None, [Version.find(host.settled)]))
    else:
        taken = [hop for hop in run.route if host.is_server or host.node in hop.agents or hop == run.route[-1]]
        releases = [hop.release for hop in taken if hop.is_settled and host.shortfalls(hop.release)]
    if releases:
        found = starts.findings(task, host, releases, run.settings.reboot)
        with run.host_state(host.name).edit() as state:
            state.start_findings = found
    return {}


ActionModule = action(check, "start check")
