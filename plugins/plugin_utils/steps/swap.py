"""The module swap_rke2_binary, which is also called swap_binary."""

from __future__ import annotations

import contextlib
import itertools
import tempfile
import uuid
from dataclasses import replace
from functools import partial
from pathlib import Path

from ansible import constants

from ...module_utils.rules import artifacts
from ...module_utils.rules.findings import Finding, Trouble, refuse
from ...module_utils.rules.hosts import Host
from ...module_utils.rules.versions import Version
from ..actions import Result
from ..remote import CALL_SECONDS
from ..sources import Source
from ..task import Task
from ..waiting import Timeout
from .node import look_at_gate
from .staging import stage_host

# With these the host says that it has done nothing.
REFUSALS = (
    "drain-needed",
    "etcd-quorum",
    "etcd-unhealthy",
    "not-staged",
    "downgrade",
    "skipped-minor",
    "component-pinned",
)


def stage_alone(task: Task, host: Host, target: Version, waivers: list[str], location: str, authority: str) -> None:
    host = replace(host, image_sets=artifacts.sets_for(host.image_sets, target, host.inspection.charts))
    with tempfile.TemporaryDirectory(dir=constants.DEFAULT_LOCAL_TMP) as downloads:
        source = Source(location, target, Path(downloads), task.waiter.doing, authority)
        release = source.obtain(host.architecture, [host], glance=task.check_mode)
        if not task.check_mode:
            stage_host(task, host, target, release, waivers)


def order_restart(task: Task, target: Version, timeout: float, *, keep_pods: bool) -> bool:
    run, tries = task.run if task.run and task.run.locked else None, itertools.count()
    arguments = {"version": str(target), "attempt": uuid.uuid4().hex, "run": run.id if run else ""}
    arguments["pulse"] = task.run.id if task.run else ""

    def order() -> bool:
        return bool(task.remote.call("order_restart", CALL_SECONDS, keep_pods=keep_pods, **arguments)["changed"])

    def order_in_run() -> bool:
        # The gate was passed just now, but that does not hold for as long as this wait may last.
        if next(tries):
            look_at_gate(task)
        # Until the host has answered, nobody knows whether the restart began.
        touched = task.upgrade.load("touched")
        task.upgrade.save("touched", value=True)
        try:
            return order()
        except Trouble as trouble:
            if all(each.id in REFUSALS for each in trouble.findings):
                task.upgrade.save("touched", touched)
            raise

    return task.waiter.until("waiting until the host can restart", order_in_run if run else order, timeout)


def await_restart(task: Task, host: Host, target: Version, timeout: float) -> None:
    ask = partial(task.remote.call, "await_restart", version=str(target), pulse=task.run.id if task.run else "")
    try:
        done = task.waiter.until("restarting", ask, timeout)
    except Timeout as late:
        with contextlib.suppress(Trouble):
            log = task.remote.call("give_up")["log"].replace("\n", "\n  ")
            late.findings[0] = replace(late.findings[0], problem=f"{late.findings[0].problem} Its log ends:\n  {log}")
        raise
    task.warn([Finding(**each) for each in done["notes"]])
    if task.run:
        task.run.remember(replace(host, last_restart=done["attempt"]))


def swap(task: Task) -> Result:
    values = task.read("version", "timeout", "waivers")
    target, keep_pods = Version.parse(values["version"]), task.options["keep_pods"]
    host = task.run.host(task.remote.name) if task.run else task.remote.facts()
    task.waiter.subject = host.node
    result = {"node": host.node, "role": host.role, "previous": host.running or host.on_disk, "version": str(target)}
    if not task.run and host.shortfalls(target):
        refuse(host.obstacles(target, keep_pods=keep_pods))
        source = (task.options[name] or "" for name in ("artifacts", "artifacts_ca"))
        stage_alone(task, host, target, values["waivers"], *source)
    if task.check_mode:
        return {"changed": bool(host.shortfalls(target)), **result}
    task.keep_lock(check_now=True)
    if order_restart(task, target, values["timeout"], keep_pods=keep_pods):
        task.changed = True
        await_restart(task, host, target, values["timeout"])
    return {"changed": task.changed, **result}
