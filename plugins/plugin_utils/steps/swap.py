"""The module swap_rke2_binary."""

from __future__ import annotations

import contextlib
import tempfile
import uuid
from dataclasses import replace
from pathlib import Path

from ansible import constants

from ...module_utils.rules.findings import Failure, Finding, NotYet, Trouble, refuse
from ...module_utils.rules.hosts import Host
from ...module_utils.rules.versions import Version, check_step
from ..actions import Result
from ..remote import Unreachable
from ..sources import Source
from ..task import Task
from ..waiting import Timeout


def _stage_alone(task: Task, host: Host, target: Version) -> None:
    refuse(filter(None, [check_step(host.node, [host.on_disk, host.running], target, server=host.is_server)]))
    with tempfile.TemporaryDirectory(dir=constants.DEFAULT_LOCAL_TMP) as downloads:
        source = Source(task.options["artifacts"] or "", target, Path(downloads), task.waiter.doing)
        release = source.obtain(host.architecture, host.image_sets, glance=task.check_mode)
        if not task.check_mode:
            task.changed = task.remote.stage(host, target, release, task.waiter)


def _order(task: Task, target: Version, timeout: float) -> bool:
    attempt, run = uuid.uuid4().hex, task.run

    def order() -> bool:
        # Until the host has answered, nobody knows whether the restart began.
        unsure = bool(run and run.load("touched"))
        if run:
            run.save("touched", value=True)
        try:
            return bool(
                task.remote.call("order_restart", version=str(target), attempt=attempt, run=run.id if run else "")[
                    "changed"
                ]
            )
        except Trouble as trouble:
            if run and all(each.id in ("etcd-quorum", "not-staged", "downgrade") for each in trouble.findings):
                run.save("touched", unsure)
            raise

    return task.waiter.until("waiting until the host can restart", order, timeout)


def _await(task: Task, target: Version, timeout: float) -> None:
    def look() -> list[Finding]:
        return [Finding(**each) for each in task.remote.call("await_restart", version=str(target))["notes"]]

    try:
        task.warn(task.waiter.until("restarting", look, timeout))
    except Timeout as late:
        with contextlib.suppress(Unreachable, NotYet, Failure):
            log = task.remote.call("give_up")["log"].replace("\n", "\n  ")
            late.findings[0] = replace(late.findings[0], problem=f"{late.findings[0].problem} Its log ends:\n  {log}")
        raise


def swap(task: Task) -> Result:
    values = task.read("version", "timeout")
    target = Version.parse(values["version"])
    host = task.run.host(task.remote.name) if task.run else task.remote.facts()
    task.waiter.subject = host.node
    result = {"node": host.node, "role": host.role, "previous": host.running or host.on_disk, "version": str(target)}
    if not task.run and host.shortfalls(target):
        _stage_alone(task, host, target)
    if task.check_mode:
        return {"changed": bool(host.shortfalls(target)), **result}
    task.keep_lock(check_now=True)
    if _order(task, target, values["timeout"]):
        task.changed = True
        _await(task, target, values["timeout"])
    return {"changed": task.changed, **result}
