"""How a server comes to be an etcd member: as a founder, by joining as a learner, or through a reset."""

from __future__ import annotations

import json
import secrets
import ssl
import subprocess
import time
import urllib.parse
from typing import Any

from .build import SUPERVISOR_PORT
from .config import Config
from .support import fatal, log, request, tls_client, until, write

# Upstream has this code built in.
ETCDCTL = "/usr/local/lib/lab/etcdctl"


def _peer(address: str) -> str:
    return f"https://{address}:2380"


def _name(config: Config) -> str:
    file = config.etcd / "name"
    if not file.exists():
        write(file, f"{config.name}-{secrets.token_hex(4)}")
    return file.read_text()


def answer(config: Config, action: str, name: str, address: str) -> dict[str, Any]:
    """What a running server does for one that joins."""
    tls = tls_client(config.tls / "etcd/server-ca.crt", config.tls / "etcd/client")

    def call(verb: str, **body: object) -> Any:
        return request(f"https://127.0.0.1:2382/v3/cluster/member/{verb}", tls, body)

    members = call("list")["members"]
    known = next((each for each in members if each["peerURLs"] == [_peer(address)]), None)
    if action == "promote" and known and known.get("isLearner"):
        call("promote", ID=known["ID"])
    elif action == "join" and known is None:
        members = call("add", peerURLs=[_peer(address)], isLearner=True)["members"]
    elif action == "join" and known and "name" in known:
        raise OSError(f"{address} is a member already")
    return {each.get("name", name): each["peerURLs"][0][8:-5] for each in members}


def _ask(config: Config, action: str) -> Any:
    body = {"token": config.values["token"], "name": _name(config)}
    server = urllib.parse.urlsplit(config.values["server"]).hostname
    return request(f"https://{server}:{SUPERVISOR_PORT}/db/{action}", ssl._create_unverified_context(), body)


def membership(config: Config) -> tuple[dict[str, str], bool]:
    """The members to start with, and whether they were there before this one."""
    founders, joined = config.etcd / "founders.json", config.etcd / "joined.json"
    name = _name(config)
    if not founders.exists() and not joined.exists():
        if config.values.get("server"):
            write(joined, json.dumps(until("a place in etcd", lambda: _ask(config, "join"))))
        else:
            # As upstream's, a server that has neither data nor a server to join founds an empty cluster.
            write(founders, json.dumps({name: config.address}))
    return json.loads((joined if joined.exists() else founders).read_text()), joined.exists()


def await_promotion(config: Config) -> None:
    if not (config.etcd / "promoted").exists():
        until("etcd to promote this learner", lambda: _ask(config, "promote"))
        write(config.etcd / "promoted", "")


def restore(config: Config) -> None:
    flag, name = config.etcd.with_name("reset-flag"), _name(config)
    if config.values.get("server"):
        fatal("cannot perform cluster-reset while server URL is set")
    if flag.exists():
        fatal(f"cluster-reset was successfully performed, please remove the flag; or delete {flag} to reset again")
    write(flag, "")
    old = config.etcd.rename(f"{config.etcd}-old-{int(time.time())}")
    log(f"Pre-restore etcd database moved to {old}")
    command = [ETCDCTL, "snapshot", "restore", config.values["cluster-reset-restore-path"], f"--data-dir={config.etcd}"]
    peer = _peer(config.address)
    command += [f"--name={name}", f"--initial-cluster={name}={peer}", f"--initial-advertise-peer-urls={peer}"]
    if subprocess.run(command, check=False).returncode:
        fatal("failed to restore the snapshot")
    write(config.etcd / "name", name)
    write(config.etcd / "founders.json", json.dumps({name: config.address}))
