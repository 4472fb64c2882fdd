"""Gives each node cgroups of its own, on hosts with cgroup v1 or v2."""

from __future__ import annotations

import contextlib
import os
import signal
from pathlib import Path

from .places import PREFIX
from .support import LabError, until

ROOT = Path("/sys/fs/cgroup")
KUBELET_NEEDS = {"cpu", "memory", "pids"}


def version() -> int:
    return 2 if (ROOT / "cgroup.controllers").exists() else 1


def hierarchies() -> dict[str, str]:
    """Map each mounted hierarchy's folder name to its controllers, spelt as in /proc/self/cgroup."""
    found = {}
    for line in Path("/proc/self/cgroup").read_text().splitlines():
        controllers = line.split(":")[1]
        folder = controllers.removeprefix("name=") or "unified"
        if (ROOT / folder).is_dir():
            found[folder] = controllers
    return found


def _own_cgroup(controllers: str) -> str:
    lines = (line.split(":", 2) for line in Path("/proc/self/cgroup").read_text().splitlines())
    return next(path for _, listed, path in lines if listed == controllers).lstrip("/")


def nearest_delegating(root: Path, own: str) -> Path:
    """Under v2, a cgroup that holds processes cannot pass controllers on. Find an ancestor that does."""
    for candidate in (root / own, *(root / parent for parent in Path(own).parents)):
        if set((candidate / "cgroup.subtree_control").read_text().split()) >= KUBELET_NEEDS:
            return candidate
    raise LabError("The lab needs a cgroup that passes the cpu, memory and pids controllers on to its children.")


def create(group: str) -> list[Path]:
    """Create cgroups of this name below the caller's, so that the caller's limits still hold."""
    if version() == 2:
        parents = [nearest_delegating(ROOT, _own_cgroup(""))]
    else:
        parents = [ROOT / folder / _own_cgroup(controllers) for folder, controllers in hierarchies().items()]
    for parent in parents:
        (parent / group).mkdir(exist_ok=True)
        for name in ("cpuset.cpus", "cpuset.mems"):
            if version() == 1 and (parent / name).exists():
                (parent / group / name).write_text((parent / name).read_text())
    return [parent / group for parent in parents]


def existing() -> list[Path]:
    """Every cgroup that a lab made, deepest first. Found by name, so a crash cannot lose one."""
    walk = (Path(folder) for folder, _, _ in os.walk(ROOT, topdown=False))
    return [folder for folder in walk if any(part.startswith(f"{PREFIX}-") for part in folder.parts)]


def _try_to_remove() -> bool:
    for group in existing():
        with contextlib.suppress(OSError):
            for pid in map(int, (group / "cgroup.procs").read_text().split()):
                # A process of another PID namespace is listed as 0, which kill() takes for "my own group".
                if pid > 0:
                    os.kill(pid, signal.SIGKILL)
            group.rmdir()
    return not existing()


def remove() -> None:
    until("the lab's processes to end", _try_to_remove, 60)
