"""The user's variables. Each accepts a string, which is all that a survey or `-e name=value` can give."""

from __future__ import annotations

import re
from dataclasses import dataclass, field, fields
from typing import Any, Callable, Mapping

from . import durations, gates, node_config
from .findings import Failure, Finding
from .versions import EXAMPLE, Version

PREFIX = "evenkeel_"
RUN_WIDE = (
    "addon_timeout",
    "version",
    "artifacts",
    "backup_dir",
    "confirm_rollback",
    "kubeconfig",
    "context",
    "allow_downtime",
    "exclude_nodes",
    "waivers",
    "gates",
    "remove_finalizers",
)


@dataclass(frozen=True)
class Settings:
    version: str = ""
    artifacts: str = ""
    report_dir: str = "evenkeel-report"
    backup_dir: str = ""
    confirm_rollback: str = ""
    kubeconfig: str = ""
    context: str = ""
    allow_downtime: bool = False
    exclude_nodes: list[str] = field(default_factory=list)
    waivers: list[str] = field(default_factory=list)
    leave_pods: list[str] = field(default_factory=list)
    delete_pods: list[str] = field(default_factory=list)
    stop_vms: list[str] = field(default_factory=list)
    remove_finalizers: list[str] = field(default_factory=list)
    gates: list[dict[str, Any]] = field(default_factory=list)
    gate_timeout: float = 300
    drain_timeout: float = 600
    start_timeout: float = 900
    workload_timeout: float = 600
    migration_timeout: float = 1800
    volume_timeout: float = 6 * 3600
    volume_stall_timeout: float = 900
    addon_timeout: float = 600

    @property
    def target(self) -> Version:
        return Version.parse(self.version)


def text(value: object) -> str:
    if not isinstance(value, str):
        raise ValueError(f"it takes text, not {type(value).__name__}")
    return value.strip()


def flag(value: object) -> bool:
    word = str(value).strip().lower()
    if word not in ("true", "yes", "on", "1", "false", "no", "off", "0"):
        raise ValueError(f"{value!r} is neither true nor false")
    return word in ("true", "yes", "on", "1")


def names(value: object) -> list[str]:
    """Read a list, or one string of names between commas, spaces or line ends."""
    items = value if isinstance(value, (list, tuple)) else [value]
    if not all(isinstance(item, (str, int)) for item in items):
        raise ValueError(f"{value!r} is not a list of names")
    return [word for item in items for word in node_config.words(str(item))]


def _shaped(pattern: str, shape: str) -> Callable[[object], list[str]]:
    def read(value: object) -> list[str]:
        for name in names(value):
            if not re.fullmatch(pattern, name):
                raise ValueError(f"{name!r} is not of the form {shape}")
        return names(value)

    return read


def release(value: object) -> str:
    return str(Version.parse(str(value)))


pod_names = _shaped(r"[^/]+/[^/]+", "NAMESPACE/POD (either part may hold a *)")
waiver_keys = _shaped(r"[a-z-]+:.+", "ID:OBJECT, such as node-cordoned:agent-1")

NAMES = tuple(each.name for each in fields(Settings))
READERS: dict[str, Callable[[object], Any]] = {
    "version": release,
    "confirm_rollback": lambda value: str(value).strip(),
    "allow_downtime": flag,
    "exclude_nodes": names,
    "waivers": waiver_keys,
    "leave_pods": pod_names,
    "delete_pods": pod_names,
    "stop_vms": _shaped(r"[^/=]+/[^/=]+|[\w./-]+=[\w.-]*", "NAMESPACE/VM (either part may hold a *) or LABEL=VALUE"),
    "remove_finalizers": names,
    "gates": gates.read,
    "stable_for": durations.parse_or_zero,
    **{name: durations.parse for name in (*NAMES, "timeout", "stall_timeout") if name.endswith("timeout")},
}


def read_values(given: Mapping[str, object], prefix: str = "") -> tuple[dict[str, Any], list[Finding]]:
    """Convert what was given. A blank value counts as not given, as an unanswered survey question is blank."""
    values, findings = {}, []
    for name, value in given.items():
        if value is None or (isinstance(value, str) and not value.strip()):
            continue
        try:
            values[name] = READERS.get(name, text)(value)
        except ValueError as error:
            findings.append(Finding("bad-input", prefix + name, f"{prefix}{name} is not valid: {error}."))
    return values, findings


def read(given: Mapping[str, object], *, with_version: bool = True) -> Settings:
    values, findings = read_values({name: given[name] for name in given if with_version or name != "version"}, PREFIX)
    if with_version and "version" not in values and not any(each.object == "evenkeel_version" for each in findings):
        problem = "evenkeel_version is not set, and it has no default."
        findings.append(Finding("bad-input", "evenkeel_version", problem, f"add -e evenkeel_version={EXAMPLE}."))
    if findings:
        raise Failure(*findings)
    return Settings(**values)


def disagreements(host: str, own: Settings, run: Settings) -> list[Finding]:
    remedy = "set it once for the whole cluster, or with -e."
    return [
        Finding("bad-input", PREFIX + name, f"{host} has another {PREFIX}{name} than the first host.", remedy)
        for name in RUN_WIDE
        if getattr(own, name) != getattr(run, name)
    ]
