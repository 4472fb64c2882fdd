"""Keeps the record that tells which nodes a rolling reboot or a rotation has done."""

from __future__ import annotations

import hashlib
from dataclasses import replace

from ...module_utils.cluster import rolling_reboots
from ...module_utils.cluster.api import now
from ...module_utils.rules.findings import RERUN, Failure, Finding, Trouble
from ...module_utils.rules.plans import reboots
from ...module_utils.rules.plans.reboots import RollingReboot
from ..state.run import Run
from ..task import Task
from ..terminal import say

CLOSING_SECONDS = 15


def _moment() -> str:
    return f"{now()[:19]}Z"


def new_id(run: Run) -> str:
    """A rotation needs it before the API can be asked whether there is an earlier one."""
    return hashlib.sha256(run.id.encode()).hexdigest()[:16]


def id_for(task: Task) -> str:
    """What the task's host is to record. Empty in any other kind of run."""
    chosen = task.run.plan.read().reboot
    return chosen.id_with(task.run.host_state(task.remote.name).read().hooks) if chosen else ""


def choose(task: Task) -> tuple[RollingReboot | None, RollingReboot]:
    """The one that an earlier run left open, and the one that this run works on."""
    settings, earlier = task.run.settings, rolling_reboots.read(task.api, task.run.kind.record)
    mode = reboots.CERTIFICATES if task.run.kind.rotates else settings.reboot
    fresh = RollingReboot(new_id(task.run), mode, _moment(), _moment())
    chosen = reboots.carry_on(earlier, fresh, settings.node_selector)
    with task.run.plan.edit() as plan:
        plan.earlier_reboot, plan.reboot = earlier, chosen
    return earlier, chosen


def begin(task: Task) -> None:
    plan = task.run.plan.read()
    if plan.reboot is None:
        return
    planned = reboots.with_plan(plan.reboot, plan.entries)

    def decide(found: RollingReboot | None) -> RollingReboot:
        # The plan is from before the lock.
        if found not in (planned, plan.earlier_reboot):
            problem = "Another run has restarted nodes since this one made its plan."
            raise Failure(Finding("lock-lost", "cluster", problem, f"{RERUN}."))
        return planned

    task.waiter.until(f"recording the {planned.title}", lambda: rolling_reboots.update(task.api, planned.name, decide))


def mark_done(task: Task, node: str) -> None:
    chosen = task.run.plan.read().reboot
    if chosen is None:
        return

    def decide(found: RollingReboot | None) -> RollingReboot:
        hooks = task.run.host_state(task.remote.name).read().hooks
        return (found or replace(chosen, pending=[])).finish(node, _moment(), hooks)

    def look() -> None:
        task.change_lock()
        rolling_reboots.update(task.api, chosen.name, decide)

    task.waiter.until(f"recording the {chosen.title}", look, task.settings.gate_timeout)


def close(task: Task) -> None:
    """The very last thing that a run does: from then on, the same command starts again with every node."""
    plan, selector = task.run.plan.read(), task.run.settings.node_selector
    chosen = plan.reboot
    if not (chosen and task.run.outcome.read().is_verified):
        return

    def look() -> None:
        rolling_reboots.close(task.api, chosen.name, lambda x: reboots.after(x, plan.entries, selector), chosen.id)

    try:
        task.waiter.until(f"closing the {chosen.title}", look, CLOSING_SECONDS)
    except Trouble as trouble:
        say(f"The {chosen.title} is still open, so the next run will only close it: {trouble.findings[0].problem}")
