"""Asks this host's etcd member, over its JSON gateway and its metrics port: RKE2 ships no etcdctl."""

from __future__ import annotations

import contextlib
import json
import re
from pathlib import Path
from typing import Any

from ..rules.etcd import Member
from . import journal, loopback, processes

METRICS_PORT, GATEWAY_PORT = 2381, 2382
_ACTIVE_PEER = re.compile(r'^etcd_network_active_peers\{.*Remote="([0-9a-f]+)".*\} 1$', re.MULTILINE)


def _call(data: Path, path: str, **body: str) -> dict[str, Any]:
    folder = data / "server/tls/etcd"
    tls = loopback.client_tls(folder / "server-ca.crt", folder / "client")
    return dict(json.loads(loopback.request(GATEWAY_PORT, f"/v3/{path}", tls, body)))


def _view(data: Path) -> tuple[bool, list[str], list[str]]:
    """Whether this member leads, the voters' ids, and those of the other voters that it is connected to."""
    status = _call(data, "maintenance/status")
    voters = [each["ID"] for each in _call(data, "cluster/member/list")["members"] if not each.get("isLearner")]
    connected = {str(int(peer, 16)) for peer in _ACTIVE_PEER.findall(loopback.request(METRICS_PORT, "/metrics"))}
    return status.get("leader") == status["header"]["member_id"], voters, [each for each in voters if each in connected]


def member(data: Path) -> Member | None:
    if not (data / "server/db/etcd/member/wal").is_dir():
        return None
    try:
        leads, voters, peers = _view(data)
    except (OSError, ValueError, KeyError) as error:
        # One that our unfinished restart left waiting for its peers must not bar the restart that would mend it.
        runs = any(each.name == "etcd" for each in processes.scan()) and not journal.is_unfinished()
        return Member(problem=f"it does not answer ({error})", runs=runs)
    problem = ""
    try:
        # Not the serializable form that the kubelet probes: that passes without a quorum.
        loopback.request(METRICS_PORT, "/health")
    except OSError as error:
        problem = str(error)
    return Member(problem, len(voters), len(peers), leads)


def hand_over_leadership(data: Path) -> None:
    """A killed leader costs an election, in which nothing can be written. Failing to avoid that is no harm."""
    with contextlib.suppress(OSError, ValueError, KeyError):
        leads, _, peers = _view(data)
        if leads and peers:
            _call(data, "maintenance/transfer-leadership", targetID=peers[0])
