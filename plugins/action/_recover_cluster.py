"""Replaces the lock that a backup has brought back, waits for the Nodes, and lifts our cordons."""

from __future__ import annotations

from functools import partial

from ..module_utils.cluster import lock, nodes, rolling_reboots, stopped_vms, workloads
from ..module_utils.cluster.api import now
from ..module_utils.rules.findings import RERUN, Finding, hold
from ..module_utils.rules.hosts import services
from ..module_utils.rules.plans import plans, reboots
from ..module_utils.rules.plans.locks import Lock
from ..module_utils.rules.releases.versions import Version
from ..plugin_utils.actions import Result, action
from ..plugin_utils.steps import cordon
from ..plugin_utils.task import Task


def _await_nodes(task: Task) -> None:
    """The backup calls every Node Ready on its old release, so only a new heartbeat proves anything."""
    run, timeout, releases = task.run, task.settings.start_timeout, task.run.rollback.backup.releases
    stale = task.waiter.until("reading the Nodes", partial(nodes.heartbeats, task.api), timeout)

    def look() -> None:
        beats, live, found = nodes.heartbeats(task.api), {node.name: node for node in nodes.every(task.api)}, []
        for name in (entry.node for entry in run.entries):
            node, release = live.get(name), Version.parse(releases[name])
            lacking = [*plans.shortfalls(node, None, release), node.problem] if node else ["it has no Node"]
            lacking += ["its kubelet has not reported yet"] if beats.get(name) == stale.get(name) else []
            if any(lacking):
                problem = f"{name} is not Ready on {release}: {'; '.join(filter(None, lacking)).rstrip('.')}."
                found.append(Finding(services.NOT_STARTED, name, problem, f"read its kubelet's log, then {RERUN}."))
        hold(found)

    task.waiter.until("waiting for the Nodes", look, timeout)


def recover(task: Task) -> Result:
    run, task.waiter.subject = task.run, "cluster"
    mine = partial(lock.update, task.api, lambda _: Lock(run.id, run.settings.version, now(), now()))
    task.waiter.until("replacing the lock", mine, task.settings.start_timeout)
    with run.lock.edit() as state:
        state.is_held = True
    task.keep_lock(check_now=False)
    _await_nodes(task)
    for node in task.waiter.until("reading the Nodes", lambda: nodes.every(task.api)):
        if node.marked and not node.taken_out:
            task.waiter.until("uncordoning", partial(nodes.uncordon, task.api, node.name, run.id))
            cordon.restore_vms(task, node.name, task.settings.workload_timeout)
            task.waiter.until("clearing the Node", partial(stopped_vms.forget, task.api, node.name, run.id))
            task.waiter.until("clearing the Node", partial(workloads.forget, task.api, node.name))
    for name in (reboots.NAME, reboots.ROTATION):
        task.waiter.until("closing any rolling reboot", partial(rolling_reboots.close, task.api, name))
    with run.outcome.edit() as outcome:
        outcome.is_verified = outcome.addons_may_roll = True
    return {"changed": True}


ActionModule = action(recover, "cluster recovery")
