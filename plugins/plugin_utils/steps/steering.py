"""Steers evicted pods towards the nodes that are done, so that few pods move twice. No run fails for want of that."""

from __future__ import annotations

import contextlib
from collections.abc import Collection
from functools import partial

from ...module_utils.cluster import taints
from ...module_utils.rules.findings import Trouble, warning
from ...module_utils.rules.plans.nodes import PENDING
from ..task import Task

SECONDS = 15
LEFT = warning(
    "taint-left",
    "cluster",
    f"Nodes may still have the taint {PENDING['key']}, which makes the scheduler prefer the others.",
    f"the next run removes it, and so does `kubectl taint nodes --all {PENDING['key']}-`.",
)


def _keep_on(task: Task, names: Collection[str]) -> None:
    def look() -> None:
        task.change_lock()
        taints.keep_on(task.api, names)

    task.waiter.until("tainting the nodes that wait" if names else "removing the taints", look, SECONDS)


def begin(task: Task, names: Collection[str]) -> None:
    with task.run.outcome.edit() as outcome:
        outcome.has_taints = True
    try:
        _keep_on(task, names)
    except Trouble as trouble:
        if trouble.findings[0].id == "lock-lost":
            raise
        problem = f"Pods may be evicted twice, as the waiting nodes were not tainted. {trouble.findings[0].problem}"
        task.warn([warning("taint-refused", "cluster", problem)])


def take_node(task: Task, name: str) -> None:
    """The cordon keeps pods away from now on, and after the uncordon they are welcome."""
    if task.run.outcome.read().has_taints:
        with contextlib.suppress(Trouble):
            task.waiter.until("removing its taint", partial(taints.remove, task.api, name), SECONDS)


def end(task: Task) -> None:
    """Also removes what a killed run has left, and what the backup of a later hop has brought back."""
    run = task.run
    if not (run.locked and (run.outcome.read().has_taints or run.kind.restores_backup)):
        return
    try:
        _keep_on(task, ())
    except Trouble as trouble:
        if trouble.findings[0].id != "lock-lost":
            task.warn([LEFT])
