"""Finds the installation on this host, starting from its systemd unit."""

from __future__ import annotations

import socket
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from ..rules import matching, node_config, units
from ..rules.distributions import K3S, RKE2, Distribution
from ..rules.findings import Failure, Finding
from . import journal, system
from .installation import CLOUD_NAMING, PINS, Installation

ROLES = ("server", "agent")
UNIT_FOLDERS = ("/etc/systemd/system", "/usr/local/lib/systemd/system", "/usr/lib/systemd/system")
_SAME_NAME = ("node-name", "data-dir", "datastore-endpoint", "token-file", "cluster-init", "cloud-provider-name")
# The settings that environment variables give, after RKE2_ or K3S_.
VARIABLES = {
    "CONFIG_FILE": "config",
    "URL": "server",
    "CIS_PROFILE": "profile",
    "KUBECONFIG_OUTPUT": "write-kubeconfig",
    **{key.upper().replace("-", "_"): key for key in (*_SAME_NAME, CLOUD_NAMING, *PINS)},
}


def unsupported(problem: str, remedy: str = "") -> Failure:
    return Failure(matching.unsupported(socket.gethostname().lower(), problem, remedy))


@dataclass(frozen=True)
class _Service:
    distribution: Distribution
    name: str
    state: dict[str, str]

    @cached_property
    def environment_files(self) -> list[Path]:
        return [Path(line.partition(" (")[0]) for line in self.state["EnvironmentFiles"].splitlines()]

    @cached_property
    def variables(self) -> dict[str, str]:
        texts = [self.state["Environment"].replace(" ", "\n"), *map(system.text_of, self.environment_files)]
        return node_config.read_environment("\n".join(texts))

    @cached_property
    def command(self) -> list[str]:
        files = filter(None, [self.state["FragmentPath"], *self.state["DropInPaths"].split()])
        return units.command((system.text_of(Path(file)) for file in files), self.variables)

    @cached_property
    def role(self) -> str:
        """Empty for a unit that does not start the program itself as a server or an agent."""
        program, *words = self.command or [""]
        role = next((word for word in words if not word.startswith("-")), "")
        is_direct = program.endswith("/bin/rke2") or (Path(program).name.startswith("k3s") and program.startswith("/"))
        return role if is_direct and role in ROLES else ""


def _services() -> list[_Service]:
    """K3s's installer gives its unit any name that begins with k3s, and so do people's own backup jobs."""
    names = {path.name for folder in UNIT_FOLDERS for path in Path(folder).glob("k3s*.service") if "@" not in path.name}
    found = [_Service(RKE2, name, system.unit(name)) for name in (f"rke2-{role}.service" for role in ROLES)]
    k3s = (_Service(K3S, name, system.unit(name)) for name in sorted(names))
    return found + [each for each in k3s if each.role or each.name in ("k3s.service", "k3s-agent.service")]


def _in_use() -> _Service:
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


def find() -> Installation:
    service = _in_use()
    distribution, role, variables = service.distribution, service.role, service.variables
    if not role:
        raise unsupported(f"{service.name} does not start {distribution.name} itself, as a server or an agent.")
    program, *arguments = service.command
    arguments.remove(role)
    prefix = f"{distribution.name.upper()}_"
    from_variables = {key: variables[prefix + name] for name, key in VARIABLES.items() if variables.get(prefix + name)}
    flags = node_config.read_flags(arguments)
    main = Path(from_variables.get("config") or flags.get("config") or f"{distribution.config}/config.yaml")
    drop_ins = sorted(path for path in Path(f"{main}.d").glob("*") if path.suffix.lower() in (".yaml", ".yml"))
    configs = list(filter(Path.is_file, [main, *drop_ins]))
    settings = {**from_variables, **node_config.merge(node_config.read_file(x.read_bytes()) for x in configs), **flags}
    unit_file = Path(service.state["FragmentPath"]).with_name(service.name)
    files = configs + list(filter(Path.is_file, service.environment_files))
    installed = Installation(role, Path(program), unit_file, settings, arguments, variables, files, distribution)
    if installed.is_set("disable-agent"):
        problem = "This server has `disable-agent`, and so no Node through which to keep track of it."
        raise unsupported(problem, "upgrade the servers by hand, then the agents with evenkeel_kubeconfig set.")
    return installed
