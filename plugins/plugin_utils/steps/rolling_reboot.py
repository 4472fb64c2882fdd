"""Keeps the record that tells which nodes a rolling reboot has done."""

from __future__ import annotations

import secrets
from dataclasses import replace

from ...module_utils.cluster import rolling_reboots
from ...module_utils.cluster.api import now
from ...module_utils.rules.findings import RERUN, Failure, Finding, Trouble
from ...module_utils.rules.plans import reboots
from ...module_utils.rules.plans.reboots import RollingReboot
from ..task import Task
from ..waiting import say

CLOSING_SECONDS = 15


def _moment() -> str:
    return f"{now()[:19]}Z"


def choose(task: Task) -> tuple[RollingReboot | None, RollingReboot]:
    """The one that an earlier run left open, and the one that this run works on."""
    settings, earlier = task.run.settings, rolling_reboots.read(task.api)
    fresh = RollingReboot(secrets.token_hex(8), settings.reboot, _moment(), _moment())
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

    task.waiter.until("recording the rolling reboot", lambda: rolling_reboots.update(task.api, decide))


def mark_done(task: Task, node: str) -> None:
    chosen = task.run.plan.read().reboot
    if chosen is None:
        return

    def look() -> None:
        task.change_lock()
        rolling_reboots.update(task.api, lambda found: (found or replace(chosen, pending=[])).finish(node, _moment()))

    task.waiter.until("recording the rolling reboot", look, task.settings.gate_timeout)


def close(task: Task) -> None:
    """The very last thing that a run does: from then on, the same command starts again with every node."""
    plan, selector = task.run.plan.read(), task.run.settings.node_selector
    chosen = plan.reboot
    if not (chosen and task.run.outcome.read().is_verified):
        return

    def look() -> None:
        rolling_reboots.close(task.api, lambda found: reboots.after(found, plan.entries, selector), chosen.id)

    try:
        task.waiter.until("closing the rolling reboot", look, CLOSING_SECONDS)
    except Trouble as trouble:
        say(f"The rolling reboot is still open, so the next run will only close it: {trouble.findings[0].problem}")
