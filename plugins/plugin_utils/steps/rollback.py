"""The work of evenkeel.cluster.rollback."""

from __future__ import annotations

import uuid
from dataclasses import asdict, replace
from functools import partial

from ...module_utils.cluster import lock, nodes, rolling_reboots, stopped_vms, workloads
from ...module_utils.cluster.api import now
from ...module_utils.cluster.shutdown import Shutdown
from ...module_utils.rules.findings import RERUN, Failure, Finding, Trouble, hold, refuse, waive, warning
from ...module_utils.rules.hosts import backups
from ...module_utils.rules.hosts.hosts import Rollback
from ...module_utils.rules.plans import plans
from ...module_utils.rules.plans.locks import Lock
from ...module_utils.rules.releases.versions import Version
from ..actions import Result
from ..config import host_secrets
from ..run import CLAIMED
from ..task import Task
from . import cluster_proof
from .cordon import restore_vms

RESTORE_SECONDS = 3600


def begin(task: Task) -> Result:
    run, host = task.upgrade, task.upgrade.host(task.remote.name)
    task.renew_lock()
    backup, (name, number) = run.load("backup"), run.load("rollback")
    record = Rollback(name, backup["id"], run.plan[0].node, backup["releases"][host.node], host.role, number=number)
    seen = host.rollback.id if host.rollback else ""
    return {"changed": task.remote.call("begin_rollback", record=asdict(record), name=seen, run=run.id)["changed"]}


def stop_workloads(task: Task) -> Result:
    """As far as the cluster still can: a rollback is for clusters that are broken."""
    run = task.upgrade
    task.waiter.subject = "cluster"
    if not run.locked:
        return {}
    task.renew_lock()
    leave = [pod for name in run.load("selected") for pod in run.load(f"options {name}")["leave_pods"]]
    try:
        task.waiter.until("stopping the workloads", Shutdown(task.api, run.id, leave).look, task.settings.drain_timeout)
    except Trouble as trouble:
        if trouble.findings[0].id == "lock-lost":
            raise
        task.warn(
            [
                warning(
                    "drain-skipped", "cluster", f"Not every pod or volume let go in time: {trouble.findings[0].problem}"
                )
            ]
        )
    # The lock goes with the datastore.
    run.save("locked", value=False)
    return {"changed": True}


def _reach(task: Task, state: str, doing: str, timeout: float) -> Result:
    run = task.upgrade
    task.waiter.subject = run.host(task.remote.name).node
    call = partial(task.remote.call, "roll_back", name=state, attempt=uuid.uuid4().hex, run=run.id, heartbeat=run.id)
    try:
        answer = task.waiter.until(doing, call, timeout)
    except Failure as failure:
        if failure.findings[0].id == "restore-failed":
            host_secrets.quote_log(task.remote, failure, host_secrets.RESET)
        raise
    run.remember(replace(run.host(task.remote.name), pause_image=answer["pause_image"]))
    task.warn([Finding(**each) for each in answer["notes"]])
    return {"changed": answer["changed"]}


def stop(task: Task) -> Result:
    return _reach(task, Rollback.STOPPED, "stopping, and putting the old files back", task.settings.start_timeout)


def _await_user(task: Task) -> None:
    """A waiver that was given before every node had stopped cannot mean that the restore has been done."""
    run = task.upgrade
    problem = "Every node is stopped and has its old release. The datastore is external, so only you can restore it."
    finding = Finding("restore-yours", "datastore", problem, "restore it now, and confirm that.", waivable=True)
    found = waive([finding], run.settings.waivers if run.load("stopped before") == len(run.plan) else [])
    refuse(found)
    run.note(found)


def start(task: Task) -> Result:
    run, timeout = task.upgrade, task.settings.start_timeout
    if task.remote.name != run.plan[0].host:
        return _reach(task, Rollback.STARTED, "starting", timeout)
    if run.load("backup")["datastore"] == backups.EXTERNAL:
        _await_user(task)
    return _reach(task, Rollback.STARTED, "restoring the backup, and starting", timeout + RESTORE_SECONDS)


def _await_nodes(task: Task) -> None:
    """The backup calls every Node Ready on its old release, so only a new heartbeat proves anything."""
    run, timeout = task.upgrade, task.settings.start_timeout
    releases = run.load("backup")["releases"]
    stale = task.waiter.until("reading the Nodes", partial(nodes.heartbeats, task.api), timeout)

    def look() -> None:
        beats, live, found = nodes.heartbeats(task.api), {node.name: node for node in nodes.every(task.api)}, []
        for name in (entry.node for entry in run.plan):
            node, release = live.get(name), Version.parse(releases[name])
            lacking = [*plans.shortfalls(node, None, release), node.problem] if node else ["it has no Node"]
            lacking += ["its kubelet has not reported yet"] if beats.get(name) == stale.get(name) else []
            if any(lacking):
                problem = f"{name} is not Ready on {release}: {'; '.join(filter(None, lacking)).rstrip('.')}."
                found.append(Finding("not-started", name, problem, f"read its kubelet's log, then {RERUN}."))
        hold(found)

    task.waiter.until("waiting for the Nodes", look, timeout)


def recover(task: Task) -> Result:
    """The backup has brought back the lock of the run that took it, and whatever that run had marked."""
    run = task.upgrade
    task.waiter.subject = "cluster"
    mine = partial(lock.update, task.api, lambda _: Lock(run.id, run.settings.version, now(), now()))
    task.waiter.until("replacing the lock", mine, task.settings.start_timeout)
    run.save("locked", value=True)
    task.keep_lock(check_now=False)
    _await_nodes(task)
    for node in task.waiter.until("reading the Nodes", lambda: nodes.every(task.api)):
        if node.marked:
            run.mark(CLAIMED, node.name)
            task.waiter.until("uncordoning", partial(nodes.uncordon, task.api, node.name, run.id))
            restore_vms(task, node.name, task.settings.workload_timeout)
            task.waiter.until("clearing the Node", partial(stopped_vms.forget, task.api, node.name, run.id))
            task.waiter.until("clearing the Node", partial(workloads.forget, task.api, node.name))
    task.waiter.until("closing any round of reboots", partial(rolling_reboots.close, task.api))
    cluster_proof.plan_comparison(task)
    run.save("verified", value=True)
    return {"changed": True}


def close(task: Task) -> Result:
    run = task.upgrade
    task.waiter.subject = run.host(task.remote.name).node
    task.keep_lock(check_now=False)
    task.waiter.until("checking the host", partial(task.remote.call, "close_rollback", run=run.id))
    if task.remote.name == run.plan[0].host:
        cluster_proof.finish(task)
    run.append("finished", task.waiter.subject)
    return {"changed": True}
