"""Lets one start skip the archives whose images containerd has, through the service's agent/images/.cache.json."""

from __future__ import annotations

import contextlib
import json
from pathlib import Path
from typing import Any, Sequence

from ..rules.releases import image_imports
from ..rules.releases.image_imports import Archive
from . import journal, system
from .installation import Installation


def _paths(installed: Installation) -> tuple[Path, Path]:
    """The cache, and the mark that tells ours from the user's."""
    return installed.images / ".cache.json", journal.FOLDER / "made-image-cache"


def write(installed: Installation, archives: Sequence[Archive]) -> None:
    """Call while the service is stopped, as it overwrites the file. If this fails, the start only takes longer."""
    cache, mark = _paths(installed)
    remove(installed)
    with contextlib.suppress(OSError, ValueError):
        if archives:
            users: dict[str, Any] = json.loads(system.text_of(cache) or "{}")
            if not cache.exists():
                system.replace(mark, b"")
            system.replace(cache, json.dumps({**users, **image_imports.cache_entries(archives)}).encode(), 0o644)


def remove(installed: Installation) -> None:
    """A later start that skipped an archive would leave its images unpinned."""
    cache, mark = _paths(installed)
    if mark.exists():
        cache.unlink(missing_ok=True)
        mark.unlink(missing_ok=True)
