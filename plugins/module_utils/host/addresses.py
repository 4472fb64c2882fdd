"""Virtual addresses, which kube-vip and keepalived move from host to host."""

from __future__ import annotations

import contextlib
import os
import re
import signal
import socket
import time
from pathlib import Path
from typing import Iterable

from ..rules.config import command_lines
from ..rules.findings import Finding, warning
from . import processes, system

LEAVE_SECONDS = 20
KEEPALIVED = Path("/etc/keepalived")


def _words(pid: int, file: str) -> list[str]:
    with contextlib.suppress(OSError):
        return Path(f"/proc/{pid}/{file}").read_text(errors="replace").split("\0")
    return []


def _variables(pid: int) -> dict[str, str]:
    pairs = (word.partition("=") for word in _words(pid, "environ"))
    return {name: value for name, __, value in pairs}


def _of_kube_vip(pid: int) -> set[str]:
    """The control plane's. It may be given as a name."""
    flags = {key: values[-1] for key, values in command_lines.read_flags(_words(pid, "cmdline")).items()}
    given, found = {**_variables(pid), **flags}, set()
    for name in ",".join(given.get(key, "") for key in ("address", "vip_address", "vip")).split(","):
        with contextlib.suppress(OSError, UnicodeError):
            found |= {str(each[4][0]) for each in socket.getaddrinfo(name, None)} if name else set()
    return found


def _kube_vips(table: Iterable[processes.Process]) -> dict[int, set[str]]:
    return {each.pid: _of_kube_vip(each.pid) for each in table if each.name == "kube-vip" and each.in_pod}


def of_keepalived(configuration: str) -> set[str]:
    blocks = re.findall(r"virtual_ipaddress\s*\{([^}]*)\}", re.sub(r"[#!].*", "", configuration))
    return {line.split()[0].partition("/")[0] for block in blocks for line in block.splitlines() if line.strip()}


def _held(addresses: set[str]) -> list[tuple[str, str]]:
    """Each that this host has now, with its prefix length, and its link."""
    listing = system.attempt(["ip", "-oneline", "address", "show"]) or ""
    found = re.findall(r"(?m)^\d+: (\S+) +inet6? (\S+)", listing)
    return [(address, link) for link, address in found if address.partition("/")[0] in addresses]


def reached_at_virtual() -> str:
    """The address that this call's SSH connection came to, if that is a virtual one. sudo hides it from us."""
    table = {each.pid: each for each in processes.scan()}
    pid = os.getpid()
    words: list[str] = []
    while pid in table and not words:
        pid, words = table[pid].parent, _variables(pid).get("SSH_CONNECTION", "").split()
    configuration = "\n".join(map(system.text_of, KEEPALIVED.rglob("*.conf")))
    virtual = of_keepalived(configuration).union(*_kube_vips(table.values()).values())
    return next((address for address in words[2:3] if address in virtual), "")


def release() -> list[Finding]:
    """A kube-vip that is killed leaves its address here, and two hosts then answer for it. Call with no kubelet."""
    running = _kube_vips(processes.scan())
    addresses, deadline = set().union(*running.values()), time.monotonic() + LEAVE_SECONDS
    for pid in running:
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, signal.SIGTERM)
    while running and time.monotonic() < deadline and set(running) & {each.pid for each in processes.scan()}:
        time.sleep(0.1)
    notes = []
    for address, link in _held(addresses) if addresses else []:
        system.run(["ip", "address", "delete", address, "dev", link])
        notes.append(
            warning("vip-removed", address, f"kube-vip did not give up {address}, so it was taken off {link}.")
        )
    return notes
