"""The rescue of every phase, and what is undone. Nothing here may fail, or the playbook would end without a report."""

from __future__ import annotations

import contextlib
from collections.abc import Mapping
from functools import partial
from typing import Any

from ...module_utils.cluster import pods
from ...module_utils.rules.drains import pods as pod_rules
from ...module_utils.rules.findings import Failure, Finding, Trouble
from ...module_utils.rules.plans.plans import Entry
from ...module_utils.rules.reports import reports
from ..actions import Result, record_failure
from ..run import AT_WORK, CLAIMED, TOUCHED
from ..task import Task
from . import diagnostics, hooks, node, overlap, reverting, workloads
from .overlap import STILL_OUT
from .reverting import BROKEN, UNDO_SECONDS

LONGEST_MESSAGE = 1000


def _return_untouched(task: Task, entry: Entry) -> str:
    with contextlib.suppress(Trouble):
        lifted, vms = reverting.uncordon(task, entry.node)
        node.give_back(task, entry.node, UNDO_SECONDS)
        state = f"{entry.node} is unchanged on {entry.before}{' and has been uncordoned' if lifted else ''}."
        return f"{state} Check that its VMs have started again: {', '.join(vms)}." if vms else state
    left = "may have left it cordoned, or its VMs stopped"
    return f"This run did not restart {entry.node}, and {left}. The next run takes it first."


def _is_empty(task: Task, entry: Entry) -> bool:
    """Whether a revert's killall would take no pod by surprise. An earlier run may have let pods back onto the node."""
    if entry.restarts or task.settings.keep_pods:
        return True
    with contextlib.suppress(Trouble):
        local = task.waiter.until("listing pods", partial(pods.on_node, task.api, entry.node), UNDO_SECONDS)
        going = pod_rules.sort(local, (), pod_rules.DrainOptions(task.settings.leave_pods)).going
        return all(pod.finished for pod in going)
    return False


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
    if entry and (failure["step"] in ("proof", "workloads", "soak") or not entry.restarts):
        reverting.close_broken(task, entry.node, cause)
        did_not_start = did_not_start and _is_empty(task, entry)
    if did_not_start and is_upgrade:
        run.save(key, reverting.revert(task, entry))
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
    reports_now = not (entry and run.overlaps(entry))
    return {"changed": task.changed, "report": reports_now, "reverted": bool(run.load(reverting.REVERTED_WITHOUT_API))}
