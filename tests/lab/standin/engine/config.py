"""Reads config.yaml, its drop-ins and the flags."""

from __future__ import annotations

import ipaddress
import os
import socket
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from .build import IS_K3S, PROGRAM
from .support import fatal

SWITCHES = ("debug", "selinux", "protect-kernel-defaults", "with-node-id")
VARIABLES = {"URL": "server", "TOKEN": "token", "NODE_NAME": "node-name", "DATASTORE_ENDPOINT": "datastore-endpoint"}


@dataclass(frozen=True)
class Config:
    role: str
    name: str
    address: str
    data: Path
    values: dict[str, Any]

    @property
    def tls(self) -> Path:
        return self.data / "server/tls"

    @property
    def etcd(self) -> Path:
        return self.data / "server/db/etcd"

    @property
    def has_etcd(self) -> bool:
        """K3s uses SQLite unless it is told otherwise, or finds etcd's data."""
        if self.role != "server" or self.values.get("disable-etcd") or self.values.get("datastore-endpoint"):
            return False
        asked = any(self.values.get(key) for key in ("cluster-init", "cluster-reset", "server"))
        return not IS_K3S or asked or (self.etcd / "member/wal").exists()

    @property
    def has_apiserver(self) -> bool:
        return self.role == "server" and not self.values.get("disable-apiserver")

    @property
    def mirror(self) -> str:
        """The endpoint that registries.yaml gives for docker.io."""
        path = Path(f"/etc/rancher/{PROGRAM}/registries.yaml")
        return str(_read(path).get("mirrors", {}).get("docker.io", {}).get("endpoint", [""])[0])

    def arguments(self, component: str) -> list[str]:
        """What `kubelet-arg` and the like add to a component's flags."""
        return [f"--{str(each).lstrip('-')}" for each in _as_list(self.values.get(f"{component}-arg", []))]

    @property
    def agent(self) -> Path:
        return self.data / "agent"


def _flags(words: Sequence[str]) -> dict[str, Any]:
    flags: dict[str, Any] = {}
    key = ""
    for word in words:
        if word.startswith("-"):
            key, equals, value = word.lstrip("-").partition("=")
            flags[key] = value if equals else True
        else:
            flags[key] = word
    return flags


def _as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _own_address() -> str:
    with socket.socket(type=socket.SOCK_DGRAM) as probe:
        probe.connect(("10.77.0.1", 9))
        return str(probe.getsockname()[0])


def _read(path: Path) -> dict[str, Any]:
    try:
        content = (yaml.safe_load(path.read_bytes()) if path.exists() else None) or {}
    except yaml.YAMLError as error:
        fatal(f"yaml: {getattr(error, 'problem', error)}")
    if not isinstance(content, dict):
        fatal("yaml: unmarshal errors: cannot unmarshal into yaml.MapSlice")
    return content


def check(config: Config) -> None:
    """End the start where upstream's would, before anything runs."""
    values = config.values
    if config.role == "agent" and not (values.get("server") and values.get("token")):
        fatal("--server and --token are required")
    for key in [key for key in SWITCHES if str(values.get(key, True)).lower() not in ("true", "false", "1", "0")]:
        fatal(f'invalid boolean value "{values[key]}" for -{key}: parse error')
    for key in ("cluster-cidr", "service-cidr") if config.role == "server" else ():
        for each in str(values.get(key, "10.0.0.0/8")).split(","):
            try:
                ipaddress.ip_network(each, strict=False)
            except ValueError:
                fatal(f"invalid {key} {each}")
    _read(Path(f"/etc/rancher/{PROGRAM}/registries.yaml"))


def load(role: str, words: Sequence[str]) -> Config:
    flags = _flags(words)
    default = os.environ.get(f"{PROGRAM.upper()}_CONFIG_FILE", f"/etc/rancher/{PROGRAM}/config.yaml")
    main = Path(flags.get("config") or flags.get("c") or default)
    names = {f"{PROGRAM.upper()}_{name}": key for name, key in VARIABLES.items()}
    values: dict[str, Any] = {key: os.environ[name] for name, key in names.items() if name in os.environ}
    for path in [main, *sorted(p for p in Path(f"{main}.d").glob("*") if p.suffix in (".yaml", ".yml"))]:
        for key, value in _read(path).items():
            if key.endswith("+"):
                values[key[:-1]] = _as_list(values.get(key[:-1], [])) + _as_list(value)
            else:
                values[key] = value
    values.update(flags)
    name = str(values.get("node-name") or socket.gethostname()).lower()
    if values.get("with-node-id"):
        name += "-" + Path("/etc/rancher/node/id").read_text().strip()
    return Config(role, name, _own_address(), Path(values.get("data-dir", f"/var/lib/rancher/{PROGRAM}")), values)
