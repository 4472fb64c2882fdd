"""A CSI node plugin for each kubelet, so that attaching, mounting and detaching are Kubernetes' own work.

A volume is a folder that every node sees. The few protobuf messages hold only strings, and are coded by hand.
"""

from __future__ import annotations

import os
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import grpc

from labkit import machine
from labkit.places import VOLUMES_ON_NODE, Node, nodes

DRIVER = "driver.longhorn.io"
RESTART_SECONDS = 3
MORE, LENGTH_DELIMITED = 0x80, 2
_servers: list[object] = []


def _encode(*texts: str) -> bytes:
    return b"".join(bytes([n << 3 | LENGTH_DELIMITED, len(text)]) + text.encode() for n, text in enumerate(texts, 1))


def _decode(message: bytes) -> dict[int, str]:
    stream, fields = iter(message), {}
    for tag in stream:
        number = 0
        for place, byte in enumerate(stream):
            number |= (byte & ~MORE) << 7 * place
            if byte < MORE:
                break
        if tag & 7 == LENGTH_DELIMITED:
            fields[tag >> 3] = bytes(next(stream) for _ in range(number)).decode(errors="replace")
    return fields


def _serve(node: Node) -> None:
    def publish(fields: dict[int, str]) -> bytes:
        source, target = f"{VOLUMES_ON_NODE}/{fields[1]}", fields[4]
        machine.ssh(node, f"mkdir -p {source} {target}; mountpoint -q {target} || mount --bind {source} {target}")
        return b""

    def unpublish(fields: dict[int, str]) -> bytes:
        machine.ssh(node, f"! mountpoint -q {fields[2]} || umount {fields[2]}")
        return b""

    def announce() -> None:
        link = node.folder / "kubelet/plugins_registry/longhorn.sock"
        link.unlink(missing_ok=True)
        link.hardlink_to(node.folder / "kubelet/longhorn.sock")

    def notified(fields: dict[int, str]) -> bytes:
        # A kubelet that could not reach the API does not try again. Upstream's registrar restarts, with a new socket.
        if fields.get(2):
            threading.Timer(RESTART_SECONDS, announce).start()
        return b""

    def handler(answer: Callable[[dict[int, str]], bytes]) -> object:
        return grpc.unary_unary_rpc_method_handler(lambda message, _: answer(_decode(message)))

    registration = {
        "GetInfo": handler(lambda _: _encode("CSIPlugin", DRIVER, "", "1.0.0")),
        "NotifyRegistrationStatus": handler(notified),
    }
    plugin = {
        "NodeGetInfo": handler(lambda _: _encode(node.name)),
        "NodeGetCapabilities": handler(lambda _: b""),
        "NodePublishVolume": handler(publish),
        "NodeUnpublishVolume": handler(unpublish),
    }
    services = {"pluginregistration.Registration": registration, "csi.v1.Node": plugin}
    handlers = [grpc.method_handlers_generic_handler(name, methods) for name, methods in services.items()]
    server = grpc.server(ThreadPoolExecutor(4), handlers)
    # The folder's own path can be longer than a socket's may be.
    folder = os.open(node.folder / "kubelet", os.O_RDONLY)
    server.add_insecure_port(f"unix:/proc/self/fd/{folder}/longhorn.sock")
    server.start()
    announce()
    _servers.append(server)


def serve() -> None:
    for node in nodes():
        _serve(node)
