"""Finds how RKE2 is installed on this host, starting from its systemd unit."""

from __future__ import annotations

import re
import socket
from dataclasses import dataclass, field
from pathlib import Path

from ..rules import backups, certificates, node_config
from ..rules.findings import Failure, Finding
from ..rules.versions import Version
from . import journal, system

ROLES = ("server", "agent")
PINS = (
    "runtime-image",
    "kubelet-path",
    "kube-apiserver-image",
    "kube-controller-manager-image",
    "kube-scheduler-image",
)
CLOUD_NAMING = "node-name-from-cloud-provider-metadata"
VARIABLES = {
    "RKE2_CONFIG_FILE": "config",
    "RKE2_URL": "server",
    "RKE2_CIS_PROFILE": "profile",
    **{
        f"RKE2_{key.upper().replace('-', '_')}": key
        for key in (
            "node-name",
            "data-dir",
            "datastore-endpoint",
            "token-file",
            "cloud-provider-name",
            CLOUD_NAMING,
            *PINS,
        )
    },
}
ELSEWHERE = "leave it out with -e evenkeel_hosts=GROUP, or with evenkeel_exclude_nodes."


@dataclass(frozen=True)
class Installation:
    role: str
    program: Path
    unit_file: Path
    settings: dict[str, str]
    arguments: list[str] = field(default_factory=list)
    variables: dict[str, str] = field(default_factory=dict)
    config_files: list[Path] = field(default_factory=list)

    @property
    def unit(self) -> str:
        return f"rke2-{self.role}.service"

    @property
    def prefix(self) -> Path:
        return self.program.parent.parent

    @property
    def data(self) -> Path:
        return Path(self.settings.get("data-dir") or "/var/lib/rancher/rke2")

    @property
    def images(self) -> Path:
        return self.data / "agent/images"

    @property
    def store(self) -> Path:
        """Staged and earlier releases: on the data dir's disk, and outside the folder that RKE2 watches."""
        return self.data / "evenkeel"

    @property
    def db(self) -> Path:
        return self.data / "server/db"

    @property
    def datastore(self) -> str:
        if self.role != "server":
            return ""
        if self.settings.get("datastore-endpoint"):
            return backups.EXTERNAL
        if self.is_set("disable-etcd"):
            return backups.REMOTE if self.settings.get("server") else backups.SQLITE
        return backups.ETCD

    @property
    def node_name(self) -> str:
        certificate = self.data / "agent/client-kubelet.crt"
        if (self.is_set(CLOUD_NAMING) or self.settings.get("cloud-provider-name") == "aws") and certificate.exists():
            return certificates.node_name(system.text_of(certificate))
        name = (self.settings.get("node-name") or socket.gethostname()).lower()
        return f"{name}-{system.text_of(Path('/etc/rancher/node/id'))}" if self.is_set("with-node-id") else name

    def is_set(self, key: str) -> bool:
        return self.settings.get(key, "").lower() in ("true", "yes", "on", "1")


def version_of(program: Path) -> str:
    version = Version.find(system.attempt([program, "--version"], timeout=30) or "")
    return str(version or "")


def _refusal(id: str, problem: str, remedy: str = ELSEWHERE) -> Failure:  # noqa: A002 (the field's name)
    return Failure(Finding(id, socket.gethostname(), problem, remedy))


def _service() -> tuple[str, dict[str, str]]:
    if not Path("/run/systemd/system").is_dir():
        raise _refusal("host-unsupported", "This host does not run systemd.")
    units = {role: system.unit(f"rke2-{role}.service") for role in ROLES}
    # A tarball installs both units, so their presence says nothing about the role.
    running = [role for role in ROLES if units[role]["ActiveState"] in ("active", "activating")]
    enabled = [role for role in ROLES if units[role]["UnitFileState"].startswith("enabled")]
    restart = journal.last_restart()
    stopped_by_us = sorted({each.role for each in (restart, journal.rollback()) if each and each.state != journal.DONE})
    for candidates in (running, enabled, stopped_by_us):
        if len(candidates) == 1:
            return candidates[0], units[candidates[0]]
    if any(Path("/etc/systemd/system").glob("k3s*.service")):
        raise _refusal("host-unsupported", "This host runs K3s, and only RKE2 is supported.")
    if running or enabled:
        problem = "Both rke2-server and rke2-agent are in use here, so the host's role is unknown."
        raise _refusal("host-unsupported", problem, "disable the unit that does not belong here.")
    raise _refusal("host-not-a-node", "Neither rke2-server nor rke2-agent is running or enabled on this host.")


def _configured(role: str, program: Path, unit: dict[str, str], arguments: list[str]) -> Installation:
    variables = node_config.read_environment(unit["Environment"].replace(" ", "\n"))
    files = [Path(line.partition(" (")[0]) for line in unit["EnvironmentFiles"].splitlines()]
    for path in files:
        variables.update(node_config.read_environment(system.text_of(path)))
    from_variables = {key: variables[name] for name, key in VARIABLES.items() if variables.get(name)}
    flags = node_config.read_flags(arguments)
    main = Path(from_variables.get("config") or flags.get("config") or "/etc/rancher/rke2/config.yaml")
    drop_ins = sorted(path for path in Path(f"{main}.d").glob("*") if path.suffix.lower() in (".yaml", ".yml"))
    configs = list(filter(Path.is_file, [main, *drop_ins]))
    settings = {**from_variables, **node_config.merge(node_config.read_file(x.read_bytes()) for x in configs), **flags}
    files = configs + list(filter(Path.is_file, files))
    return Installation(role, program, Path(unit["FragmentPath"]), settings, arguments, variables, files)


def find() -> Installation:
    role, unit = _service()
    command = re.search(r"path=(\S+) ; argv\[\]=(.*?) ; ", unit["ExecStart"])
    if command is None or not command.group(1).endswith("/bin/rke2"):
        raise _refusal("host-unsupported", f"rke2-{role}.service does not start PREFIX/bin/rke2 directly.")
    program = Path(command.group(1))
    if program.parent == Path("/usr/bin") and system.attempt(["rpm", "--query", "rke2-common"]):
        raise _refusal("host-unsupported", "RKE2 is installed from RPMs here, and only tarball installs are supported.")
    return _configured(role, program, unit, command.group(2).split()[2:])
