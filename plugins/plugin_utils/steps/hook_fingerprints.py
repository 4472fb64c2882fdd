"""Tells whether a node's hooks, or the files that they use, have changed between two runs."""

from __future__ import annotations

import contextlib
import glob
import hashlib
import os
import re
from collections.abc import Iterator, Mapping
from itertools import islice
from pathlib import Path
from typing import Any

from ansible.errors import AnsibleError

from ...module_utils.host import system
from ...module_utils.rules.inputs import settings
from ..ansible_internals import roles_path
from ..task import Task
from . import hook_files

BESIDE, MOST_FILES = ("files", "templates"), 5000
_LOOKUP = re.compile(r"\b(?:lookup|query|q)\s*\(")
# Their values name something on the controller.
_KEYS = re.compile(r"(?:[\w.]+\.)?(?:src|file|(?:include|import)_(?:tasks|vars))")
_LOOPS = re.compile(r"loop|with_\w+")
_FIRST_WORD = re.compile(r"(?:\{\{.*?\}\}|\S)+")
_IN_TEXT = re.compile(r"""\b(?:src|file)=(\S+)|(?:file|template|fileglob)["'], *["']([^"']+)""")


def _names(data: Any, key: str = "") -> Iterator[str]:
    """Whatever may be the name of a file or a role."""
    if isinstance(data, Mapping) and not data.get("remote_src") and not key.endswith(("fetch", "slurp")):
        if key.endswith("_role"):
            yield from (os.path.join(folder, str(data.get("name"))) for folder in ("roles", *roles_path()))
        own = [x for name, value in data.items() for x in _names(value, key if key.endswith("script") else str(name))]
        yield from own
        # Only then do a loop's items name anything on the controller.
        if any("item" in name for name in own):
            yield from (x for name, value in data.items() if _LOOPS.fullmatch(str(name)) for x in _names(value, "src"))
    elif isinstance(data, list):
        for each in data:
            yield from _names(each, key)
    elif isinstance(data, str):
        yield from (name for match in _IN_TEXT.findall(data) for name in match if name)
        if _KEYS.fullmatch(key):
            yield data
        if key.endswith("script") and (command := _FIRST_WORD.match(data)):
            yield command.group()


def _patterns(task: Task, host: str, name: str, folder: Path) -> list[str]:
    """What cannot be filled in, such as a loop's item, may be any file there. No lookup is run."""
    if "{" not in name:
        return [name]
    with contextlib.suppress(Exception):
        if not _LOOKUP.search(name):
            return [task.context.render(host, name, str(folder))]
    known = os.path.dirname(
        name.replace("{{ playbook_dir }}", str(task.variables.get("playbook_dir"))).partition("{")[0]
    )
    return [known] if known else list(BESIDE)


def _used_by(task: Task, host: str, path: Path, seen: set[Path]) -> Iterator[Path]:
    homes = [path.parent, Path(str(task.variables.get("playbook_dir", ".")))]
    places = [glob.escape(str(home / each)) for home in homes for each in ("", *BESIDE)]
    content = None
    with contextlib.suppress(AnsibleError):
        content = task.context.load_tasks(str(path))
    names = _names(content if isinstance(content, list) else None)
    patterns = [each for name in names for each in _patterns(task, host, name, path.parent) if each.strip("./")]
    found = [match for each in patterns for place in places for match in sorted(glob.glob(os.path.join(place, each)))]
    for file in (file for each in found for file in _files_at(each) if file not in seen):
        seen.add(file)
        yield file
        if file.suffix in (".yml", ".yaml"):
            yield from _used_by(task, host, file, seen)


def _files_at(path: str) -> list[Path]:
    """A folder with too many files is most likely meant as the node's."""
    if os.path.isfile(path):
        return [Path(path)]
    below = (Path(parent, name) for parent, __, names in os.walk(path) for name in names)
    files = list(islice((x for x in below if "/." not in f"/{x.relative_to(path)}" and x.is_file()), MOST_FILES))
    return sorted(files) if len(files) < MOST_FILES else []


def of(task: Task, host: str) -> str:
    """Of contents alone, as AWX gives each job another folder. Empty for a host without hooks."""
    chosen, digest = task.run.settings_of(host), hashlib.sha256()
    hooks = [(moment, Path(path)) for moment in settings.NODE_HOOKS for path in hook_files.paths(chosen, moment)]
    for moment, path in hooks:
        digest.update(moment.encode())
        for file in (path, *_used_by(task, host, path, {path})):
            with contextlib.suppress(OSError):
                digest.update(system.sha256(file).encode())
    return digest.hexdigest()[:12] if hooks else ""
