"""Starts a node's old release or configuration again, if its host finds that safe."""

from __future__ import annotations

from dataclasses import replace
from functools import partial

from ..module_utils.host import operations
from ..module_utils.rules.findings import Trouble
from ..module_utils.rules.hosts.hosts import Host
from ..module_utils.rules.plans import plans
from ..module_utils.rules.plans.plans import Entry
from ..module_utils.rules.releases.versions import Version
from ..plugin_utils.actions import Result, action
from ..plugin_utils.steps import diagnostics, locking, restart, volumes
from ..plugin_utils.task import Task


def _claim_now(task: Task, host: Host, release: Version) -> None:
    """The revert has brought the API back, and with it the lock that an uncordon needs."""
    with task.run.plan.edit() as plan:
        entry = Entry(host.node, host.name, host.role, release.on_node, plans.FINISH, unfinished=True)
        plan.entries = [replace(entry, release=str(release))]
    # A run that has begun since the last call must see life here, or it would be the first to take over.
    task.waiter.until("telling the host", partial(task.remote.call, operations.heartbeat))
    locking.detect_other_run(task)
    locking.take(task)
    task.waiter.until("looking for storage", partial(volumes.detect, task))
    with task.run.edit_node(host.node) as state:
        state.is_claimed = True


def revert(task: Task) -> Result:
    run, host = task.run, task.run.host(task.remote.name)
    task.waiter.subject = host.node
    task.renew_lock()
    diagnostics.save_logs(task)
    try:
        given_up = Version.parse(host.settled) if run.kind.keeps_release else run.hop.release
        release, old = restart.revert(task, host, given_up, task.settings.start_timeout)
    except Trouble as trouble:
        with run.edit_node(host.node) as state:
            state.why_not_reverted = restart.why_not_reverted(trouble)
        return {}
    with run.edit_node(host.node) as state:
        state.reverted_to = old
    if not state.is_claimed:
        _claim_now(task, host, release)
    return {"changed": True, "reverted": True}


ActionModule = action(revert, "revert")
