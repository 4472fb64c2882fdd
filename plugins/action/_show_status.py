"""Shows whatever can be read of each cluster's state."""

from __future__ import annotations

from functools import partial

from ..module_utils.cluster import lock, nodes, rolling_reboots
from ..module_utils.cluster.api import now
from ..module_utils.rules.findings import Finding, Trouble, refuse
from ..module_utils.rules.plans import reboots
from ..module_utils.rules.reports import statuses
from ..plugin_utils.actions import Result, action
from ..plugin_utils.steps import fleet
from ..plugin_utils.task import Task
from ..plugin_utils.terminal import say

API_SECONDS = 10


def _show_nodes(task: Task) -> list[Finding]:
    """Return why the API could not be read, if that is so."""
    run, live, held, unknown = task.run, [], None, []
    rolling: list[reboots.RollingReboot] = []
    try:
        if run.access.read().servers or task.connector.users_kubeconfig:
            live = task.waiter.until("reading the Nodes", lambda: nodes.every(task.api), API_SECONDS)
            held = task.waiter.until("reading the lock", lambda: lock.read(task.api), API_SECONDS)
            for name in (reboots.NAME, reboots.ROTATION):
                read = partial(rolling_reboots.read, task.api, name)
                rolling += filter(None, [task.waiter.until("reading the reboots", read, API_SECONDS)])
    except Trouble as trouble:
        unknown = trouble.findings
    say(statuses.text(run.hosts(), live, held, now(), rolling))
    return unknown


def show(task: Task) -> Result:
    run, task.waiter.subject = task.run, "cluster"
    taken_out = run.taken_out
    read = [name for name in run.setup.read().hosts if name not in taken_out]
    unknown = [each for name in read for each in run.host_state(name).read().unread]
    if not task.options["is_fleet"]:
        unknown += _show_nodes(task)
    fleet.show(task)
    refuse(unknown)
    return {}


ActionModule = action(show, "status")
