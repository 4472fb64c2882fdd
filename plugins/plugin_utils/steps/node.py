"""The gates around one node's turn."""

from __future__ import annotations

import time
from functools import partial

from ...module_utils.cluster import nodes, replacements, stopped_vms, workloads
from ...module_utils.rules import turns
from ...module_utils.rules.findings import Failure, Finding, hold, refuse, waive
from ...module_utils.rules.hosts import key_rotations
from ...module_utils.rules.inputs import reboot_modes
from ...module_utils.rules.inputs.gates import AFTER, BEFORE
from ...module_utils.rules.plans import locks, plans
from ...module_utils.rules.plans import nodes as node_rules
from ...module_utils.rules.plans.plans import Entry
from ...module_utils.rules.releases.versions import Version
from ..actions import Result
from ..run import CLAIMED, DRAINED, TOUCHED, Run
from ..task import Task
from ..waiting import say
from . import gates, overlap, pacing, proof, rebooting, starts, volumes
from .workloads import await_in_a_run

# How long a controller and the scheduler may take over a replacement. A StatefulSet may make none for now.
SCHEDULING_SECONDS = 10


def _entry(task: Task) -> Entry:
    entry = task.upgrade.entry_of(task.remote.name)
    if entry is None or not entry.due:
        raise Failure(Finding("not-planned", task.remote.name, f"The plan has no work for {task.remote.name}."))
    task.waiter.subject = entry.node
    return entry


def look_at_gate(task: Task) -> None:
    entry, live = _entry(task), nodes.every(task.api)
    if entry.role == "agent" and not entry.release:
        refuse(node_rules.servers_behind(live, task.settings.target))
    if entry.role == "server" and entry.restarts:
        rotations = (key_rotations.key_rotation(each.name, each.encryption) for each in live)
        hold(waive(filter(None, rotations), task.settings.waivers))
    limit = overlap.limit(task, entry)
    task.change_lock(lambda held: locks.claim(held, entry.node, live, task.settings.waivers, limit))


def _pass_gate(task: Task) -> None:
    task.waiter.until("waiting until the cluster can spare it", partial(look_at_gate, task), task.settings.gate_timeout)


def look_again(task: Task) -> None:
    """Until the cordon, Longhorn may give the node a replica of a volume that another node which is out holds too."""
    if task.upgrade.load("longhorn") and task.upgrade.overlaps(_entry(task)):
        _pass_gate(task)


def _goal(run: Run, entry: Entry) -> str:
    if entry.action == plans.UPGRADE:
        return f"from {entry.before} to {run.settings.version}"
    return f"{entry.action} on {run.release_of(entry)}"


def _pass_gates(task: Task, entry: Entry) -> None:
    run, settings = task.upgrade, task.settings
    if entry.role == "server" and entry.restarts:
        ask_etcd = partial(task.remote.call, "etcd_gate")
        task.waiter.until("waiting until etcd can spare it", ask_etcd, task.settings.gate_timeout)
    was_patched = entry.unfinished and bool(task.settings.hook_patch)
    is_touched = run.host(entry.host).restart_unfinished or entry.action == plans.FINISH or was_patched
    run.mark(TOUCHED, entry.node, value=is_touched)
    run.mark(CLAIMED, entry.node)
    _pass_gate(task)
    # An unfinished node is itself what the volumes and the user's gates would wait for.
    if not entry.unfinished and (volumes.is_present(run) or task.settings.gates):
        if not task.settings.keep_pods:
            volumes.await_spare(task, entry.node)
        gates.pass_gates(task, entry.node, BEFORE)
        _pass_gate(task)
    if entry.restarts:
        starts.require_startable(task, run.host(entry.host), run.release_of(entry), settings.waivers, settings.reboot)


def _may_start(task: Task, entry: Entry) -> bool:
    run = task.upgrade
    # A hook's task that cannot reach its host skips every rescue.
    if not run.overlaps(entry) and run.marked(CLAIMED):
        raise Failure(Finding("not-planned", entry.node, "The run has already failed, so no further node starts."))
    task.keep_lock(check_now=False)
    if not overlap.enter(task, entry) or pacing.pauses(task, entry):
        return False
    say(f"{_place(run, entry)}: {entry.node}, {_goal(run, entry)}")
    _pass_gates(task, entry)
    # The gates can take hours.
    if (run.failed and not entry.unfinished) or pacing.pauses(task, entry):
        give_back(task, entry.node, task.settings.gate_timeout)
        return False
    return True


def _place(run: Run, entry: Entry) -> str:
    due = [each for each in run.plan if each.due]
    return f"Node {due.index(entry) + 1} of {len(due)}"


