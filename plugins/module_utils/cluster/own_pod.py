"""Tells whether a pod is the one that this process runs in, as an AWX job's is."""

from __future__ import annotations

import contextlib
import os
import re
import socket
from functools import lru_cache
from pathlib import Path

from .api import Object

# The kubelet mounts these two files from the pod's folder, which is named for its UID.
_MOUNT = re.compile(r"^\S+ \S+ \S+ \S*/([0-9a-f-]{32,36})/\S+ /(?:etc/hosts|dev/termination-log) ", re.MULTILINE)


def _proc(name: str) -> str:
    with contextlib.suppress(OSError):
        return Path("/proc", name).read_text(errors="replace").strip()
    return ""


def boot_id() -> str:
    return _proc("sys/kernel/random/boot_id")


def uid_in(mounts: str) -> str:
    found = _MOUNT.search(mounts)
    return found[1] if found else ""


@lru_cache(maxsize=1)
def identity() -> tuple[str, str]:
    """The UID; or else, in a sandbox that hides its mounts, the name."""
    uid = uid_in(_proc("self/mountinfo"))
    return uid, socket.gethostname() if not uid and "KUBERNETES_SERVICE_HOST" in os.environ else ""


def is_this(item: Object) -> bool:
    uid, name = identity()
    return bool(item["metadata"]["uid"] == uid or item["metadata"]["name"] == name)
