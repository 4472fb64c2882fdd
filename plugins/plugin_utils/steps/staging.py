"""Staging on every host before the first restart, and clearing up after the last."""

from __future__ import annotations

from ..actions import Result
from ..task import Task


def stage(task: Task) -> Result:
    run = task.upgrade
    host = run.host(task.remote.name)
    task.keep_lock(check_now=False)
    release = run.load(f"release {host.architecture}")
    return {"changed": task.remote.stage(host, run.settings.target, release, task.waiter, run.id)}


def tidy(task: Task) -> Result:
    task.keep_lock(check_now=False)
    return {"changed": task.remote.call("tidy", version=task.upgrade.settings.version)["changed"]}
