"""Records the failure that has led to a rescue, after which no node starts."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from ..module_utils.rules.findings import Finding
from ..module_utils.rules.inputs.settings import PREFIX
from ..plugin_utils import failures
from ..plugin_utils.actions import Result, action
from ..plugin_utils.ansible_internals import is_censored
from ..plugin_utils.state.records import FailedStep
from ..plugin_utils.state.run import Run
from ..plugin_utils.steps import hooks
from ..plugin_utils.task import Task

LONGEST_MESSAGE = 1000


def _failed_parts(result: Mapping[str, Any]) -> list[Mapping[str, Any]]:
    # Under `results` a loop has its items, but a package module has lines of text.
    return [each for each in result.get("results") or () if isinstance(each, Mapping) and each.get("failed")] or [
        result
    ]


def _message(result: Mapping[str, Any], failed_task: Mapping[str, Any]) -> str:
    if is_censored(result) or failed_task.get("no_log") or not failed_task:
        return ""
    return "; ".join(str(each["msg"])[:LONGEST_MESSAGE] for each in _failed_parts(result) if each.get("msg"))


def _with_reason(run: Run, failure: FailedStep) -> FailedStep:
    """A host that cannot be read may be out for repair. The servers have been read by now, and know that."""
    is_unread = failure.step == "discovery" and not run.kind.brings_back
    out = run.taken_out.get(failure.host) if is_unread else None
    return replace(failure, findings=[out.finding()]) if out else failure


def record(task: Task) -> Result:
    """Ansible may bring a host here for another host's failure, with no result or with one from earlier."""
    run, host = task.run, task.remote.name
    result, failed_task = (task.variables.get(f"ansible_failed_{each}") or {} for each in ("result", "task"))
    ids = {each["failure_id"] for each in _failed_parts(result) if "failure_id" in each}
    is_stale = bool(ids) and ids <= {each.id for each in run.failures.read()}
    raised = [] if is_stale else [each for each in run.raised.read() if each.id in ids]
    message = "" if is_stale else raised[0].findings[0].problem if raised else _message(result, failed_task)
    entry = run.entry_of(host)
    if hook := hooks.end(run, host, ok=False):
        name = failed_task.get("name") or failed_task.get("action")
        problem = f"{f'The task {name!r}' if name and not is_stale else 'A task'} of {PREFIX}hook_{hook.moment} failed"
        hooks.fail(run, host, hook, f"{problem}: {message}" if message else f"{problem}.", "fix the cause or the hook")
    elif raised:
        run.failures.add(*(_with_reason(run, each) for each in raised))
    elif (result and not is_stale) or (entry and run.node(entry.node).has_slot and not run.failed):
        finding = Finding("task-failed", host, message or "A task failed; see the output above.")
        run.failures.add(failures.of(host, entry.node if entry else host, "a task", finding))
    return {}


ActionModule = action(record, "rescue", is_timed=False)
