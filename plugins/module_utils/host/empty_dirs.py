"""Looks at what the pods' emptyDirs hold. It opens no file."""

from __future__ import annotations

import contextlib
import os
from collections import deque
from pathlib import Path
from typing import Collection

from ..rules.drains.empty_dirs import key
from ..rules.texts import printable
from . import mounts
from .installation import Installation

MOST_ENTRIES = 1000
LONGEST_NAME = 100


def _listed(folder: Path) -> list[Path]:
    try:
        return list(folder.iterdir())
    except OSError:
        return []


def _first_file(volume: Path, mounted: Collection[str]) -> str:
    """The shallowest file with content, or "" if there is none."""
    folders, count = deque([str(volume)]), 0
    while folders:
        # The pod's program deletes files and folders meanwhile.
        with contextlib.suppress(FileNotFoundError), os.scandir(folders.popleft()) as entries:
            for entry in entries:
                count += 1
                if count > MOST_ENTRIES:
                    return f"more than {MOST_ENTRIES} files and folders"
                # What is mounted inside outlives the emptyDir, and `stat` hangs if its server is gone.
                if entry.path in mounted:
                    continue
                with contextlib.suppress(FileNotFoundError):
                    if entry.is_dir(follow_symlinks=False):
                        folders.append(entry.path)
                    elif entry.is_file(follow_symlinks=False) and entry.stat(follow_symlinks=False).st_size:
                        return printable(os.path.relpath(entry.path, volume))[-LONGEST_NAME:]
    return ""


def read(installed: Installation) -> dict[str, str]:
    """A volume that cannot be read is left out, as is one in memory."""
    contents, mounted = {}, set(mounts.points())
    for pod in _listed((installed.kubelet / "pods").resolve()):
        for volume in _listed(pod / "volumes/kubernetes.io~empty-dir"):
            if str(volume) not in mounted:
                with contextlib.suppress(OSError):
                    contents[key(pod.name, volume.name)] = _first_file(volume, mounted)
    return contents
