"""Changes files in the service's folder of configuration, and keeps the old ones until the node has been proven.

The new and the old files wait as drafts beside their places, so that both ways are renames alone.
"""

from __future__ import annotations

import contextlib
import hashlib
import os
import stat
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Iterable, Mapping

from ..rules import formats
from ..rules.config import changes
from ..rules.config.changes import Files
from ..rules.config.sources import LARGEST_FILE
from . import drafts, journal, system
from .installation import Installation

PRIVATE, ABSENT = 0o600, ""


@dataclass
class Change:
    """`wanted` has each file's SHA-256, or ABSENT. Of the `changed` ones, the `added` did not exist before."""

    wanted: dict[str, str] = field(default_factory=dict)
    changed: list[str] = field(default_factory=list)
    added: list[str] = field(default_factory=list)
    added_folders: list[str] = field(default_factory=list)


def _load(name: str) -> dict[str, Any]:
    return journal.read(journal.FOLDER / name) or {}


def _save(name: str, record: Mapping[str, Any]) -> None:
    system.replace(journal.FOLDER / name, formats.dump(record).encode())


def _change() -> Change:
    return Change(**_load("config-change.json"))


def _content(path: Path) -> bytes | None:
    if not path.is_file():
        return None
    with path.open("rb") as file:
        return file.read(LARGEST_FILE + 1)


def _digest(content: bytes | None) -> str:
    return ABSENT if content is None else hashlib.sha256(content).hexdigest()


def _is_unread(installed: Installation, path: Path, recorded: Mapping[str, object], started: float) -> bool:
    """Whether the service may have started with other content. A copy can keep a file's mtime, but not its ctime."""
    if str(path) in recorded:
        return recorded[str(path)] != _digest(_content(path))
    if path.exists():
        return path.stat().st_ctime > started
    # The service itself writes to the top folder at each start, and our own drafts have changed the others' times.
    is_below = path.parent != Path(installed.distribution.config) and path.parent.is_dir()
    return is_below and started < path.parent.stat().st_mtime != recorded.get(str(path.parent))


def _started_with(installed: Installation) -> dict[str, object]:
    """By path, a file's SHA-256 or a folder's mtime."""
    record = _load("config-started.json")
    return dict(record["files"]) if record.get("invocation") == system.unit(installed.unit)["InvocationID"] else {}


def _note_started_with(installed: Installation, digests: Mapping[str, object]) -> None:
    files = {**_started_with(installed), **digests}
    _save("config-started.json", {"invocation": system.unit(installed.unit)["InvocationID"], "files": files})


def _is_exposed(path: Path) -> bool:
    """The file that a link leads to is not ours to change."""
    if path.is_symlink() or not path.is_file():
        return False
    return bool(path.stat().st_mode & (stat.S_IRWXG | stat.S_IRWXO)) or path.stat().st_uid != 0


def read(installed: Installation, paths: Iterable[Path]) -> dict[str, dict[str, Any]]:
    recorded, started = _started_with(installed), system.started_at(installed.unit)
    return {
        str(path): {
            "content": changes.encoded(_content(path)),
            "is_unread": _is_unread(installed, path, recorded, started),
            "is_exposed": _is_exposed(path),
            "is_blocked": path.is_dir() or any(each.exists() and not each.is_dir() for each in path.parents),
        }
        for path in paths
    }


def protect(installed: Installation, paths: Iterable[Path]) -> None:
    """This changes their ctime, which must not pass for a change that the service has yet to read."""
    found = read(installed, paths)
    known = [Path(path) for path, file in found.items() if not file["is_unread"]]
    _note_started_with(installed, {str(path): _digest(_content(path)) for path in known})
    for path in [Path(path) for path, file in found.items() if file["is_exposed"]]:
        os.chown(path, 0, 0)
        path.chmod(PRIVATE)


def is_installed(files: Files) -> bool:
    is_same_change = _change().wanted == {path: _digest(content) for path, content in files.items()}
    return is_same_change and all(_content(Path(path)) == content for path, content in files.items())


def prepare(files: Files, *, goes_on: bool) -> None:
    """A change that `goes_on` from one that was never proven keeps the old files of that one."""
    if not goes_on:
        discard()
    change = _change()
    change.wanted = {path: _digest(content) for path, content in files.items()}
    differing = {Path(path): content for path, content in files.items() if _content(Path(path)) != content}
    for path in map(Path, change.changed):
        drafts.path(path, drafts.NEW).unlink(missing_ok=True)
    for path in [path for path in differing if str(path) not in change.changed]:
        drafts.path(path, drafts.OLD).unlink(missing_ok=True)
        change.changed.append(str(path))
        if os.path.lexists(path):
            os.link(path, drafts.path(path, drafts.OLD), follow_symlinks=False)
        else:
            change.added.append(str(path))
            change.added_folders += [str(each) for each in path.parents if not each.exists()]
    _save("config-change.json", asdict(change))
    for path, content in differing.items():
        if content is not None:
            drafts.write(path, drafts.NEW, content, PRIVATE)


def install() -> None:
    change = _change()
    for path in [Path(path) for path in change.changed if path in change.wanted]:
        if change.wanted[str(path)] == ABSENT:
            path.unlink(missing_ok=True)
        elif drafts.path(path, drafts.NEW).exists():
            drafts.path(path, drafts.NEW).replace(path)
        system.sync(path.parent)


def can_restore() -> bool:
    return bool(_change().changed)


def restore() -> None:
    change = _change()
    for path in map(Path, change.changed):
        if str(path) in change.added:
            path.unlink(missing_ok=True)
        elif os.path.lexists(drafts.path(path, drafts.OLD)):
            drafts.path(path, drafts.OLD).replace(path)
        with contextlib.suppress(FileNotFoundError):
            system.sync(path.parent)
    discard()


def discard() -> None:
    change = _change()
    drafts.discard(map(Path, change.changed))
    for folder in sorted(change.added_folders, reverse=True):
        # Only an empty one goes.
        with contextlib.suppress(OSError):
            Path(folder).rmdir()
    (journal.FOLDER / "config-change.json").unlink(missing_ok=True)


def accept(installed: Installation) -> None:
    """The node works with the new files, so the old ones go."""
    wanted = _change().wanted
    _note_started_with(installed, wanted)
    discard()
    folders = {folder for path in wanted if (folder := Path(path).parent).is_dir()}
    _note_started_with(installed, {str(folder): folder.stat().st_mtime for folder in folders})
    protect(installed, [Path(path) for path in wanted])
