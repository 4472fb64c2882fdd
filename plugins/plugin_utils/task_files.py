"""Finds what in a user's task file would end the playbook in the middle of a node, past every rescue."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping
from typing import Any

from ansible.errors import AnsibleError
from ansible.playbook.helpers import load_list_of_blocks

INCLUDES = ("include_tasks", "import_tasks")
ONCE_FOR_ALL = {
    f"{home}{name}" for home in ("", "ansible.builtin.", "ansible.legacy.") for name in ("pause", "add_host")
}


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


def check(path: str, loader: Any, play: Any, variables: Any, seen: tuple[str, ...] = ()) -> list[str]:
    """Raises what Ansible would raise when the file is included. Returns the actions that only `linear` can run."""
    content, folder, home = loader.load_from_file(path), os.path.dirname(path), loader.get_basedir()
    if not isinstance(content, list) or not all(isinstance(each, dict) and "hosts" not in each for each in content):
        raise AnsibleError("it is not a list of tasks")
    loader.set_basedir(folder)
    try:
        load_list_of_blocks(content, play, loader=loader, variable_manager=variables)
    finally:
        loader.set_basedir(home)
    found = []
    for task in _tasks(content):
        if "notify" in task:
            raise AnsibleError("it uses notify, and a hook has no handlers")
        found += [action for action in task if action in ONCE_FOR_ALL]
        for other in (os.path.normpath(os.path.join(folder, name)) for name in _included(task)):
            if os.path.isfile(other) and other not in seen:
                found += check(other, loader, play, variables, (*seen, path))
    return found
