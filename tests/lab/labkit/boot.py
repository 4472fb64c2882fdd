"""Runs as PID 1 of a node's new namespaces: builds its file system, then becomes systemd."""

from __future__ import annotations

import os
import socket
import sys
from pathlib import Path

from . import cgroups
from .places import VOLUMES, VOLUMES_ON_NODE, Node
from .support import run

DEVICES = ("null", "zero", "full", "random", "urandom", "tty", "fuse")
KUBELET_SYSCTLS = {"vm/overcommit_memory": 1, "kernel/panic": 10, "kernel/panic_on_oops": 1}


def _mount(kind: str, target: str, options: str = "defaults") -> None:
    Path(target).mkdir(parents=True, exist_ok=True)
    run("mount", "--no-mtab", "-t", kind, "-o", options, kind, target)


def _bind(source: str | Path, target: str) -> None:
    run("mount", "--no-mtab", "--bind", source, target)


def _mount_proc() -> None:
    """Machine-wide sysctls stay read-only. The kubelet is shown the values that it would otherwise set."""
    _mount("proc", "proc")
    _bind("proc/sys", "proc/sys")
    _bind("proc/sys/net", "proc/sys/net")
    run("mount", "--no-mtab", "-o", "remount,bind,ro", "proc/sys")
    shown = {**KUBELET_SYSCTLS, "kernel/random/boot_id": Path("proc/sys/kernel/random/uuid").read_text().strip()}
    for name, value in shown.items():
        file = Path("run") / f"sysctl-{Path(name).name}"
        file.write_text(f"{value}\n")
        _bind(file, f"proc/sys/{name}")


def _mount_sys() -> None:
    _mount("sysfs", "sys", "ro")
    if cgroups.version() == 2:
        _mount("cgroup2", "sys/fs/cgroup")
        return
    _mount("tmpfs", "sys/fs/cgroup", "mode=755")
    for folder, controllers in cgroups.hierarchies().items():
        if not controllers:
            _mount("cgroup2", f"sys/fs/cgroup/{folder}")
        else:
            named = controllers.startswith("name=")
            _mount("cgroup", f"sys/fs/cgroup/{folder}", f"none,{controllers}" if named else controllers)


def _mount_dev() -> None:
    _mount("tmpfs", "dev", "mode=755")
    for device in DEVICES:
        if Path("/dev", device).exists():
            Path("dev", device).touch()
            _bind(f"/dev/{device}", f"dev/{device}")
    _mount("devpts", "dev/pts", "newinstance,ptmxmode=666")
    Path("dev/shm").mkdir()
    Path("dev/ptmx").symlink_to("pts/ptmx")
    Path("dev/kmsg").symlink_to("/dev/null")


def boot(node: Node, lower: Path) -> None:
    run("mount", "--make-rprivate", "/")
    os.chdir(node.folder)
    Path("work").mkdir(exist_ok=True)
    _mount("overlay", "root", f"lowerdir={lower},upperdir=upper,workdir=work")
    os.chdir("root")
    # containerd's overlays cannot sit on an overlay.
    for name in ("rancher", "kubelet"):
        Path("var/lib", name).mkdir(exist_ok=True)
        (node.folder / name).mkdir(exist_ok=True)
        _bind(node.folder / name, f"var/lib/{name}")
    VOLUMES.mkdir(exist_ok=True)
    Path(f".{VOLUMES_ON_NODE}").mkdir(exist_ok=True)
    _bind(VOLUMES, f".{VOLUMES_ON_NODE}")
    _mount("tmpfs", "run", "mode=755")
    _mount_proc()
    _mount_sys()
    _mount_dev()
    socket.sethostname(node.name)
    Path(".old").mkdir(exist_ok=True)
    run("pivot_root", ".", ".old")
    os.chdir("/")
    run("/bin/umount", "--lazy", "/.old")
    run("/bin/mount", "--make-rshared", "/")
    os.execve("/lib/systemd/systemd", ["/lib/systemd/systemd"], {"container": "lab"})


if __name__ == "__main__":
    boot(Node(sys.argv[1]), Path(sys.argv[2]))
