"""Asks this host's etcd member, over its JSON gateway and its metrics port: no release ships etcdctl."""

from __future__ import annotations

import base64
import contextlib
import json
import re
import ssl
from dataclasses import replace
from pathlib import Path
from typing import IO, Any

from ..rules.etcd import Member
from . import journal, loopback, processes, system
from .installation import Installation

METRICS_PORT, GATEWAY_PORT = 2381, 2382
SNAPSHOT_STALL_SECONDS = 60
_ACTIVE_PEER = re.compile(r'^etcd_network_active_peers\{.*Remote="([0-9a-f]+)".*\} 1$', re.MULTILINE)


def _tls(data: Path) -> ssl.SSLContext:
    folder = data / "server/tls/etcd"
    return loopback.client_tls(folder / "server-ca.crt", folder / "client")


def _call(data: Path, path: str, **body: str) -> dict[str, Any]:
    return dict(json.loads(loopback.request(GATEWAY_PORT, f"/v3/{path}", _tls(data), body)))


def _view(data: Path) -> tuple[bool, list[str], list[str]]:
    """Whether this member leads, the voters' ids, and those of the other voters that it is connected to."""
    status = _call(data, "maintenance/status")
    voters = [each["ID"] for each in _call(data, "cluster/member/list")["members"] if not each.get("isLearner")]
    connected = {str(int(peer, 16)) for peer in _ACTIVE_PEER.findall(loopback.request(METRICS_PORT, "/metrics"))}
    return status.get("leader") == status["header"]["member_id"], voters, [each for each in voters if each in connected]


def _runs(installed: Installation) -> bool:
    if installed.distribution.is_one_program:
        return system.unit(installed.unit)["MainPID"] != "0"
    return any(each.name == "etcd" for each in processes.scan())


def member(installed: Installation) -> Member | None:
    data = installed.data
    if not (data / "server/db/etcd/member/wal").is_dir():
        return None
    try:
        leads, voters, peers = _view(data)
    except (OSError, ValueError, KeyError) as error:
        # One that our unfinished restart left waiting for its peers must not bar the restart that would mend it.
        runs = _runs(installed) and not journal.is_unfinished()
        return Member(problem=f"it does not answer ({error})", runs=runs)
    problem = ""
    try:
        # Not the serializable form that the kubelet probes: that passes without a quorum.
        loopback.request(METRICS_PORT, "/health")
    except OSError as error:
        problem = str(error)
    return Member(problem, len(voters), len(peers), leads)


def with_troubles(data: Path, seen: Member) -> Member:
    """Add the alarms and learners. Asking for alarms takes a quorum."""
    with contextlib.suppress(OSError, ValueError, KeyError):
        members = _call(data, "cluster/member/list")["members"]
        names = {each["ID"]: each.get("name") or f"{int(each['ID']):x}" for each in members}
        seen = replace(seen, learners=[names[each["ID"]] for each in members if each.get("isLearner")])
        alarms = _call(data, "maintenance/alarm").get("alarms", []) if seen.problem else []
        members_of = (each.get("memberID", "0") for each in alarms)
        seen = replace(seen, alarms={names.get(x, x): each["alarm"] for x, each in zip(members_of, alarms)})
    return seen


def save_snapshot(data: Path, file: IO[bytes]) -> None:
    """The stream that `etcd-snapshot save` stores, without its uploads to S3 and its two-minute limit."""

    def copy(answer: IO[bytes]) -> None:
        for line in answer:
            try:
                file.write(base64.b64decode(json.loads(line)["result"].get("blob", "")))
            except (ValueError, KeyError) as error:
                raise OSError(f"etcd broke off the snapshot: {line[:200]!r}") from error

    loopback.stream(GATEWAY_PORT, "/v3/maintenance/snapshot", _tls(data), {}, copy, SNAPSHOT_STALL_SECONDS)


def hand_over_leadership(data: Path) -> None:
    """A killed leader costs an election, in which nothing can be written. Failing to avoid that is no harm."""
    with contextlib.suppress(OSError, ValueError, KeyError):
        leads, __, peers = _view(data)
        if leads and peers:
            _call(data, "maintenance/transfer-leadership", targetID=peers[0])
