"""Finds what in a hook's file would end the playbook in the middle of a node, past every rescue."""

from __future__ import annotations

import contextlib
import os
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from ansible.errors import AnsibleError

from ...module_utils.rules.findings import Finding, refuse
from ...module_utils.rules.inputs import settings
from ...module_utils.rules.inputs.settings import PREFIX, Settings
from ..ansible_internals import Context
from ..state.run import Run
from ..task import Task

INCLUDES = ("include_tasks", "import_tasks")
ONCE_FOR_ALL = {
    f"{home}{name}" for home in ("", "ansible.builtin.", "ansible.legacy.") for name in ("pause", "add_host")
}


def paths(chosen: Settings, moment: str) -> list[str]:
    return [os.path.abspath(os.path.expanduser(path)) for path in chosen.hook(moment)]


def words(given: Mapping[str, object]) -> set[str]:
    """All that the hooks' own files mention, such as variables and tags. `check` names a file that is unusable."""
    chosen, found = Settings(**settings.read_values(given)[0]), set[str]()
    for path in [path for moment in settings.HOOKS for path in paths(chosen, moment) if os.path.isfile(path)]:
        with contextlib.suppress(OSError):
            text = Path(path).read_text(encoding="utf-8", errors="replace")
            found.update(re.findall(r"\w+", text), re.findall(r"[\w.-]+", text))
    return found


def _tasks(content: list[Any]) -> Iterator[Mapping[str, Any]]:
    for each in content:
        yield each
        for part in ("block", "rescue", "always"):
            yield from _tasks(each.get(part) or [])


def _included(task: Mapping[str, Any]) -> Iterator[str]:
    """Those whose names need no variable."""
    for action, given in task.items():
        name = given.get("file") if isinstance(given, Mapping) else given
        if action.rpartition(".")[2] in INCLUDES and isinstance(name, str) and "{" not in name:
            yield name


def _parse(context: Context, path: str, seen: tuple[str, ...] = ()) -> list[str]:
    """Raises what Ansible would raise when the file is included. Returns the actions that only `linear` can run."""
    content, folder, found = context.load_tasks(path), os.path.dirname(path), []
    if not isinstance(content, list) or not all(isinstance(each, dict) and "hosts" not in each for each in content):
        raise AnsibleError("it is not a list of tasks")
    context.parse_tasks(content, folder)
    for task in _tasks(content):
        if "notify" in task:
            raise AnsibleError("it uses notify, and a hook has no handlers")
        found += [action for action in sorted(ONCE_FOR_ALL) if action in task]
        for other in (os.path.normpath(os.path.join(folder, name)) for name in _included(task)):
            if os.path.isfile(other) and other not in seen:
                found += _parse(context, other, (*seen, path))
    return found


def _fault(task: Task, variable: str, path: str) -> Finding | None:
    if not os.path.isfile(path):
        remedy = "give the whole path, or one from the folder that ansible-playbook is started in."
        return Finding("bad-input", variable, f"{variable} names {path}, which is not a file.", remedy)
    try:
        actions = _parse(task.context, path)
    except AnsibleError as error:
        # The rest quotes the file, which may hold a secret.
        reason = " ".join(str(error.message).partition("\n\n")[0].split()).rstrip(".")
        return Finding("bad-input", variable, f"Ansible cannot use {path}, which {variable} names: {reason}.")
    with task.run.hooks.edit() as hooks:
        hooks.checked[path] = actions
    return None


def check(task: Task, chosen: Settings) -> None:
    known = task.run.hooks.read().checked
    named = {path: moment for moment in settings.HOOKS for path in paths(chosen, moment) if path not in known}
    refuse([_fault(task, f"{PREFIX}hook_{moment}", path) for path, moment in named.items()])


def against_overlaps(run: Run) -> list[Finding]:
    problem = "{} names {}, and it uses {}, which Ansible cannot run while several agents are upgraded at once."
    remedy = "take it out of the hook. To wait, use wait_for."
    checked, chosen = run.hooks.read().checked, map(run.settings_of, run.setup.read().selected)
    named = {(f"{PREFIX}hook_{x}", path) for each in chosen for x in settings.NODE_HOOKS for path in paths(each, x)}
    uses = [(variable, path, action) for variable, path in sorted(named) for action in checked[path][:1]]
    return [Finding("bad-input", each[0], problem.format(*each), remedy) for each in uses]
