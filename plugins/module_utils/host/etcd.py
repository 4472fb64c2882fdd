"""Asks this host's etcd member, over its JSON gateway and its metrics port: no release ships etcdctl."""

from __future__ import annotations

import base64
import contextlib
import itertools
import json
import ssl
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from typing import IO, Any, Mapping

from ..rules.hosts.etcd import Member
from . import journal, loopback, processes, system
from .installation import Installation

METRICS_PORT, GATEWAY_PORT = 2381, 2382
SNAPSHOT_STALL_SECONDS = 60
# Of all that a member serves to its peers, only this makes a linearizable read, which needs the quorum.
PEER_HEALTH, PEER_SECONDS = "/downgrade/enabled", 3


def _tls(data: Path) -> ssl.SSLContext:
    folder = data / "server/tls/etcd"
    return loopback.client_tls(folder / "server-ca.crt", folder / "client")


def _call(data: Path, path: str, **body: str) -> dict[str, Any]:
    return dict(json.loads(loopback.request(GATEWAY_PORT, f"/v3/{path}", _tls(data), body)))


def _view(data: Path) -> tuple[bool, dict[str, str]]:
    """Whether this member leads, and the peer URL of each other voter, by its id."""
    status = _call(data, "maintenance/status")
    own, members = status["header"]["member_id"], _call(data, "cluster/member/list")["members"]
    others = {each["ID"]: each["peerURLs"][0] for each in members if each["ID"] != own and not each.get("isLearner")}
    return status.get("leader") == own, others


def _healthy(data: Path, peers: Mapping[str, str]) -> list[str]:
    """Asks the members themselves: etcd's own gauge of active peers can count a dead one."""
    folder = data / "server/tls/etcd"
    tls = loopback.client_tls(folder / "peer-ca.crt", folder / "peer-server-client")

    def answers(peer: str) -> bool:
        with contextlib.suppress(OSError):
            loopback.request_at(peers[peer] + PEER_HEALTH, tls, PEER_SECONDS)
            return True
        return False

    with ThreadPoolExecutor(len(peers) or 1) as pool:
        return list(itertools.compress(peers, pool.map(answers, peers)))


def _runs(installed: Installation) -> bool:
    if installed.distribution.is_one_program:
        return system.unit(installed.unit)["MainPID"] != "0"
    return any(each.name == "etcd" for each in processes.scan())


def member(installed: Installation) -> Member | None:
    data = installed.data
    if not (data / "server/db/etcd/member/wal").is_dir():
        return None
    try:
        leads, peers = _view(data)
    except (OSError, ValueError, KeyError) as error:
        # One that our unfinished restart left waiting for its peers must not bar the restart that would fix it.
        runs = _runs(installed) and not journal.is_unfinished()
        return Member(problem=f"it does not answer ({error})", runs=runs)
    problem = ""
    try:
        # Not the serializable form that the kubelet probes: that passes without a quorum.
        loopback.request(METRICS_PORT, "/health")
    except OSError as error:
        problem = str(error)
    return Member(problem, len(peers) + 1, leads=leads)


def with_peers(installed: Installation, seen: Member) -> Member:
    """Add how many other voters are healthy. One that is down can take seconds to tell."""
    with contextlib.suppress(OSError, ValueError, KeyError):
        return replace(seen, voters_in_reach=len(_healthy(installed.data, _view(installed.data)[1])))
    return seen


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


def hand_over_leadership(installed: Installation) -> None:
    """A killed leader costs an election, in which nothing can be written. Failing to avoid that is no harm."""
    with contextlib.suppress(OSError, ValueError, KeyError):
        leads, peers = _view(installed.data)
        for successor in _healthy(installed.data, peers)[:1] if leads else ():
            _call(installed.data, "maintenance/transfer-leadership", targetID=successor)
