"""A node's configuration as it would be with the wanted files, and what speaks against the change."""

from __future__ import annotations

import base64
from dataclasses import dataclass, field, replace
from pathlib import PurePosixPath
from typing import Iterator, Mapping, Optional, Sequence

from ..drains.pods import listing
from ..findings import RERUN, Finding, warning
from ..hosts import host_checks
from ..hosts.hosts import Host
from ..starts.start_conditions import FILE, FOLDER, MISSING, Conditions, File
from . import host_settings
from .configuration import Configuration
from .sources import Sources

# By absolute path. None stands for a file that is to be removed.
Files = Mapping[str, Optional[bytes]]
YAML = (".yaml", ".yml")
# With these, the cluster or the node's data would no longer be found.
_FIXED = (
    "cluster-cidr",
    "cluster-dns",
    "cluster-domain",
    "data-dir",
    "disable-agent",
    "disable-apiserver",
    "disable-etcd",
    "https-listen-port",
    "secrets-encryption",
    "service-cidr",
    "with-node-id",
)
_AT_REGISTRATION = ("node-label", "node-taint")
_OFTEN_MISSPELT = {
    *(f"{each}-arg" for each in ("etcd", "kubelet", "kube-apiserver", "kube-controller-manager")),
    *("kube-proxy-arg", "kube-scheduler-arg", "tls-san", *_AT_REGISTRATION),
}


@dataclass(frozen=True)
class Difference:
    """Paths in the service's folder.

    The `unread` ones got their content after the service had started. Others than root can read the `exposed` ones.
    """

    written: list[str] = field(default_factory=list)
    removed: list[str] = field(default_factory=list)
    unread: list[str] = field(default_factory=list)
    exposed: list[str] = field(default_factory=list)

    @property
    def needs_restart(self) -> bool:
        return bool(self.written or self.removed or self.unread)

    def __str__(self) -> str:
        parts = {"write": self.written, "remove": self.removed, "it has not started with": self.unread}
        return "; ".join(f"{words} {listing(names, 3)}" for words, names in parts.items() if names)


def encoded(content: bytes | None) -> str | None:
    return None if content is None else base64.b64encode(content).decode()


def is_source(sources: Sources, path: str) -> bool:
    """Whether the service reads its settings from this file."""
    is_drop_in = str(PurePosixPath(path).parent) == f"{sources.main_file}.d" and path.lower().endswith(YAML)
    return path == sources.main_file or is_drop_in


def sources_with(sources: Sources, files: Files) -> Sources:
    merged = {**sources.files, **{path: encoded(x) for path, x in files.items() if is_source(sources, path)}}
    order = sorted(merged, key=lambda path: (path != sources.main_file, path))
    return replace(sources, files={path: text for path in order if (text := merged[path]) is not None})


def conditions_with(conditions: Conditions, files: Files) -> Conditions:
    written = [path for path, content in files.items() if content is not None]
    found = {str(folder): File(FOLDER) for path in written for folder in PurePosixPath(path).parents}
    found.update({path: File(MISSING) if x is None else File(FILE, encoded(x)) for path, x in files.items()})
    return replace(conditions, files={**conditions.files, **found})


def _datastore(configuration: Configuration) -> str:
    """Without the login, which may change."""
    return configuration.text("datastore-endpoint").rpartition("@")[2].partition("?")[0]


def _effective(host: Host, configuration: Configuration, defaults: Mapping[str, str]) -> dict[str, object]:
    """Settings that cannot change, with the defaults filled in."""
    settings = host_settings.of(configuration)
    given = {key: configuration.text(key).lower().replace("false", "") for key in _FIXED}
    found: dict[str, object] = {**given, **host_checks.compared(host.distribution, settings)}
    found["data-dir"] = PurePosixPath(configuration.text("data-dir") or host.distribution.data)
    found["node-name"] = (configuration.text("node-name") or defaults["node-name"]).lower()
    found["kubelet-arg:root-dir"] = PurePosixPath(settings.get(host_settings.KUBELET_ROOT, "/var/lib/kubelet"))
    found["https-listen-port"] = configuration.text("https-listen-port") or "6443"
    if not host.is_server:
        return {key: found[key] for key in ("data-dir", "node-name", "with-node-id", "kubelet-arg:root-dir")}
    plugins = [each.text for each in configuration.items("cni") if each.text != "multus"]
    found["cni"] = plugins or ["canal"]
    found["datastore-endpoint"] = _datastore(configuration)
    if host.datastore == "sqlite":
        found["cluster-init"], found["server"] = configuration.is_true("cluster-init"), configuration.text("server")
    if host.etcd:
        found["node-ip"] = [each.text for each in configuration.items("node-ip")[:1]] or [defaults["node-ip"]]
    return found


