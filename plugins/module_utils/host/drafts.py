"""Files that wait beside their places while the service still runs, so that installing them is renames alone."""

from __future__ import annotations

import contextlib
import filecmp
import os
from pathlib import Path
from typing import Iterable

from . import system

NEW, OLD = "new", "old"


def path(destination: Path, kind: str) -> Path:
    return destination.with_name(f".{destination.name}.evenkeel-{kind}")


def write(destination: Path, kind: str, content: bytes, mode: int) -> None:
    # An earlier draft may be a link to the installed file.
    path(destination, kind).unlink(missing_ok=True)
    system.write(path(destination, kind), content, mode, label_of=destination)


def _is_copy(file: Path, source: Path) -> bool:
    return file.is_file() and filecmp.cmp(file, source, shallow=False)


def copy(source: Path, destination: Path, kind: str) -> None:
    """Where the same content is installed, the draft is a link to it, and takes no space."""
    draft = path(destination, kind)
    if _is_copy(draft, source):
        return
    draft.unlink(missing_ok=True)
    if _is_copy(destination, source) and not os.path.ismount(destination):
        os.link(destination, draft)
    else:
        write(destination, kind, source.read_bytes(), source.stat().st_mode & 0o777)


def install(destinations: Iterable[Path], kind: str) -> None:
    for destination in destinations:
        draft = path(destination, kind)
        if not (destination.exists() and draft.samefile(destination)):
            draft.replace(destination)
            system.sync(destination.parent)


def discard(destinations: Iterable[Path]) -> None:
    for destination in destinations:
        for kind in (NEW, OLD):
            with contextlib.suppress(OSError):
                path(destination, kind).unlink()
