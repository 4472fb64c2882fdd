"""Asks whether a host's service would start again, for the preflight."""

from __future__ import annotations

from ..module_utils.rules.releases.versions import Version
from ..plugin_utils.actions import Result, action
from ..plugin_utils.steps import starts
from ..plugin_utils.task import Task


def check(task: Task) -> Result:
    run, host = task.run, task.run.host(task.remote.name)
    task.waiter.subject, target = host.node, run.settings.target
    release = Version.find(host.settled) if run.kind.keeps_release else target
    if release and (run.kind.keeps_release or host.shortfalls(target)):
        found = starts.findings(task, host, release, run.settings.reboot)
        with run.host_state(host.name).edit() as state:
            state.start_findings = found
    return {}


ActionModule = action(check, "start check")
