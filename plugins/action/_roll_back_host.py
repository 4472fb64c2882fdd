"""Takes a host to the next state of its rollback."""

from __future__ import annotations

import uuid
from dataclasses import replace
from functools import partial

from ..module_utils.host import operations
from ..module_utils.rules.findings import Failure, Finding, refuse, waive
from ..module_utils.rules.hosts import backups
from ..module_utils.rules.hosts.hosts import Host, Rollback
from ..plugin_utils.actions import Result, action
from ..plugin_utils.config import host_secrets
from ..plugin_utils.state.run import Run
from ..plugin_utils.steps import baseline
from ..plugin_utils.task import Task

RESTORE_SECONDS = 3600


def _begin(task: Task, host: Host) -> bool:
    run, plan = task.run, task.run.rollback
    task.renew_lock()
    release, earlier_id = plan.backup.releases[host.node], host.rollback.id if host.rollback else ""
    wanted = Rollback(plan.id, plan.backup.id, run.entries[0].node, release, host.role, number=plan.number)
    wanted.servers_release = run.settings.version
    return bool(
        task.remote.call(operations.begin_rollback, wanted=wanted, earlier_id=earlier_id, run=run.id)["changed"]
    )


def _reach(task: Task, host: Host, state: str, doing: str, timeout: float) -> bool:
    task.remote.heartbeat = task.run.id
    call = partial(task.remote.call, operations.roll_back, state=state, attempt=uuid.uuid4().hex, run=task.run.id)
    try:
        answer = task.waiter.until(doing, call, timeout)
    except Failure as failure:
        if failure.findings[0].id == "restore-failed":
            host_secrets.quote_log(task.remote, failure, host_secrets.RESET)
        raise
    task.run.remember(replace(host, pause_image=answer["pause_image"]))
    task.warn([Finding(**each) for each in answer["notes"]])
    return bool(answer["changed"])


def _stop(task: Task, host: Host) -> bool:
    return _reach(task, host, Rollback.STOPPED, "stopping, and restoring the old files", task.settings.start_timeout)


def _require_users_restore(run: Run) -> None:
    """A waiver that was given before every node had stopped cannot mean that the restore has been done."""
    problem = "Every node is stopped and has its old release. The datastore is external, so only you can restore it."
    finding = Finding("restore-yours", "datastore", problem, "restore it now, and confirm that.", waivable=True)
    found = waive([finding], run.settings.waivers if run.rollback.stopped_hosts == len(run.entries) else [])
    refuse(found)
    run.findings.add(*found)


def _start(task: Task, host: Host) -> bool:
    run, timeout = task.run, task.settings.start_timeout
    if host.name != run.entries[0].host:
        return _reach(task, host, Rollback.STARTED, "starting", timeout)
    if run.rollback.backup.datastore == backups.EXTERNAL:
        _require_users_restore(run)
    return _reach(task, host, Rollback.STARTED, "restoring the backup, and starting", timeout + RESTORE_SECONDS)


def _close(task: Task, host: Host) -> bool:
    task.keep_lock(check_now=False)
    task.waiter.until("checking the host", partial(task.remote.call, operations.close_rollback, run=task.run.id))
    if host.name == task.run.entries[0].host:
        baseline.close(task)
    with task.run.edit_node(host.node) as state:
        state.is_finished = True
    return True


STEPS = {
    Rollback.BEGUN: ("rollback journal", _begin),
    Rollback.STOPPED: ("stop", _stop),
    Rollback.STARTED: ("restore and start", _start),
    Rollback.DONE: ("closing", _close),
}


def advance(task: Task) -> Result:
    host, (task.step, step) = task.run.host(task.remote.name), STEPS[task.options["state"]]
    task.waiter.subject = host.node
    return {"changed": step(task, host)}


ActionModule = action(advance, "rollback")