def fixed_settings(
    host: Host, old: Configuration, new: Configuration, defaults: Mapping[str, str], *, is_only_server: bool
) -> Iterator[Finding]:
    """`defaults` are what the host takes for `node-name` and `node-ip` where they are not set."""
    before, after = (_effective(host, each, defaults) for each in (old, new))
    compared = host_checks.compared(host.distribution, {})
    for key in [key for key in before if before[key] != after[key]]:
        is_only_compared = key in compared and key not in _FIXED and key != "flannel-backend"
        if is_only_compared and is_only_server:
            continue
        why = (
            "must be the same on all servers at every start" if is_only_compared else "is fixed once a node has joined"
        )
        problem = f"The new configuration of {host.node} changes `{key}`, which {why}."
        remedy = f"keep the value that it has now, then {RERUN}."
        yield Finding("config-fixed", f"{host.node}:{key}", problem, remedy, waivable=True)


def changed_by_hand(host: Host, unread: Sequence[str]) -> Finding:
    problem = (
        f"{listing(unread, 3)} changed on {host.node} after its service had started. What it runs with is not known, "
        "so the change cannot be checked against that, and cannot be reverted."
    )
    return warning("config-newer", f"{host.node}:files", problem, "try one node first, with evenkeel_stop_after=1.")


def idle_settings(host: Host, old: Configuration, new: Configuration) -> Iterator[Finding]:
    for key in _AT_REGISTRATION:
        if [each.text for each in old.items(key)] != [each.text for each in new.items(key)]:
            problem = f"`{key}` counts only when a node registers, so its new value does not change {host.node}."
            remedy = f"use `kubectl {key[len('node-') :]} node` too."
            yield warning("config-unused", f"{host.node}:{key}", problem, remedy)
    for key in sorted(set(new.values) - set(old.values) - _OFTEN_MISSPELT):
        meant = key.lower().replace("_", "-").rstrip("s")
        if meant in _OFTEN_MISSPELT and new.values[key]:
            problem = f"The service ignores `{key}` ({new.values[key][0].origin})."
            yield Finding("config-unused", f"{host.node}:{key}", problem, f"did you mean `{meant}`?", waivable=True)


def unused_files(host: Host, sources: Sources, files: Files) -> Iterator[Finding]:
    """`sources` are the new ones. A file counts as used if any setting or file names it, or a folder above it."""
    root = PurePosixPath(host.distribution.config)
    texts = [*map(base64.b64decode, sources.files.values()), *filter(None, files.values())]
    named = " ".join([*sources.arguments, *sources.environment.values(), *(x.decode(errors="replace") for x in texts)])
    for path in [PurePosixPath(path) for path, content in files.items() if content is not None]:
        is_named = any(str(each) in named for each in (path, *path.parents) if root in each.parents)
        if is_named or is_source(sources, str(path)) or path == root / "registries.yaml":
            continue
        problem = f"The service on {host.node} does not read {path}, and no setting names it."
        remedy = f"the service reads {sources.main_file}, *.yaml in {sources.main_file}.d, and {root}/registries.yaml."
        found = Finding("config-unused", f"{host.node}:{path.relative_to(root)}", problem, remedy, waivable=True)
        is_near_miss = path.name.lower().startswith(("config.", "registries.")) or path.parent.name.startswith(
            "config."
        )
        yield found if is_near_miss else replace(found, severity="warning")
