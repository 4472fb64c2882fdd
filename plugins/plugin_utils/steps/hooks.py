"""Keeps track of the hooks that are running. Their tasks are the user's, and tell the run nothing."""

from __future__ import annotations

import time
from collections.abc import Collection

from ...module_utils.rules.findings import RERUN, Finding
from ...module_utils.rules.plans import node_states
from .. import failures
from ..state.records import RunningHook
from ..state.run import Run
from . import hook_files


def is_due(run: Run, moment: str) -> bool:
    """For the hooks of the whole run, each of which runs once at most."""
    files, hooks = hook_files.paths(run.settings, moment), run.hooks.read()
    return bool(files) and set(files) <= set(hooks.checked) and moment not in hooks.ran


def end(run: Run, host: str, *, ok: bool) -> RunningHook | None:
    with run.hooks.edit() as hooks:
        hook = hooks.running.pop(host, None)
    if hook:
        run.record_step(hook.subject, f"hook {hook.moment}", hook.started, time.time() - hook.clock, ok=ok)
    return hook


def fail(run: Run, host: str, hook: RunningHook, problem: str, remedy: str) -> None:
    finding = Finding("hook-failed", hook.subject, problem, f"{remedy}, then {RERUN}.")
    run.failures.add(failures.of(host, hook.subject, f"hook {hook.moment}", finding))


def fail_past_rescue(run: Run, host: str, why: str) -> None:
    """Ansible skips every rescue for a host that a task cannot reach, so its node stays as it is."""
    if hook := end(run, host, ok=False):
        remedy = "see the task in Ansible's output, fix the connection or the hook"
        fail(run, host, hook, f"evenkeel_hook_{hook.moment} {why}.", remedy)
        if run.node(hook.subject).is_claimed:
            with run.edit_node(hook.subject) as state:
                state.left_as, state.has_slot = f"{hook.subject} {node_states.UNFINISHED}", False


def record_lost(run: Run, present: Collection[str] = ()) -> bool:
    """A hook whose host is no longer `present` in the play has lost it. Between plays, no host is."""
    lost = [host for host in run.hooks.read().running if host not in present]
    for host in lost:
        fail_past_rescue(run, host, "did not finish: a task could not reach its host, or was cut short")
    return bool(lost)
