"""Puts each hop's release and its images on a host."""

from __future__ import annotations

from ..plugin_utils.actions import Result, action
from ..plugin_utils.steps import staging, variables
from ..plugin_utils.task import Task


def stage(task: Task) -> Result:
    run, host, plan = task.run, task.run.host(task.remote.name), task.run.plan.read()
    task.keep_lock(check_now=False)
    for hop in plan.to_stage[host.name]:
        taking, waivers = host.with_image_sets_of(hop.release, plan.charts), run.settings.waivers
        try:
            staging.stage_host(task, taking, hop, plan.releases[hop.release, host.architecture], waivers)
        except staging.NotDownloaded:
            source = variables.with_passwords(task)
            staging.fetch_and_stage(task, taking, hop, waivers, source.artifacts, source.artifacts_ca)
    with run.host_state(host.name).edit() as state:
        state.is_staged = True
    return {"changed": task.changed}


ActionModule = action(stage, "staging")
