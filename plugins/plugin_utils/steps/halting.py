"""The rescue of every phase, and what is undone. Nothing here may fail, or the playbook would end without a report."""

from __future__ import annotations

import contextlib
import uuid
from collections.abc import Mapping
from functools import partial
from typing import Any

from ...module_utils.cluster import nodes, pods, released_pods
from ...module_utils.rules import pods as pod_rules
from ...module_utils.rules import proofs, reports
from ...module_utils.rules.findings import Failure, Finding, Trouble
from ...module_utils.rules.plans import Entry
from ...module_utils.rules.versions import Version
from ..actions import Result, record_failure
from ..remote import CALL_SECONDS
from ..run import AT_WORK, CLAIMED, TOUCHED
from ..task import Task
from ..waiting import say
from . import diagnostics, hooks, node, overlap, proof, workloads
from .cordon import restore_vms, set_cordon
from .overlap import STILL_OUT
from .swap import await_restart

UNDO_SECONDS, LONGEST_MESSAGE = 30, 1000
BROKEN = ("not-started", proofs.NOT_WORKING)


def _uncordon(task: Task, name: str) -> tuple[bool, list[str]]:
    def lift() -> bool:
        task.change_lock()
        released_pods.restore(task.api, name)
        return nodes.uncordon(task.api, name, task.upgrade.id)

    return task.waiter.until("uncordoning", lift, UNDO_SECONDS), restore_vms(task, name, task.settings.workload_timeout)


def _return_untouched(task: Task, entry: Entry) -> str:
    with contextlib.suppress(Trouble):
        lifted, vms = _uncordon(task, entry.node)
        node.give_back(task, entry.node, UNDO_SECONDS)
        state = f"{entry.node} is unchanged on {entry.before}{' and has been uncordoned' if lifted else ''}."
        return f"{state} Check that its VMs have started again: {', '.join(vms)}." if vms else state
    left = "may have left it cordoned, or its VMs stopped"
    return f"This run did not restart {entry.node}, and {left}. The next run takes it first."


def _close_broken(task: Task, name: str, trouble_id: str) -> None:
    """Keep new pods off a node that does not work. It may have been uncordoned before that showed."""
    if trouble_id not in BROKEN:
        return
    with contextlib.suppress(Trouble):
        task.waiter.until("checking the lock", task.change_lock, UNDO_SECONDS)
        set_cordon(task, name, cordoned=True)
        if trouble_id == proofs.NOT_WORKING:
            task.waiter.until("telling the host", partial(task.remote.call, "fail_proof"), UNDO_SECONDS)


def _is_empty(task: Task, entry: Entry) -> bool:
    """Whether a revert's killall would take no pod by surprise. An earlier run may have let pods back onto the node."""
    if entry.restarts or task.settings.keep_pods:
        return True
    with contextlib.suppress(Trouble):
        local = task.waiter.until("listing pods", partial(pods.on_node, task.api, entry.node), UNDO_SECONDS)
        going = pod_rules.sort(local, (), pod_rules.Wishes(task.settings.leave_pods)).going
        return all(pod.finished for pod in going)
    return False


def _put_back(task: Task, entry: Entry | None) -> str:
    """The host decides whether that is safe."""
    run, name = task.upgrade, task.waiter.subject
    diagnostics.save_logs(task)
    try:
        arguments = {"version": run.settings.version, "pulse": run.id, "run": run.id if run.locked else ""}
        order = partial(task.remote.call, "put_back", CALL_SECONDS, attempt=uuid.uuid4().hex, **arguments)
        release = Version.parse(task.waiter.until("putting it back", order, UNDO_SECONDS)["release"])
        say(f"{name} does not work, and is being put back on {release}.")
        task.changed = True
        await_restart(task, run.host(task.remote.name), release, task.settings.start_timeout)
    except Trouble as trouble:
        why = trouble.findings[0]
        said = why.problem if why.id == "not-put-back" else f"Putting it back failed: {why.problem}"
        return f"{name} {STILL_OUT} {said}" + (f" Next: {why.remedy}" if why.id == "not-put-back" else "")
    try:
        if entry:
            node.await_ready(task, entry, release)
            proof.prove(task, name, task.settings.start_timeout, task.settings.waivers)
            _uncordon(task, name)
            workloads.await_in_a_run(task, entry, release)
            node.await_storage(task, entry)
            node.give_back(task, name, task.settings.gate_timeout)
            return f"{name} was put back on {release}, and is in service again."
    except Trouble as trouble:
        _close_broken(task, name, trouble.findings[0].id)
        return f"{name} was put back on {release}, but it {STILL_OUT} {trouble.findings[0].problem}"
    return f"{name} was put back on {release}. It {STILL_OUT}"


