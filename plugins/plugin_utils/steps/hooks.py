"""The user's own task files: checked at the start, and framed by two steps when they run."""

from __future__ import annotations

import contextlib
import os
import re
import time
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

from ansible.errors import AnsibleError

from ...module_utils.cluster.api import now
from ...module_utils.rules.findings import RERUN, Failure, Finding, refuse
from ...module_utils.rules.inputs import settings
from ...module_utils.rules.inputs.settings import Settings
from .. import renewer
from ..actions import Result
from ..run import CLAIMED, TOUCHED, Run
from ..task import Task

# For a task that has timed out to reach its rescue.
GRACE_SECONDS = 30
FOR_THE_RUN = ("before_run", "at_end", "on_failure")


def running(host: str) -> str:
    """The key under which the run notes the hook that this host is in."""
    return f"hook {host}"


def _files(chosen: Settings, moment: str) -> list[str]:
    return [os.path.abspath(os.path.expanduser(path)) for path in chosen.hook(moment)]


def words(given: Mapping[str, object]) -> set[str]:
    """All that the hooks' own files mention, such as variables and tags. `check` names a file that is unusable."""
    chosen = Settings(**settings.read_values(given)[0])
    paths = [Path(path) for moment in settings.HOOKS for path in _files(chosen, moment) if os.path.isfile(path)]
    found: set[str] = set()
    for path in paths:
        with contextlib.suppress(OSError):
            text = path.read_text(encoding="utf-8", errors="replace")
            found.update(re.findall(r"\w+", text), re.findall(r"[\w.-]+", text))
    return found


def _fault(task: Task, moment: str, path: str) -> Finding | None:
    variable = f"{settings.PREFIX}hook_{moment}"
    if not os.path.isfile(path):
        remedy = (
            "give the whole path, or one from the folder that ansible-playbook is started in; not from playbook_dir."
        )
        return Finding("bad-input", variable, f"{variable} names {path}, which is not a file.", remedy)
    try:
        for action in task.check_tasks(path):
            task.upgrade.append("once for all", (path, action))
    except AnsibleError as error:
        # The rest quotes the file, which may hold a secret.
        reason = " ".join(str(error.message).partition("\n\n")[0].split()).rstrip(".")
        return Finding("bad-input", variable, f"Ansible cannot use {path}, which {variable} names: {reason}.")
    return None


def check(task: Task, chosen: Settings) -> None:
    known = task.upgrade.entries("good hooks")
    named = {path: moment for moment in settings.HOOKS for path in _files(chosen, moment) if path not in known}
    faults = {path: _fault(task, moment, path) for path, moment in named.items()}
    for path in [path for path in named if not faults[path]]:
        task.upgrade.append("good hooks", path)
    refuse(faults.values())
    actions = dict(task.upgrade.entries("once for all"))
    for moment in [moment for moment in settings.HOOKS if moment not in FOR_THE_RUN]:
        for path in [path for path in _files(chosen, moment) if path in actions]:
            task.upgrade.append("serial hooks", (f"{settings.PREFIX}hook_{moment}", path, actions[path]))


def against_overlaps(run: Run) -> list[Finding]:
    problem = "{} names {}, and it uses {}, which Ansible cannot run while several agents take their turns."
    remedy = "take it out of the hook. To wait, use wait_for."
    uses = dict.fromkeys(map(tuple, run.entries("serial hooks")))
    return [Finding("bad-input", each[0], problem.format(*each), remedy) for each in uses]


def take_up_early(task: Task, given: Mapping[str, object]) -> None:
    """So that a scheduled job with a bad variable does not fail unheard. The full check names this hook's faults."""
    with contextlib.suppress(Failure):
        alone = settings.read({"hook_on_failure": given.get("hook_on_failure")}, with_version=False)
        task.upgrade.save("settings", asdict(alone))
        check(task, alone)


def is_due(run: Run, moment: str) -> bool:
    """For the hooks of the whole run, each of which runs once at most."""
    files = _files(run.settings, moment)
    return bool(files) and set(files) <= set(run.entries("good hooks")) and not run.load(f"ran {moment}")


def _failed_turn(run: Run) -> str:
    """The first node that failed after it had passed its gates."""
    cut_short = set(run.entries("begun")) - set(run.entries("finished"))
    entries = filter(None, (run.entry_of(each["host"]) for each in run.entries("failures")))
    return next((entry.node for entry in entries if entry.node in cut_short), "")


def _context(task: Task, moment: str) -> dict[str, Any]:
    run = task.upgrade
    due = [each.node for each in run.plan if each.due]
    known = {"name": moment, "playbook": run.playbook, "run": run.id, "target": run.settings.version}
    if moment in FOR_THE_RUN:
        node, claimed = _failed_turn(run) if moment == "on_failure" else "", run.marked(CLAIMED)
        return {
            **known,
            **run.load("result", {}),
            "count": len(due),
            "node": node,
            "in_service": node not in claimed if node else not claimed,
        }
    host = run.host(task.remote.name)
    return {**known, "node": host.node, "role": host.role, "number": due.index(host.node) + 1, "count": len(due)}


def enter(task: Task) -> Result:
    run, moment = task.upgrade, task.options["hook"]
    context = _context(task, moment)
    task.waiter.subject, task.is_a_step = "cluster" if moment in FOR_THE_RUN else context["node"], False
    chosen = run.settings if moment in FOR_THE_RUN else task.settings
    run.save(f"ran {moment}", value=True)
    times = {"started": now(), "clock": time.time(), "deadline": time.time() + chosen.hook_timeout + GRACE_SECONDS}
    run.save(running(task.own_host), {"name": moment, "subject": task.waiter.subject, **times})
    if run.locked:
        renewer.renew_while(task, run.path(running(task.own_host)))
        task.keep_lock(check_now=True)
    # A node that may be half patched must not go back into service.
    if moment == "patch":
        run.mark(TOUCHED, context["node"])
    return {"files": _files(chosen, moment), "context": context, "seconds": max(1, round(chosen.hook_timeout))}


def _end(task: Task, *, ok: bool) -> dict[str, Any]:
    run, key = task.upgrade, running(task.own_host)
    hook: dict[str, Any] = run.load(key)
    run.path(key).unlink()
    run.record_step(hook["subject"], f"hook {hook['name']}", hook["started"], time.time() - hook["clock"], ok=ok)
    return hook


def leave(task: Task) -> Result:
    task.is_a_step = False
    _end(task, ok=True)
    return {}


def failure(task: Task, failed: Mapping[str, Any], message: str) -> Failure:
    """Call when a rescue finds a hook running."""
    hook = _end(task, ok=False)
    task.waiter.subject, task.step = hook["subject"], f"hook {hook['name']}"
    name = f"The task {failed.get('name') or failed.get('action')!r}" if failed else "A task"
    problem = f"{name} of {settings.PREFIX}hook_{hook['name']} failed{f': {message}' if message else '.'}"
    return Failure(Finding("hook-failed", hook["subject"], problem, f"mend the cause or the hook, then {RERUN}."))
