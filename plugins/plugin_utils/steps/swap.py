"""The module swap_rke2_binary, which is also called swap_binary."""

from __future__ import annotations

import contextlib
import itertools
import uuid
from dataclasses import replace
from functools import partial

from ...module_utils.rules.findings import Finding, Trouble, refuse
from ...module_utils.rules.hosts import Host
from ...module_utils.rules.versions import Version
from ..actions import Result
from ..remote import CALL_SECONDS
from ..run import TOUCHED
from ..task import Task
from ..waiting import Timeout
from . import rebooting
from .node import look_at_gate
from .rebooting import through_reboot
from .staging import stage_alone

# With these the host says that it has done nothing.
REFUSALS = (
    "drain-needed",
    "etcd-quorum",
    "etcd-unhealthy",
    "not-staged",
    "downgrade",
    "skipped-minor",
    "component-pinned",
    "restart-changes-release",
)


def order_restart(
    task: Task, target: Version, timeout: float, reboot: str = "", round_id: str = "", *, keep_pods: bool
) -> bool:
    run, tries = task.run if task.run and task.run.locked else None, itertools.count()
    arguments = {"version": str(target), "attempt": uuid.uuid4().hex, "run": run.id if run else ""}
    arguments.update(pulse=task.run.id if task.run else "", reboot=reboot, name=round_id)

    def order() -> bool:
        return bool(task.remote.call("order_restart", CALL_SECONDS, keep_pods=keep_pods, **arguments)["changed"])

    def order_in_run() -> bool:
        # The gate was passed just now, but that does not hold for as long as this wait may last.
        if next(tries):
            look_at_gate(task)
        # Until the host has answered, nobody knows whether the restart began.
        name = task.upgrade.host(task.remote.name).node
        touched = name in task.upgrade.marked(TOUCHED)
        task.upgrade.mark(TOUCHED, name)
        try:
            return order()
        except Trouble as trouble:
            if all(each.id in REFUSALS for each in trouble.findings):
                task.upgrade.mark(TOUCHED, name, value=touched)
            raise

    return task.waiter.until("waiting until the host can restart", order_in_run if run else order, timeout)


def await_restart(task: Task, host: Host, target: Version, timeout: float, reboot: str = "") -> None:
    ask = partial(task.remote.call, "await_restart", version=str(target), pulse=task.run.id if task.run else "")
    try:
        done = task.waiter.until("restarting", through_reboot(ask, reboot), timeout)
    except Timeout as late:
        with contextlib.suppress(Trouble):
            log = task.remote.call("give_up")["log"].replace("\n", "\n  ")
            late.findings[0] = replace(late.findings[0], problem=f"{late.findings[0].problem} Its log ends:\n  {log}")
        raise
    task.warn([Finding(**each) for each in done["notes"]])
    if task.run:
        task.run.remember(replace(host, last_restart=done["attempt"], pause_image=done["pause_image"]))
        task.run.save(f"turn {host.node}", "rebooted" if done["rebooted"] else "restarted")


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
    reboot, current = (task.run.settings.reboot, rebooting.current(task.run)) if task.run else ("", None)
    if order_restart(task, target, values["timeout"], reboot, current.id if current else "", keep_pods=keep_pods):
        task.changed = True
        await_restart(task, host, target, values["timeout"], reboot)
    return {"changed": task.changed, **result}
