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
# A helper such as umount.nfs would look into the mount.
UMOUNT = ("umount", "--no-canonicalize", "--internal-only")


def of_pods(kubelet: Path) -> tuple[str, ...]:
    """How the paths of the pods' mounts begin."""
    return "/run/k3s/", f"{kubelet}/pods/", "/run/netns/cni-"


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
        self.is_over = False
        self.users: list[str] = []
        self._next = self.since
        self._child: subprocess.Popen[bytes] | None = None

    def persist(self) -> None:
        if time.monotonic() >= self._next and (self._child is None or self._child.poll() is not None):
            self._child, self._next = system.start([*UMOUNT, self.point]), time.monotonic() + RETRY_SECONDS

    def give_up(self, doomed: Collection[int]) -> None:
        if self._child:
            self._child.kill()
        self.users, self.is_over = _users(self.point, doomed), True
        if not self.users:
            system.attempt([*UMOUNT, "--force", "--lazy", self.point], PLAIN_SECONDS)

    def note(self, *, gone: bool) -> Finding:
        if gone and not self.users:
            problem = f"{self.point} did not unmount within {PLAIN_SECONDS}s, with its users dead, so it was forced."
            return warning("unmount-forced", self.point, problem)
        why = f"{', '.join(self.users[:3])} uses it" if self.users else "even force did not unmount it"
        return warning("mount-kept", self.point, f"{self.point} stays mounted: {why}.")


def release(kubelet: Path, doomed: Collection[int]) -> list[Finding]:
    prefixes = of_pods(kubelet)
    prefixes += tuple(os.path.realpath(prefix) + "/" for prefix in prefixes if prefix.endswith("/"))
    deadline = time.monotonic() + TOTAL_SECONDS
    tries: dict[str, _Unmount] = {}
    while time.monotonic() < deadline:
        left = {point for point in points() if point.startswith(prefixes)}
        over = {point for point, each in tries.items() if each.is_over}
        # A mount inside a dead one cannot even be reached. It goes when that one is forced.
        inner = [point for point in left if point not in over or tries[point].users]
        due = left - over - {str(parent) for point in inner for parent in Path(point).parents}
        if not due:
            break
        for point in due:
            if point not in tries:
                tries[point] = _Unmount(point)
            if time.monotonic() < tries[point].since + PLAIN_SECONDS:
                tries[point].persist()
            elif time.monotonic() < deadline:
                tries[point].give_up(doomed)
        time.sleep(0.02)
    mounted = set(points())
    gone = set(tries) - mounted
    for point in sorted(gone, reverse=True):
        # What lies inside a mount that stays is that volume's own.
        if any(parent in mounted and parent.startswith(prefixes) for parent in map(str, Path(point).parents)):
            continue
        # Neither call can take data with it: rmdir refuses a folder that holds any.
        with contextlib.suppress(OSError):
            (os.unlink if point.startswith("/run/netns/") else os.rmdir)(point)
    return [each.note(gone=point in gone) for point, each in tries.items() if each.is_over]
