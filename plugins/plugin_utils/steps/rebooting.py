"""The plan of evenkeel.cluster.reboot, and the record of its round."""

from __future__ import annotations

import secrets
from collections.abc import Callable
from dataclasses import asdict, replace
from functools import partial
from typing import TypeVar

from ...module_utils.cluster import rolling_reboots
from ...module_utils.cluster.api import now
from ...module_utils.rules.findings import RERUN, Failure, Finding, NotYet, Trouble
from ...module_utils.rules.inputs import reboot_modes
from ...module_utils.rules.plans import reboots
from ...module_utils.rules.plans.reboots import RollingReboot
from ..run import Run
from ..task import Task
from ..waiting import say

T = TypeVar("T")
CLOSING_SECONDS = 15
HALF_UP = ("host-error", "host-python", "host-unsupported", "command-failed")


def _moment() -> str:
    return f"{now()[:19]}Z"


def current(run: Run) -> RollingReboot | None:
    return RollingReboot(**run.load("round")) if run.load("round") else None


def choose(task: Task) -> tuple[RollingReboot | None, RollingReboot]:
    """The round that an earlier run left open, and the one that this run works on."""
    run, earlier = task.upgrade, rolling_reboots.read(task.api)
    fresh = RollingReboot(secrets.token_hex(8), run.settings.reboot, _moment(), _moment())
    chosen = reboots.carry_on(earlier, fresh, run.settings.node_selector)
    run.save("round before", earlier and asdict(earlier))
    run.save("round", asdict(chosen))
    return earlier, chosen


def open_round(task: Task) -> None:
    run = task.upgrade
    planned = reboots.with_plan(RollingReboot(**run.load("round")), run.plan)

    def decide(found: RollingReboot | None) -> RollingReboot:
        # The plan is from before the lock.
        if found != planned and (found and asdict(found)) != run.load("round before"):
            problem = "Another run has restarted nodes since this one made its plan."
            raise Failure(Finding("lock-lost", "cluster", problem, f"{RERUN}."))
        return planned

    task.waiter.until("recording the round", lambda: rolling_reboots.update(task.api, decide))


def mark_done(task: Task, node: str) -> None:
    def look(chosen: RollingReboot) -> None:
        task.change_lock()
        rolling_reboots.update(task.api, lambda found: (found or replace(chosen, pending=[])).finish(node, _moment()))

    if chosen := current(task.upgrade):
        task.waiter.until("recording the round", partial(look, chosen), task.settings.gate_timeout)


def close_round(task: Task) -> None:
    """The very last thing that a run does: from then on, the same command begins a new round."""
    run, chosen = task.upgrade, current(task.upgrade)
    if not (chosen and run.load("verified")):
        return

    def look() -> None:
        rolling_reboots.close(
            task.api, lambda found: reboots.after(found, run.plan, run.settings.node_selector), chosen.id
        )

    try:
        task.waiter.until("closing the round", look, CLOSING_SECONDS)
    except Trouble as trouble:
        say(f"The round is still open, so the next run will only close it: {trouble.findings[0].problem}")


def through_reboot(ask: Callable[[], T], mode: str) -> Callable[[], T]:
    """A host that goes down or comes up can fail a call in any way."""

    def look() -> T:
        try:
            return ask()
        except Failure as failure:
            if mode in reboot_modes.REBOOTING and failure.findings[0].id in HALF_UP:
                raise NotYet(*failure.findings) from None
            raise

    return look
