"""The playbook evenkeel.cluster.status."""

from __future__ import annotations

from ...module_utils.cluster import lock, nodes, rolling_reboots
from ...module_utils.cluster.api import now
from ...module_utils.rules.findings import Finding, Trouble, refuse
from ...module_utils.rules.reports import statuses
from .. import connecting
from ..actions import Result
from ..task import Task
from ..waiting import say

API_SECONDS = 10


def show(task: Task) -> Result:
    """Whatever can be read is shown. What cannot is a failure."""
    run, live, held, reboots = task.upgrade, [], None, None
    task.waiter.subject = "cluster"
    unknown = [Finding(**each) for findings in run.entries("unread") for each in findings]
    try:
        if run.load("servers") or connecting.users_own(task)[0]:
            live = task.waiter.until("reading the Nodes", lambda: nodes.every(task.api), API_SECONDS)
            held = task.waiter.until("reading the lock", lambda: lock.read(task.api), API_SECONDS)
            reboots = task.waiter.until("reading the round", lambda: rolling_reboots.read(task.api), API_SECONDS)
    except Trouble as trouble:
        unknown += trouble.findings
    say(statuses.text(run.known_hosts(), live, held, now(), reboots))
    refuse(unknown)
    return {}
