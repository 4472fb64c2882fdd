"""The gates around one node's turn."""

from __future__ import annotations

from functools import partial

from ...module_utils.cluster import nodes, stopped_vms, workloads
from ...module_utils.rules import locks, plans
from ...module_utils.rules import nodes as node_rules
from ...module_utils.rules.findings import RERUN, Failure, Finding, NotYet, hold, refuse, waive
from ...module_utils.rules.gates import AFTER, BEFORE
from ...module_utils.rules.plans import Entry
from ...module_utils.rules.versions import Version
from ..actions import Result
from ..task import Task
from ..waiting import say
from . import gates, volumes


def _entry(task: Task) -> Entry:
    entry = task.upgrade.entry_of(task.remote.name)
    if entry is None or not entry.due:
        raise Failure(Finding("not-planned", task.remote.name, f"The plan has no work for {task.remote.name}."))
    task.waiter.subject = entry.node
    return entry


def look_at_gate(task: Task) -> None:
    entry, live = _entry(task), nodes.every(task.api)
    if entry.role == "agent":
        refuse(node_rules.servers_behind(live, task.settings.target))
    task.change_lock(lambda held: locks.claim(held, entry.node, live, task.settings.waivers))


def _pass_gate(task: Task) -> None:
    task.waiter.until("waiting until the cluster can spare it", partial(look_at_gate, task), task.settings.gate_timeout)


def claim(task: Task) -> Result:
    run, entry = task.upgrade, _entry(task)
    if run.halted:
        raise Failure(Finding("not-planned", entry.node, "The run has already failed, so no further node starts."))
    due = [each for each in run.plan if each.due]
    say(f"Node {due.index(entry) + 1} of {len(due)}: {entry.node}, from {entry.before} to {run.settings.version}")
    task.keep_lock(check_now=False)
    if entry.role == "server" and entry.action == plans.UPGRADE:
        ask_etcd = partial(task.remote.call, "etcd_gate")
        task.waiter.until("waiting until etcd can spare it", ask_etcd, task.settings.gate_timeout)
    run.save("touched", run.host(entry.host).restart_unfinished or entry.action == plans.FINISH)
    run.save("claimed", entry.node)
    _pass_gate(task)
    # An unfinished node is itself what the volumes and the user's gates would wait for.
    if not entry.unfinished and (run.load("longhorn") or task.settings.gates):
        if not task.settings.keep_pods:
            volumes.await_spare(task, entry.node)
        gates.pass_gates(task, entry.node, BEFORE)
        _pass_gate(task)
    turn = {"node": entry.node, "version": run.settings.version, "keep_pods": task.settings.keep_pods}
    return {**turn, "restart": entry.action == plans.UPGRADE}


def recheck(task: Task) -> Result:
    """A drain can take long enough for another node to fail. The host asks etcd again by itself."""
    task.keep_lock(check_now=False)
    name, settings = _entry(task).node, task.settings
    if not settings.keep_pods:
        volumes.await_detach(task, name, settings.waivers, settings.drain_timeout)
    _pass_gate(task)
    return {}


def await_ready(task: Task, entry: Entry, release: Version) -> None:
    timeout = task.settings.start_timeout
    # A Node stays Ready for a while after its kubelet dies. Where a new version cannot vouch for it, a heartbeat must.
    heartbeat, stale = partial(nodes.heartbeat, task.api, entry.node), None
    if entry.before == release.on_node:
        stale = task.waiter.until("reading the Node", heartbeat, timeout)

    def look() -> None:
        node = nodes.read(nodes.fetch(task.api, entry.node))
        lacking = plans.shortfalls(node, None, release) + ([node.problem.rstrip(".")] if node.problem else [])
        if not lacking and stale is not None and heartbeat() == stale:
            lacking = ["its kubelet has not reported since the restart"]
        if lacking:
            problem = f"{entry.node} is not Ready on {release}: {'; '.join(lacking)}."
            remedy = f"see `kubectl describe node {entry.node}` and the kubelet's log, then {RERUN}."
            raise NotYet(Finding("not-started", entry.node, problem, remedy))

    task.waiter.until("waiting for the Node", look, timeout)


def ready(task: Task) -> Result:
    entry, settings = _entry(task), task.settings
    task.keep_lock(check_now=False)
    if entry.action == plans.FINISH:
        settle = partial(task.remote.call, "settle", version=settings.version)
        task.waiter.until("checking the host", settle, settings.start_timeout)
    await_ready(task, entry, settings.target)
    return {}


def give_back(task: Task, name: str, timeout: float) -> None:
    def look() -> None:
        task.change_lock()
        stopped_vms.forget(task.api, name, task.upgrade.id)
        workloads.forget(task.api, name)
        task.change_lock(lambda held: locks.give_back(held, name))

    task.waiter.until("giving the node back", look, timeout)
    task.upgrade.save("claimed", None)


def recover(task: Task, entry: Entry, release: Version) -> None:
    """Wait until the node no longer counts as out, and take it off the lock's list."""
    settings = task.settings

    def look() -> None:
        node = nodes.read(nodes.fetch(task.api, entry.node))
        hold([node_rules.not_ready(node)])
        found = workloads.not_back(task.api, entry.node, task.upgrade.host(entry.host).last_restart)
        hold(waive(found + stopped_vms.not_running(task.api, entry.node, task.upgrade.id), settings.waivers))
        # After a power cut the API goes on calling the node and its pods Ready for most of a minute.
        if task.remote.call("settle", version=str(release))["boot_id"] != node.boot_id:
            problem = f"{entry.node} has rebooted, and its kubelet has not reported since."
            raise NotYet(Finding("not-started", entry.node, problem, f"read the kubelet's log, then {RERUN}."))

    task.waiter.until("waiting for its workloads", look, settings.workload_timeout)
    volumes.await_recovery(task, entry.node)
    gates.pass_gates(task, entry.node, AFTER)
    give_back(task, entry.node, settings.gate_timeout)


def release(task: Task) -> Result:
    entry = _entry(task)
    task.keep_lock(check_now=False)
    recover(task, entry, task.settings.target)
    task.upgrade.append("finished", entry.node)
    return {}
