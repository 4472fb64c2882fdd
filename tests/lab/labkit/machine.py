"""Powers a node on, and reaches it over SSH."""

from __future__ import annotations

import contextlib
import os
import re
import shlex
import signal
import subprocess
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

from . import cgroups, network, processes
from .places import LAB, SSH_KEY, Node
from .support import run, until

SSH_OPTIONS: tuple[str, ...] = (
    "-o",
    "StrictHostKeyChecking=no",
    "-o",
    "UserKnownHostsFile=/dev/null",
    "-o",
    "LogLevel=ERROR",
)
# Much cheaper than the default, which matters when five nodes receive their images on two cores.
SSH_OPTIONS += ("-o", "Ciphers=aes128-gcm@openssh.com")


def keep_running(group: str, command: Sequence[str], log_file: Path) -> None:
    """Run the command in cgroups of this name, and again whenever it ends."""
    join = "; ".join(f"echo $$ >{shlex.quote(str(each / 'cgroup.procs'))}" for each in cgroups.create(group))
    script = f"set -e; {join}; while :; do {shlex.join(command)} || sleep 1; done"
    with log_file.open("ab") as log:
        subprocess.run(
            ["setsid", "--fork", "sh", "-c", script],
            cwd=LAB,
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            check=True,
        )


def power_on(node: Node, root: Path) -> None:
    """Boot the node, and boot it again whenever its PID 1 ends: that gives reboots and power cuts."""
    boot = [
        *("nsenter", f"--net={network.NAMESPACES / node.namespace}"),
        *("unshare", "--pid", "--mount", "--uts", "--ipc", "--cgroup", "--fork", "--kill-child"),
        *(sys.executable, "-m", "labkit.boot", node.name, str(root)),
    ]
    keep_running(node.namespace, boot, node.folder / "boot.log")


def init_of(node: Node) -> int | None:
    """The process id of the node's systemd, as the machine sees it."""
    own = (each for each in processes.scan() if each.node == node.name and each.program.endswith("/systemd/systemd"))
    return next((each.pid for each in own if re.search(r"NSpid:.*\s1\n", each.status)), None)


def console(node: Node, command: str, stdin: str = "") -> str:
    """Run a command on the node without SSH."""
    init = until(f"{node.name} to boot", lambda: init_of(node))
    return run("nsenter", f"--target={init}", "--mount", "--net", "--pid", "sh", "-c", command, stdin=stdin)


def cut_power(node: Node) -> None:
    """Every process ends at once, and no peer is told. The node then boots. Unsynced writes are not lost."""
    init = until(f"{node.name} to boot", lambda: init_of(node))
    network.set_link(node, "down")
    os.kill(init, signal.SIGKILL)
    until(f"{node.name} to boot again", lambda: init_of(node) not in (None, init))
    network.set_link(node, "up")


@contextlib.contextmanager
def switched_off(node: Node) -> Iterator[None]:
    init = until(f"{node.name} to boot", lambda: init_of(node))
    # While its parent is stopped, nothing boots the node again.
    parent = int(Path(f"/proc/{init}/stat").read_text().rpartition(")")[2].split()[1])
    os.kill(parent, signal.SIGSTOP)
    os.kill(init, signal.SIGKILL)
    # As in a shutdown, its peers hear that its connections have ended.
    until("its sshd to end", lambda: not any(x.node == node.name and "sshd" in x.program for x in processes.scan()))
    network.set_link(node, "down")
    try:
        yield
    finally:
        os.kill(parent, signal.SIGCONT)
        network.set_link(node, "up")


def ssh_command(node: Node) -> list[str]:
    return ["ssh", "-F", "none", "-i", str(SSH_KEY), *SSH_OPTIONS, "-o", "ConnectTimeout=5", f"root@{node.address}"]


def ssh(node: Node, command: str, stdin: str = "") -> str:
    with network.inside():
        return run(*ssh_command(node), command, stdin=stdin)
