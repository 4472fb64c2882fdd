"""The lab's network: a switch in a namespace of its own, with no uplink."""

from __future__ import annotations

import ctypes
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from .places import PREFIX, SWITCH, SWITCH_ADDRESS, Node
from .support import LabError, run

NAMESPACES = Path("/run/netns")
OUTSIDE, BASTION_ADDRESS = f"{PREFIX}-outside", "10.78.0.1"
CLONE_NEWNET = 0x40000000


def _ip(namespace: str, *commands: str) -> None:
    run("ip", "-netns", namespace, "-batch", "-", stdin="\n".join(commands) + "\n")


def create(nodes: Sequence[Node]) -> None:
    run("ip", "netns", "add", SWITCH)
    _ip(
        SWITCH, "link set lo up", "link add br0 type bridge", f"addr add {SWITCH_ADDRESS}/24 dev br0", "link set br0 up"
    )
    for node in nodes:
        run("ip", "netns", "add", node.namespace)
        _ip(
            SWITCH,
            f"link add {node.name} type veth peer name eth0 netns {node.namespace}",
            f"link set {node.name} master br0 up",
            f"route add {node.pod_network} via {node.address}",
        )
        _ip(
            node.namespace,
            "link set lo up",
            f"addr add {node.address}/24 dev eth0",
            "link set eth0 up",
            f"route add default via {SWITCH_ADDRESS}",
            *(f"route add {other.pod_network} via {other.address}" for other in nodes if other != node),
        )


def add_outside(bastion: Node) -> None:
    """Make a namespace from which only this node answers. Packets to the others are lost, as behind a firewall."""
    run("ip", "netns", "add", OUTSIDE)
    link = f"link add eth1 type veth peer name eth0 netns {OUTSIDE}"
    _ip(bastion.namespace, link, f"addr add {BASTION_ADDRESS}/24 dev eth1", "link set eth1 up")
    _ip(
        OUTSIDE,
        "link set lo up",
        "addr add 10.78.0.2/24 dev eth0",
        "link set eth0 up",
        f"route add default via {BASTION_ADDRESS}",
    )


def set_link(node: Node, state: str) -> None:
    """Plug the node's cable in (`up`), or pull it (`down`)."""
    _ip(SWITCH, f"link set {node.name} {state}")


def remove() -> None:
    for namespace in NAMESPACES.glob(f"{PREFIX}-*"):
        run("ip", "netns", "delete", namespace.name)


def _setns(descriptor: int) -> None:
    if ctypes.CDLL(None, use_errno=True).setns(descriptor, CLONE_NEWNET):
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))


@contextmanager
def inside(namespace: str = SWITCH) -> Iterator[None]:
    """Put this thread, and the threads and processes that it starts, on the lab's network."""
    if not (NAMESPACES / namespace).exists():
        raise LabError("The lab is not running. Start it with `lab up`.")
    with Path("/proc/thread-self/ns/net").open("rb") as home, (NAMESPACES / namespace).open("rb") as there:
        _setns(there.fileno())
        try:
            yield
        finally:
            _setns(home.fileno())