def _message(result: Mapping[str, Any], failed: Mapping[str, Any]) -> str:
    """A rescue is given the result of a task with no_log whole."""
    if result.get("_ansible_no_log") or failed.get("no_log") or not failed:
        return ""
    # Under `results` a loop has its items, but a package module has lines of text.
    items = [each for each in result.get("results") or () if isinstance(each, Mapping) and each.get("failed")]
    messages = [each.get("msg") for each in items or [result]]
    return "; ".join(str(each)[:LONGEST_MESSAGE] for each in messages if each)


def pass_on(task: Task) -> Result:
    task.is_a_step = False
    return {"failed": True, "msg": task.upgrade.entries("failures")[0]["headline"]}


def _own_failures(task: Task) -> list[dict[str, Any]]:
    return [each for each in task.upgrade.entries("failures") if each["host"] == task.own_host]


def halt(task: Task) -> Result:
    run, step, subject = task.upgrade, task.step, task.waiter.subject
    result, failed = (task.variables.get(f"ansible_failed_{each}") or {} for each in ("result", "task"))
    message = _message(result, failed)
    if run.load(hooks.running(task.own_host)):
        # After an include that fails, Ansible still names the last task that failed before.
        is_stale = str(failed.get("action", "")).endswith("internal_step")
        record_failure(task, hooks.failure(task, {} if is_stale else failed, "" if is_stale else message))
    elif not (_own_failures(task) if run.marked(AT_WORK) else run.failed):
        task.step, problem = "a task", message or "A task failed; see the output above."
        record_failure(task, Failure(Finding("task-failed", task.remote.name, problem)))
    task.step, task.waiter.subject = step, subject
    return {}


def _undo(task: Task, entry: Entry | None, failure: Mapping[str, Any]) -> None:
    run, key = task.upgrade, f"state {task.own_host}"
    cause = failure["findings"][0]["id"]
    did_not_start = cause in BROKEN and failure["step"] in ("restart", "resume", "start", "proof")
    is_upgrade = run.playbook != reports.REBOOT and (entry or not run.host(task.remote.name).round)
    if not (entry and entry.node in run.marked(CLAIMED)) and (entry or not (did_not_start and is_upgrade)):
        return
    task.waiter.subject = run.host(task.remote.name).node
    task.renew_lock()
    if entry and run.overlaps(entry):
        overlap.bar_newcomers(task, run.entries("failures")[0]["headline"])
    diagnostics.save_cluster(task)
    if entry:
        workloads.report_interruptions(task, entry.node)
    # Before the proof, the API may be down with the node.
    if entry and failure["step"] in ("proof", "workloads", "soak"):
        _close_broken(task, entry.node, cause)
        did_not_start = did_not_start and _is_empty(task, entry)
    if did_not_start and is_upgrade:
        run.save(key, _put_back(task, entry))
    elif entry:
        touched = entry.node in run.marked(TOUCHED)
        run.save(key, f"{entry.node} {STILL_OUT}" if touched else _return_untouched(task, entry))
    if entry:
        first = failure["findings"][0]
        story = f"{failure['headline']} [{first['id']}] {run.load(key)} {first['problem']}"
        task.tell(entry.node, "Failed", story, warns=True)


def undo(task: Task) -> Result:
    """Halt, and put the node back into service if no restart began, or if it can safely run its old release."""
    halt(task)
    run, entry = task.upgrade, task.upgrade.entry_of(task.remote.name)
    try:
        _undo(task, entry, (_own_failures(task) or run.entries("failures"))[0])
    finally:
        if entry:
            overlap.leave(task, entry.node)
    # Beside other turns, the report has to wait for them.
    return {"changed": task.changed, "report": not (entry and run.overlaps(entry))}
