"""Finds the installation on this host, starting from its systemd unit."""

from __future__ import annotations

import base64
import hmac
import socket
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Mapping

from ..rules.config import command_lines
from ..rules.config.sources import LARGEST_FILE, Sources
from ..rules.findings import Failure, Finding
from ..rules.hosts import matching, units
from ..rules.releases.distributions import K3S, RKE2, Distribution
from . import journal, system
from .installation import Installation

ROLES = ("server", "agent")
UNIT_FOLDERS = ("/etc/systemd/system", "/usr/local/lib/systemd/system", "/usr/lib/systemd/system")
NODE_PASSWORD = Path("/etc/rancher/node/password")


def unsupported(problem: str, remedy: str = "") -> Failure:
    return Failure(matching.unsupported(socket.gethostname().lower(), problem, remedy))


def _start_of(path: Path) -> bytes:
    """Enough to tell that a file is too large."""
    with path.open("rb") as file:
        return file.read(LARGEST_FILE + 1)


@dataclass(frozen=True)
class Service:
    distribution: Distribution
    name: str
    state: dict[str, str]

    @cached_property
    def environment_files(self) -> list[Path]:
        named = (Path(path) for path, __ in units.environment_files(self.state["EnvironmentFiles"]))
        return list(filter(Path.is_file, named))

    @cached_property
    def unit_texts(self) -> list[str]:
        files = filter(None, [self.state["FragmentPath"], *self.state["DropInPaths"].split()])
        return [system.text_of(Path(file)) for file in files]

    @cached_property
    def environment(self) -> dict[str, str]:
        return units.environment(self.state["Environment"], map(_start_of, self.environment_files), self.unit_texts)

    @cached_property
    def command(self) -> list[str]:
        return units.command(self.state["ExecStart"], self.unit_texts, self.environment)

    @cached_property
    def role(self) -> str:
        """Empty for a unit that does not start the program itself as a server or an agent."""
        program, *words = self.command or [""]
        role = next((word for word in words if not word.startswith("-")), "")
        is_direct = program.endswith("/bin/rke2") or (Path(program).name.startswith("k3s") and program.startswith("/"))
        return role if is_direct and role in ROLES else ""

    @cached_property
    def arguments(self) -> list[str]:
        words = self.command[1:]
        words.remove(self.role)
        return words

    @cached_property
    def main_file(self) -> Path:
        named = self.environment.get(f"{self.distribution.name.upper()}_CONFIG_FILE")
        flags = command_lines.read_flags(self.arguments).get("config", ())
        return Path(named or next(iter(flags), f"{self.distribution.config}/config.yaml"))

    @cached_property
    def config_files(self) -> list[Path]:
        main = self.main_file
        drop_ins = sorted(path for path in Path(f"{main}.d").glob("*") if path.suffix.lower() in (".yaml", ".yml"))
        return list(filter(Path.is_file, [main, *drop_ins]))

    @cached_property
    def sources(self) -> Sources:
        files = {str(path): base64.b64encode(_start_of(path)).decode() for path in self.config_files}
        parts = (self.distribution.name, self.role, self.name, self.arguments, self.environment, files)
        # The fingerprint appears in verbose logs. Without a key, a weak token could be guessed from it.
        fingerprint = hmac.new(system.text_of(NODE_PASSWORD).encode(), ascii(parts).encode(), "sha256").hexdigest()
        return Sources(*parts, fingerprint, str(self.main_file))

    def installation(self, settings: Mapping[str, str]) -> Installation:
        """`settings` are what the controller has read from the sources."""
        unit_file = Path(self.state["FragmentPath"]).with_name(self.name)
        installed = Installation(
            role=self.role,
            program=Path(self.command[0]),
            unit_file=unit_file,
            settings=dict(settings),
            arguments=self.arguments,
            variables=self.environment,
            config_files=self.config_files + self.environment_files,
            distribution=self.distribution,
        )
        if installed.is_set("disable-agent"):
            problem = "This server has `disable-agent`, and so no Node through which to keep track of it."
            raise unsupported(problem, "upgrade the servers by hand, then the agents with evenkeel_kubeconfig set.")
        return installed


def _services() -> list[Service]:
    """K3s's installer gives its unit any name that begins with k3s, and so do people's own backup jobs."""
    names = {path.name for folder in UNIT_FOLDERS for path in Path(folder).glob("k3s*.service") if "@" not in path.name}
    found = [Service(RKE2, name, system.unit(name)) for name in (f"rke2-{role}.service" for role in ROLES)]
    k3s = (Service(K3S, name, system.unit(name)) for name in sorted(names))
    return found + [each for each in k3s if each.role or each.name in ("k3s.service", "k3s-agent.service")]


def _in_use() -> Service:
    if not Path("/run/systemd/system").is_dir():
        raise unsupported("This host does not run systemd.")
    services = _services()
    # A tarball installs both units, so their presence says nothing about the role.
    running = [each for each in services if each.state["ActiveState"] in ("active", "activating")]
    enabled = [each for each in services if each.state["UnitFileState"].startswith("enabled")]
    records = (journal.last_restart(), journal.rollback())
    stopped_by_us = {each.role for each in records if each and each.state != journal.DONE}
    for candidates in (running, enabled, [each for each in services if stopped_by_us and each.role in stopped_by_us]):
        if len(candidates) == 1:
            return candidates[0]
    if running or enabled:
        problem = f"{' and '.join(each.name for each in running or enabled)} are in use here, so its role is unknown."
        raise unsupported(problem, "disable the unit that does not belong here.")
    problem = "No service of RKE2 or K3s is running or enabled on this host."
    remedy = "leave it out with -e evenkeel_hosts=GROUP, or with evenkeel_exclude_nodes."
    raise Failure(Finding("host-not-a-node", socket.gethostname().lower(), problem, remedy))


def find() -> Service:
    service = _in_use()
    if not service.role:
        raise unsupported(f"{service.name} does not start {service.distribution.name} itself, as a server or an agent.")
    return service
