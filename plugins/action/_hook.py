"""Tells the run that a hook begins or has ended."""

from __future__ import annotations

import time
from typing import Any

from ..module_utils.cluster.api import now
from ..module_utils.rules.findings import Trouble
from ..module_utils.rules.inputs import settings
from ..plugin_utils import renewer
from ..plugin_utils.actions import Result, action
from ..plugin_utils.state.records import RunningHook
from ..plugin_utils.state.run import Run
from ..plugin_utils.steps import hook_files, hooks
from ..plugin_utils.task import Task

# For a task that has timed out to reach its rescue.
GRACE_SECONDS = 30


def _failed_node(run: Run) -> str:
    """The first node that failed after it had passed its gates."""
    cut_short = run.nodes_where(lambda state: state.has_passed_gates and not state.is_finished)
    return next((each.subject for each in run.failures.read() if each.subject in cut_short), "")


def _context(task: Task, moment: str) -> dict[str, Any]:
    """The variable evenkeel_hook."""
    run, due = task.run, [each.node for each in task.run.entries if each.due]
    known = {
        "name": moment,
        "playbook": run.kind.name,
        "run": run.id,
        "target": run.settings.version,
        "count": len(due),
    }
    if moment in settings.NODE_HOOKS:
        entry = task.entry
        own = {"node": entry.node, "role": entry.role, "number": due.index(entry.node) + 1}
        return {**known, **own, "release": entry.release or run.release}
    node, claimed = _failed_node(run), run.nodes_where(lambda state: state.is_claimed)
    return {
        **known,
        **run.outcome.read().result,
        "node": node,
        "in_service": node not in claimed if node else not claimed,
    }


def _begin(task: Task, moment: str) -> Result:
    run, host, context = task.run, task.remote.name, _context(task, moment)
    is_for_node = moment in settings.NODE_HOOKS
    chosen, task.waiter.subject = (task.settings, task.entry.node) if is_for_node else (run.settings, "cluster")
    hook = RunningHook(
        moment, task.waiter.subject, now(), time.time(), time.time() + chosen.hook_timeout + GRACE_SECONDS
    )
    with run.hooks.edit() as state:
        state.running[host] = hook
        state.ran.add(moment)
    if run.locked:
        renewer.renew_while(task, lambda: run.hooks.read().running.get(host) == hook)
        try:
            task.keep_lock(check_now=True)
        except Trouble:
            # This is no failure of the hook.
            hooks.end(run, host, ok=False)
            raise
    # A node that may be half patched must not go back into service.
    if moment == "patch":
        with run.edit_node(task.entry.node) as node:
            node.may_have_changed = True
    return {
        "files": hook_files.paths(chosen, moment),
        "context": context,
        "seconds": max(1, round(chosen.hook_timeout)),
    }


def mark(task: Task) -> Result:
    if task.options["state"] == "running":
        return _begin(task, task.options["moment"])
    hooks.end(task.run, task.remote.name, ok=True)
    return {}


ActionModule = action(mark, "hook", is_timed=False)
