"""Tells the report which workloads a drain has interrupted."""

from __future__ import annotations

import contextlib
from functools import partial

from ...module_utils.cluster import workloads
from ...module_utils.cluster.api import Object
from ...module_utils.rules.findings import Trouble
from ..task import Task

REPORT_SECONDS = 10


def report_interruptions(task: Task, name: str) -> list[Object]:
    """No node fails for the sake of its report."""
    found = []
    with contextlib.suppress(Trouble):
        read = partial(workloads.interruptions, task.api, name)
        found = task.waiter.until("reading the workloads", read, REPORT_SECONDS)
    if task.has_run:
        task.run.interruptions.add(*found)
    return found
