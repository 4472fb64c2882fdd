"""Compares a host's files with the wanted ones, for the preflight and for --diff."""

from __future__ import annotations

from ..plugin_utils.actions import Result, action
from ..plugin_utils.steps import configuring
from ..plugin_utils.task import Task


def check(task: Task) -> Result:
    run, host = task.run, task.run.host(task.remote.name)
    task.waiter.subject = host.node
    if not task.settings.config_dir or host.node in run.settings.exclude_nodes:
        return {}
    change = configuring.read(task, host, task.settings.config_dir)
    findings = configuring.judge(task, change)
    with run.host_state(host.name).edit() as state:
        state.difference, state.config_digest, state.start_findings = change.difference, change.digest, findings
    diff = change.diff if task.context.shows_diff else []
    # Ansible shows a diff only for a task that reports a change.
    return {"changed": True, "diff": diff} if diff else {}


ActionModule = action(check, "check of the configuration")
