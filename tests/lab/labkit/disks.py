"""Gives a node's programs, units and journal small disks of their own, which can be filled."""

from __future__ import annotations

from . import machine
from .places import Node

FOLDERS = "/usr/local/bin /usr/local/lib/systemd/system /var/lib/evenkeel"


def _in_each(node: Node, script: str) -> None:
    machine.console(node, f"set -e; for folder in {FOLDERS}; do {script}; done")


def attach(node: Node) -> None:
    copy = "mkdir -p $folder /run/disk; mount -t tmpfs -o size=400m,mode=755 disk /run/disk; cp -a $folder/. /run/disk"
    _in_each(node, f"{copy}; mount --bind /run/disk $folder; umount /run/disk")


def fill(node: Node) -> None:
    _in_each(node, "mountpoint -q $folder; cat /dev/zero >$folder/.filler 2>/dev/null || true")


def free(node: Node) -> None:
    _in_each(node, "rm $folder/.filler")
