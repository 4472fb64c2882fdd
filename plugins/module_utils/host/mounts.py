"""Unmounts the pods' volumes. Nothing here looks into a mount: where its server is gone, even `stat` never returns."""

from __future__ import annotations

import contextlib
import os
import re
import subprocess
import time
from pathlib import Path
from typing import Collection

from ..rules.findings import Finding, warning
from . import system

PLAIN_SECONDS, TOTAL_SECONDS, RETRY_SECONDS = 15, 120, 0.5
POD_MOUNTS = ("/run/k3s/", "/var/lib/kubelet/pods/", "/run/netns/cni-")
# A helper such as umount.nfs would look into the mount.
UMOUNT = ("umount", "--no-canonicalize", "--internal-only")


def points() -> list[str]:
    fields = [line.split(b" ")[4] for line in Path("/proc/self/mountinfo").read_bytes().splitlines()]
    return [os.fsdecode(re.sub(rb"\\([0-7]{3})", lambda code: bytes([int(code[1], 8)]), each)) for each in fields]


def _users(point: str, doomed: Collection[int]) -> list[str]:
    """The processes with a file there. One that is stuck with a SIGKILL on its way is as good as dead."""
    found = []
    for folder in Path("/proc").glob("[0-9]*"):
        targets = []
        with contextlib.suppress(OSError):
            for link in [folder / "cwd", *(folder / "fd" / name for name in os.listdir(folder / "fd"))]:
                with contextlib.suppress(OSError):
                    targets.append(f"{os.readlink(link)}/")
            if int(folder.name) not in doomed and any(each.startswith(f"{point}/") for each in targets):
                found.append(f"{system.text_of(folder / 'comm')} ({folder.name})")
    return found


class _Unmount:
    """One mount's plain tries. They run beside the others', so that many dead mounts cost one time-out."""

    def __init__(self, point: str) -> None:
        self.point, self.since = point, time.monotonic()
        self._next = self.since
        self._child: subprocess.Popen[bytes] | None = None

    def persist(self) -> None:
        if time.monotonic() >= self._next and (self._child is None or self._child.poll() is not None):
            self._child, self._next = system.start([*UMOUNT, self.point]), time.monotonic() + RETRY_SECONDS

    def give_up(self, doomed: Collection[int]) -> Finding:
        if self._child:
            self._child.kill()
        users = _users(self.point, doomed)
        if users:
            return warning("mount-kept", self.point, f"{self.point} stays mounted: {', '.join(users[:3])} uses it.")
        system.attempt([*UMOUNT, "--force", "--lazy", self.point], PLAIN_SECONDS)
        if self.point in points():
            return warning("mount-kept", self.point, f"{self.point} stays mounted: even force did not unmount it.")
        problem = f"{self.point} did not unmount within {PLAIN_SECONDS}s, with its users dead, so it was forced."
        return warning("unmount-forced", self.point, problem)


def release(doomed: Collection[int]) -> list[Finding]:
    prefixes = POD_MOUNTS + tuple(os.path.realpath(prefix) + "/" for prefix in POD_MOUNTS if prefix.endswith("/"))
    deadline = time.monotonic() + TOTAL_SECONDS
    tries: dict[str, _Unmount] = {}
    notes: dict[str, Finding] = {}
    while time.monotonic() < deadline:
        left = {point for point in points() if point.startswith(prefixes)}
        parents = {str(parent) for point in left for parent in Path(point).parents}
        due = left - parents - set(notes)
        if not due:
            break
        for point in due:
            if point not in tries:
                tries[point] = _Unmount(point)
            if time.monotonic() < tries[point].since + PLAIN_SECONDS:
                tries[point].persist()
            elif time.monotonic() < deadline:
                notes[point] = tries[point].give_up(doomed)
        time.sleep(0.02)
    for point in sorted(set(tries) - set(points()), reverse=True):
        # Neither call can take data with it: rmdir refuses a folder that holds any.
        with contextlib.suppress(OSError):
            (os.unlink if point.startswith("/run/netns/") else os.rmdir)(point)
    return list(notes.values())
