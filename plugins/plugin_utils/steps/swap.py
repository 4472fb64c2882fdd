"""The module swap_rke2_binary, which is also called swap_binary."""

from __future__ import annotations

import contextlib
import itertools
import uuid
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

from ...module_utils.rules.findings import Failure, Finding, NotYet, Trouble, refuse
from ...module_utils.rules.hosts import services
from ...module_utils.rules.hosts.hosts import Host
from ...module_utils.rules.releases.versions import Version
from ..actions import Result
from ..config import host_secrets
from ..run import TOUCHED
from ..task import Task
from ..waiting import Timeout, say
from . import rebooting, starts
from .node import look_at_gate
from .rebooting import through_reboot
from .staging import stage_alone

REVERT_SECONDS = 30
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
    "restart-not-begun",
)


def _heartbeat(task: Task) -> str:
    """While the host hears it, the host leaves any revert to this controller."""
    return task.run.id if task.run else "The module swap_binary"


def _new_order(task: Task, target: Version) -> dict[str, Any]:
    run = task.run.id if task.run and task.run.locked else ""
    return {"version": str(target), "attempt": uuid.uuid4().hex, "run": run, "heartbeat": _heartbeat(task)}


def order_restart(
    task: Task, target: Version, timeout: float, reboot: str = "", reboot_id: str = "", *, keep_pods: bool
) -> bool:
    run, tries = task.run if task.run and task.run.locked else None, itertools.count()
    arguments = {**_new_order(task, target), "reboot": reboot, "name": reboot_id, "timeout": timeout}

    def order() -> bool:
        return bool(task.remote.call("order_restart", keep_pods=keep_pods, **arguments)["changed"])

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


def _with_last_words(task: Task, look: Callable[[], Result]) -> Callable[[], Result]:
    """So that the progress line says why the service crashes."""

    def look_and_explain() -> Result:
        try:
            return look()
        except NotYet as trouble:
            first = trouble.findings[0]
            if services.tells_of_a_crash(first):
                with contextlib.suppress(Trouble):
                    if words := services.last_words(host_secrets.logs(task.remote)[host_secrets.SERVICE]):
                        trouble.findings[0] = replace(first, problem=f"{first.problem} Its last words: {words}")
            raise

    return look_and_explain


def await_restart(task: Task, host: Host, target: Version, timeout: float, reboot: str = "") -> None:
    ask = partial(task.remote.call, "await_restart", version=str(target), heartbeat=_heartbeat(task))
    try:
        done = task.waiter.until("restarting", _with_last_words(task, through_reboot(ask, reboot)), timeout)
    except Failure as failure:
        if isinstance(failure, Timeout) or failure.findings[0].id == services.NOT_STARTED:
            with contextlib.suppress(Trouble):
                task.remote.call("give_up", heartbeat=_heartbeat(task))
                host_secrets.quote_log(task.remote, failure, host_secrets.SERVICE)
        raise
    task.warn([Finding(**each) for each in done["notes"]])
    if task.run:
        task.run.remember(replace(host, last_restart=done["attempt"], pause_image=done["pause_image"]))
        task.run.save(f"turn {host.node}", "rebooted" if done["rebooted"] else "restarted")


def revert(task: Task, host: Host, target: Version, timeout: float) -> Version:
    """Return the release that runs again. The host decides whether a revert is safe."""
    order = partial(task.remote.call, "revert", **_new_order(task, target))
    release = Version.parse(task.waiter.until("reverting", order, REVERT_SECONDS)["release"])
    say(f"{host.node} does not work on {target}, and is being reverted to {release}.")
    task.changed = True
    await_restart(task, host, release, timeout)
    return release


def why_not_reverted(trouble: Trouble) -> str:
    why = trouble.findings[0]
    return (
        f"{why.problem} Next: {why.remedy}" if why.id == services.NOT_REVERTED else f"The revert failed: {why.problem}"
    )


def _restart_alone(task: Task, host: Host, target: Version, timeout: float) -> None:
    try:
        await_restart(task, host, target, timeout)
    except Failure as failure:
        first = failure.findings[0]
        if first.id in (services.NOT_STARTED, services.REVERTED):
            try:
                state = f"{host.node} was reverted to {revert(task, host, target, timeout)}."
            except Trouble as trouble:
                state = why_not_reverted(trouble)
            failure.findings[0] = replace(first, problem=f"{first.problem}\n{state}")
        raise


def _prepare_alone(task: Task, host: Host, target: Version, waivers: list[str]) -> None:
    refuse(host.obstacles(target, keep_pods=task.options["keep_pods"]))
    starts.require_startable(task, host, target, waivers)
    if not host.gives_up_for(target):
        stage_alone(task, host, target, waivers, *(task.options[name] or "" for name in ("artifacts", "artifacts_ca")))


def swap(task: Task) -> Result:
    values = task.read("version", "timeout", "waivers")
    target, timeout, keep_pods = Version.parse(values["version"]), values["timeout"], task.options["keep_pods"]
    host = task.run.host(task.remote.name) if task.run else task.remote.facts()
    task.waiter.subject = host.node
    result = {"node": host.node, "role": host.role, "previous": host.running or host.on_disk, "version": str(target)}
    if not task.run and host.shortfalls(target):
        _prepare_alone(task, host, target, values["waivers"])
    if task.check_mode:
        return {"changed": bool(host.shortfalls(target)), **result}
    task.keep_lock(check_now=True)
    reboot, current = (task.run.settings.reboot, rebooting.current(task.run)) if task.run else ("", None)
    # The user's hooks may have changed the host since it was last asked.
    if task.run and any(map(task.settings.hook, ("before_drain", "after_drain", "patch"))):
        starts.require_startable(task, host, target, task.settings.waivers, reboot)
    if order_restart(task, target, timeout, reboot, current.id if current else "", keep_pods=keep_pods):
        task.changed = True
        if task.run:
            await_restart(task, host, target, timeout, reboot)
        else:
            _restart_alone(task, host, target, timeout)
    return {"changed": task.changed, **result}
