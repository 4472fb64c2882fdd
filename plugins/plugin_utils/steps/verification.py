"""The final check, from live state."""

from __future__ import annotations

from ...module_utils.rules import plans, verdicts
from ...module_utils.rules.findings import hold
from ..actions import Result
from ..task import Task
from .planning import survey


def verify(task: Task) -> Result:
    run = task.upgrade
    task.waiter.subject = "cluster"
    task.keep_lock(check_now=True)
    task.waiter.until("checking every node", lambda: hold(verdicts.check(survey(task), run.plan)))
    run.save("verified", value=True)
    # A node that is left behind may yet be started again on its old release, which needs the old archives.
    done = {entry.host for entry in run.plan if entry.action != plans.LEAVE}
    pending = any(entry.action == plans.LEAVE and entry.staged for entry in run.plan)
    untidy = [
        host.name
        for host in run.hosts()
        if host.untidy and host.name in done and host.node not in run.settings.exclude_nodes
    ]
    run.save("untidy", [] if pending else untidy)
    return {}
