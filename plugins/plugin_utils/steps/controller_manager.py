"""Waits until a controller manager is at work, as none is for a time after the restart of its server.

Evictions succeed without one. But no pod then takes an evicted pod's place, and its Service keeps sending it requests.
A new leader holds the Lease before its controllers run, so only an object that they act on can tell.
"""

from __future__ import annotations

from collections.abc import Collection

from ...module_utils.cluster.probes import Probes
from ...module_utils.rules.findings import RERUN, Finding, hold, waive
from ..task import Task

IDLE = Finding(
    "controller-manager-idle",
    "cluster",
    "No kube-controller-manager is at work, so an evicted pod would be neither replaced nor taken out of its Service.",
    f"read the log of kube-controller-manager on each server, fix the cause, then {RERUN}.",
    waivable=True,
)


def await_work(task: Task, waivers: Collection[str], timeout: float) -> None:
    probes = Probes()

    def look() -> None:
        hold(waive([IDLE] if probes.controllers_lag(task.api) else [], waivers))

    try:
        task.waiter.until("waiting for the controller manager", look, timeout)
    finally:
        probes.remove(task.api)
