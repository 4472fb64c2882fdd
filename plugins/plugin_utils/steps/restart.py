"""Orders a host's restart, waits for it, and reverts it."""

from __future__ import annotations

import contextlib
import itertools
import uuid
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import TypeVar

from ...module_utils.host import operations
from ...module_utils.host.operations import Answer
from ...module_utils.host.restart import Request
from ...module_utils.rules.config import changes
from ...module_utils.rules.config.changes import Files
from ...module_utils.rules.findings import Failure, Finding, NotYet, Trouble
from ...module_utils.rules.hosts import restart_jobs, services
from ...module_utils.rules.hosts.hosts import Host
from ...module_utils.rules.hosts.restart_jobs import OLD_CONFIGURATION
from ...module_utils.rules.inputs import reboot_modes
from ...module_utils.rules.releases.versions import Version
from ..config import host_secrets
from ..task import Task
from ..terminal import say
from ..waiting import Timeout
from . import claims

T = TypeVar("T")
REVERT_SECONDS = 30
HALF_UP = ("host-error", "host-python", "host-unsupported", "command-failed")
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


def through_reboot(ask: Callable[[], T], reboot: str) -> Callable[[], T]:
    """A host that goes down or comes up can fail a call in any way."""

    def look() -> T:
        try:
            return ask()
        except Failure as failure:
            if reboot in reboot_modes.REBOOTING and failure.findings[0].id in HALF_UP:
                raise NotYet(*failure.findings) from None
            raise

    return look


def request(
    task: Task, target: Version, timeout: float, reboot: str = "", *, keep_pods: bool = False, job: str = ""
) -> Request:
    task.remote.heartbeat = task.run.id if task.has_run else f"The module {task.module}"
    return Request(target, uuid.uuid4().hex, task.lock_holder, reboot, keep_pods, timeout, task.is_planned, job)


def send(task: Task, host: Host, ask: Callable[[], Answer], timeout: float) -> bool:
    """Send an order, and return whether there is a restart to wait for."""
    tries = itertools.count()

    def ask_in_a_run() -> Answer:
        # The claim was checked just now, but that does not hold for as long as this wait may last.
        if next(tries) and task.lock_holder:
            claims.try_claim(task)
        # Until the host has answered, nobody knows whether the restart began.
        with task.run.edit_node(host.node) as state:
            before, state.may_have_changed = state.may_have_changed, True
        try:
            return ask()
        except Trouble as trouble:
            if all(each.id in REFUSALS for each in trouble.findings):
                with task.run.edit_node(host.node) as state:
                    state.may_have_changed = before
            raise

    look = ask_in_a_run if task.has_run else ask
    return bool(task.waiter.until("waiting until the host can restart", look, timeout)["changed"])


def order(
    task: Task, host: Host, target: Version, timeout: float, reboot: str = "", reboot_id: str = "", *, keep_pods: bool
) -> bool:
    wanted = request(task, target, timeout, reboot, keep_pods=keep_pods)
    ask = partial(task.remote.call, operations.order_restart, request=wanted, reboot_id=reboot_id)
    return send(task, host, ask, timeout)


def order_configuration(
    task: Task, host: Host, release: Version, timeout: float, files: Files, *, keep_pods: bool
) -> None:
    wanted = request(task, release, timeout, keep_pods=keep_pods, job=restart_jobs.CONFIGURE)
    texts = {path: changes.encoded(content) for path, content in files.items()}
    send(task, host, partial(task.remote.call, operations.order_configuration, request=wanted, files=texts), timeout)


def _log_of(finding: Finding) -> str:
    return host_secrets.KUBELET if services.KUBELET in finding.problem else host_secrets.SERVICE


def _with_last_words(task: Task, look: Callable[[], Answer]) -> Callable[[], Answer]:
    """So that the progress line says why the service crashes."""

    def look_and_explain() -> Answer:
        try:
            return look()
        except NotYet as trouble:
            first = trouble.findings[0]
            if services.tells_of_a_crash(first):
                with contextlib.suppress(Trouble):
                    if words := services.last_words(host_secrets.logs(task.remote)[_log_of(first)]):
                        trouble.findings[0] = replace(first, problem=f"{first.problem} Its last words: {words}")
            raise

    return look_and_explain


def wait(task: Task, host: Host, target: Version, timeout: float, reboot: str = "", *, is_revert: bool = False) -> None:
    ask = partial(task.remote.call, operations.await_restart, target=target, is_revert=is_revert)
    try:
        done = task.waiter.until("restarting", _with_last_words(task, through_reboot(ask, reboot)), timeout)
    except Failure as failure:
        if isinstance(failure, Timeout) or failure.findings[0].id == services.NOT_STARTED:
            with contextlib.suppress(Trouble):
                task.remote.call(operations.give_up)
                host_secrets.quote_log(task.remote, failure, _log_of(failure.findings[0]))
        raise
    task.warn([Finding(**each) for each in done["notes"]])
    if task.has_run:
        task.run.remember(replace(host, last_restart=done["attempt"], pause_image=done["pause_image"]))
        with task.run.edit_node(host.node) as state:
            state.release, state.restart = str(target), "rebooted" if done["rebooted"] else "restarted"


def revert(task: Task, host: Host, target: Version, timeout: float) -> tuple[Version, str]:
    """Return the release that runs again, and what the node was reverted to. The host decides whether that is safe."""
    ask = partial(task.remote.call, operations.revert, request=request(task, target, 0))
    release = Version.parse(task.waiter.until("reverting", ask, REVERT_SECONDS)["release"])
    how, old = (f"on {target}", str(release)) if release != target else ("with the new files", OLD_CONFIGURATION)
    say(f"{host.node} does not work {how}, and is being reverted to {old}.")
    task.changed = True
    wait(task, host, release, timeout, is_revert=True)
    return release, old


def wait_or_revert(task: Task, host: Host, target: Version, timeout: float) -> None:
    """For a module that is used alone, and so has no rescue."""
    try:
        wait(task, host, target, timeout)
    except Failure as failure:
        first = failure.findings[0]
        if first.id in (services.NOT_STARTED, services.REVERTED):
            try:
                state = f"{host.node} was reverted to {revert(task, host, target, timeout)[1]}."
            except Trouble as trouble:
                state = why_not_reverted(trouble)
            failure.findings[0] = replace(first, problem=f"{first.problem}\n{state}")
        raise


def why_not_reverted(trouble: Trouble) -> str:
    why = trouble.findings[0]
    if why.id == services.NOT_REVERTED:
        return f"{why.problem} Next: {why.remedy}"
    return f"The revert failed: {why.problem}"