def claim(task: Task) -> Result:
    run, settings = task.upgrade, task.settings
    if run.is_stopping or not _may_start(task, _entry(task)):
        task.is_a_step = False
        return {"parts": overlap.withdraw(task)}
    entry = _entry(task)
    place = _place(run, entry)
    run.append("begun", entry.node)
    # Staging tells a host which run may restart it.
    if not entry.staged:
        task.waiter.until("telling the host", partial(task.remote.call, "admit", run=run.id))
        task.keep_lock(check_now=True)
    task.tell(entry.node, "Started", f"{place}: {_goal(run, entry)}.")
    if settings.keep_pods and entry.restarts:
        task.waiter.until("marking the Node", partial(workloads.mark, task.api, entry.node))
    parts = turns.parts(entry, settings, soaks=pacing.soak_seconds(task, entry) > 0)
    turn = {"node": entry.node, "version": str(run.release_of(entry)), "keep_pods": settings.keep_pods}
    return {**turn, "parts": parts, "restart": turns.restart_title(entry, settings.reboot)}


def _await_replacements(task: Task, name: str) -> None:
    """If they cannot start, the node is still as it was, and can take the pods back."""
    patient_until = time.monotonic() + SCHEDULING_SECONDS

    def look() -> None:
        out, is_early = {name, *overlap.companions(task, name)}, time.monotonic() < patient_until
        hold(waive(replacements.not_started(task.api, name, out, awaits_scheduling=is_early), task.settings.waivers))

    timeout = task.settings.workload_timeout
    task.waiter.until("waiting for the evicted pods' replacements", look, timeout)


def recheck(task: Task) -> Result:
    """A drain or a hook can take long enough for another node to fail. The host asks etcd again by itself."""
    task.keep_lock(check_now=False)
    name, settings = _entry(task).node, task.settings
    if not settings.keep_pods:
        volumes.await_detach(task, name, settings.waivers, settings.drain_timeout)
        if name not in task.upgrade.marked(TOUCHED):
            _await_replacements(task, name)
        if name not in task.upgrade.marked(DRAINED):
            task.upgrade.mark(DRAINED, name)
            task.tell(name, "Drained", "Its pods have left, and their volumes are detached.")
    _pass_gate(task)
    return {}


def await_ready(task: Task, entry: Entry, release: Version) -> None:
    timeout = task.settings.start_timeout
    # A Node stays Ready for a while after its kubelet dies. Where a new version cannot vouch for it, a heartbeat must.
    heartbeat, stale = partial(nodes.heartbeat, task.api, entry.node), None
    if entry.before == release.on_node:
        stale = task.waiter.until("reading the Node", heartbeat, timeout)
    proof.await_node(task, entry.node, release, timeout, stale)


def ready(task: Task) -> Result:
    run, entry, settings = task.upgrade, _entry(task), task.settings
    release = run.release_of(entry)
    task.keep_lock(check_now=False)
    if entry.action == plans.FINISH:
        settle = partial(task.remote.call, "settle", version=str(release))
        answer = task.waiter.until(
            "checking the host", rebooting.through_reboot(settle, settings.reboot), settings.start_timeout
        )
        current = rebooting.current(run)
        was_only_patched = current and current.mode == reboot_modes.IF_REQUIRED and not answer["rebooted"]
        if not was_only_patched:
            run.save(f"turn {entry.node}", "rebooted" if answer["rebooted"] else "restarted")
    await_ready(task, entry, release)
    done = run.load(f"turn {entry.node}")
    task.tell(entry.node, "Ready", f"It {f'has {done}, and ' if done else ''}is Ready on {release}.")
    return {}


def give_back(task: Task, name: str, timeout: float) -> None:
    def look() -> None:
        task.change_lock()
        stopped_vms.forget(task.api, name, task.upgrade.id)
        workloads.forget(task.api, name)
        task.change_lock(lambda held: locks.give_back(held, name))

    task.waiter.until("giving the node back", look, timeout)
    task.upgrade.unmark(CLAIMED, name)


def await_storage(task: Task, entry: Entry) -> None:
    volumes.await_recovery(task, entry.node)
    gates.pass_gates(task, entry.node, AFTER)


def soak(task: Task) -> Result:
    entry = _entry(task)
    task.keep_lock(check_now=False)
    pacing.soak(task, entry)
    await_in_a_run(task, entry, task.upgrade.release_of(entry))
    return {}


def release(task: Task) -> Result:
    """Wait until the node no longer counts as out, and take it off the lock's list."""
    entry = _entry(task)
    task.keep_lock(check_now=False)
    await_storage(task, entry)
    rebooting.mark_done(task, entry.node)
    give_back(task, entry.node, task.settings.gate_timeout)
    task.upgrade.append("finished", entry.node)
    task.tell(entry.node, "Finished", "It is in service, and its workloads and volumes have recovered.")
    overlap.leave(task, entry.node)
    return {}
