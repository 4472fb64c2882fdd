"""Saves diagnostics of a node that has failed, and decides what to undo."""

from __future__ import annotations

import contextlib
from functools import partial

from ..module_utils.cluster import pods
from ..module_utils.rules.drains import pods as pod_rules
from ..module_utils.rules.drains.pods import DrainOptions
from ..module_utils.rules.findings import Trouble
from ..module_utils.rules.hosts.hosts import Host
from ..module_utils.rules.plans import locks, node_states
from ..plugin_utils.actions import Result, action
from ..plugin_utils.state.run import Run
from ..plugin_utils.steps import claims, cordon, diagnostics, interruptions
from ..plugin_utils.task import Task

NOTE_SECONDS = 10


def _is_empty(task: Task) -> bool:
    """Whether a revert's killall would take no pod by surprise. An earlier run may have let pods back onto the node."""
    if task.entry.restarts or task.settings.keep_pods:
        return True
    with contextlib.suppress(Trouble):
        local = task.waiter.until("listing pods", partial(pods.on_node, task.api, task.entry.node), cordon.UNDO_SECONDS)
        return all(pod.finished for pod in pod_rules.sort(local, (), DrainOptions(task.settings.leave_pods)).going)
    return False


def _secure_claimed_node(task: Task, name: str, cause: str) -> None:
    task.renew_lock()
    if task.run.overlaps(name):
        headline = task.run.failures.read()[0].headline
        with contextlib.suppress(Trouble):
            note = partial(task.change_lock, lambda held: locks.fail(held, headline))
            task.waiter.until("recording the failure", note, NOTE_SECONDS)
    diagnostics.save_cluster(task)
    interruptions.report_interruptions(task, name)
    # Until the node was Ready, the API may be down with it.
    if cause in node_states.BROKEN and (task.run.node(name).was_ready or not task.entry.restarts):
        cordon.close_broken_node(task, name, cause)


def _can_revert_unclaimed(run: Run, host: Host) -> bool:
    return (run.kind.upgrades and not host.round) or run.kind.configures


def diagnose(task: Task) -> Result:
    run, host, recorded = task.run, task.run.host(task.remote.name), task.run.failures.read()
    name, state, undo = host.node, run.node(host.node), ""
    task.waiter.subject = name
    cause = next((each for each in reversed(recorded) if each.host == host.name), recorded[0]).findings[0].id
    if state.is_claimed:
        _secure_claimed_node(task, name, cause)
        can_revert = (run.kind.upgrades or run.kind.configures) and cause in node_states.BROKEN and _is_empty(task)
        undo = node_states.what_to_undo(state, cause, can_revert=can_revert)
    elif state.may_have_changed and cause in node_states.BROKEN and _can_revert_unclaimed(run, host):
        # This is the server that the API waits for, and so it has no claim.
        undo = node_states.REVERT
    with run.edit_node(name) as edited:
        edited.undo = undo
    return {"claim": claims.token(task, name), "action": undo}


ActionModule = action(diagnose, "undo")
