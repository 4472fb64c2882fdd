"""Tries the network from inside a probe pod. The pause image can do nothing, so this process joins its namespace."""

from __future__ import annotations

import contextlib
import ctypes
import errno
import os
import re
import socket
import struct
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Callable

from ..rules.proofs import proofs
from ..rules.proofs.proofs import Order, Outcome
from . import system
from .installation import Installation

CLONE_NEWNET = 0x40000000
TRY_SECONDS, CHECK_SECONDS, ANSWER_SECONDS = 1, 2.5, 60
# Larger than a packet, so that a wrong MTU shows.
MESSAGE = b"evenkeel" * 512
DNS_PORT, DNS_TYPES = 53, {socket.AF_INET: 1, socket.AF_INET6: 28}


def pause_image(installed: Installation) -> str:
    """Under the name by which containerd knows it. From containerd 2 the setting is `sandbox`."""
    settings = system.text_of(installed.data / "agent/etc/containerd/config.toml")
    found = re.search(r"""(?m)^\s*sandbox(?:_image)?\s*=\s*["']([^"']+)""", settings)
    return found[1] if found else ""


def _enter(container: str) -> Path | None:
    """Join the container's network namespace, and return the folder of its process. New threads start in there."""
    for folder in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):
            if container.encode() in (folder / "cgroup").read_bytes():
                with (folder / "ns/net").open("rb") as namespace:
                    if ctypes.CDLL(None, use_errno=True).setns(namespace.fileno(), CLONE_NEWNET):
                        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
                return folder
    return None


def _family(address: str) -> socket.AddressFamily:
    return socket.AF_INET6 if ":" in address else socket.AF_INET


def _expect_message(connection: socket.socket) -> None:
    with connection.makefile("rb") as stream:
        if stream.read(len(MESSAGE)) != MESSAGE:
            raise OSError("something else answered")


def _call(address: str, port: int) -> None:
    """A refusal proves nothing, as a packet filter can send one. So the other pod has to answer."""
    with socket.create_connection((address, port), TRY_SECONDS) as connection:
        connection.sendall(MESSAGE)
        _expect_message(connection)


def _take_call(listener: socket.socket) -> None:
    with listener.accept()[0] as connection:
        connection.settimeout(TRY_SECONDS)
        _expect_message(connection)
        connection.sendall(MESSAGE)


def _connect(address: str, port: int) -> None:
    socket.create_connection((address, port), TRY_SECONDS).close()


def _resolve(resolv_conf: str, family: socket.AddressFamily) -> None:
    """Ask the pod's own name server for the API's Service."""
    server = re.search(r"(?m)^nameserver\s+(\S+)", resolv_conf)
    domain = re.search(r"(?m)^search.*\s(svc\.\S+?)\.?(\s|$)", resolv_conf)
    if not (server and domain):
        raise OSError("the kubelet gives pods no cluster DNS")
    name, identity = f"kubernetes.default.{domain[1]}", os.urandom(2)
    labels = b"".join(bytes([len(label)]) + label for label in name.encode().split(b"."))
    question = identity + struct.pack("!5H", 0x0100, 1, 0, 0, 0) + labels + struct.pack("!B2H", 0, DNS_TYPES[family], 1)
    with socket.socket(_family(server[1]), socket.SOCK_DGRAM) as connection:
        connection.settimeout(TRY_SECONDS)
        connection.connect((server[1], DNS_PORT))
        connection.send(question)
        reply = connection.recv(4096).ljust(8, b"\0")
    flags, answers = struct.unpack("!2xH2xH", reply[:8])
    if reply[:2] != identity or flags & 0xF or not answers:
        raise OSError(f"{server[1]} has no address for {name}")


def _keep_trying(attempt: Callable[[], None], seconds: float, process: Path) -> Outcome:
    deadline = time.monotonic() + seconds
    while True:
        try:
            attempt()
        except OSError as error:
            if time.monotonic() > deadline or not process.exists():
                return Outcome(proofs.FAILED, error.strerror or str(error))
            time.sleep(0.05)
        else:
            return Outcome(proofs.PASSED)


def _calls(order: Order) -> dict[str, Callable[[], None]]:
    """Empty if the port is taken, as it may be by the call with another node. The next try has another."""
    try:
        listener = socket.create_server(("", order.port), family=_family(order.peer_address))
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            return {}
        raise
    listener.settimeout(TRY_SECONDS)
    return {
        proofs.REACHES_POD: partial(_call, order.peer_address, order.port),
        proofs.REACHED_BY_POD: partial(_take_call, listener),
    }


def _side_by_side(attempts: dict[str, Callable[[], None]], seconds: float, process: Path) -> dict[str, Outcome]:
    with ThreadPoolExecutor(len(attempts)) as pool:
        return dict(zip(attempts, pool.map(lambda each: _keep_trying(each, seconds, process), attempts.values())))


def answer(order: Order) -> bool:
    """Leave a process that calls the other pod and takes its call. It ends after that, or with this pod."""
    process = _enter(order.container)
    attempts = _calls(order) if process else {}
    if not (process and attempts):
        return False
    if os.fork():
        return True
    try:
        # Ansible waits for whatever holds the module's output open.
        os.setsid()
        os.chdir("/")
        for stream in (0, 1, 2):
            os.dup2(os.open(os.devnull, os.O_RDWR), stream)
        _side_by_side(attempts, ANSWER_SECONDS, process)
    finally:
        os._exit(0)


def check(order: Order) -> dict[str, Outcome]:
    process = _enter(order.container)
    if process is None:
        return dict.fromkeys(proofs.NETWORK, Outcome(proofs.UNCHECKED, "the probe's process is not on the host"))
    attempts: dict[str, Callable[[], None]] = {
        **(_calls(order) if order.peer_address else {}),
        proofs.API_SERVICE: partial(_connect, order.api_address, order.api_port),
        proofs.CLUSTER_DNS: partial(
            _resolve, system.text_of(process / "root/etc/resolv.conf"), _family(order.api_address)
        ),
    }
    return _side_by_side(attempts, CHECK_SECONDS, process)
