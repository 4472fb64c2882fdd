"""Settings with which a start fails. No message shows a value: a stray indent can fold a secret into any of them."""

from __future__ import annotations

import ipaddress
import re
from pathlib import PurePosixPath
from typing import Callable, Iterator

from ..config.configuration import FALSE, TRUE, Configuration
from ..findings import RERUN, Finding
from ..hosts import matching
from ..releases import known_problems
from ..releases.distributions import K3S, RKE2
from ..releases.versions import Version
from .start_conditions import FOLDER, Conditions
from .start_findings import will_not_start

# As Go reads them.
_INTEGER = "[-+]?(?:0[0-7_]*|[1-9][0-9_]*|0[xX][0-9a-fA-F_]+|0[oO][0-7_]+|0[bB][01_]+)"
_DURATION = r"[-+]?(?:0|(?:(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:ns|us|µs|ms|s|m|h))+)"


def _is_address(text: str) -> bool:
    try:
        ipaddress.ip_address(text)
    except ValueError:
        return False
    return "%" not in text


def _is_range(text: str) -> bool:
    address, __, bits = text.partition("/")
    most = 128 if ":" in address else 32
    return _is_address(address) and bool(re.fullmatch("[0-9]{1,3}", bits)) and int(bits) <= most


def _list_of(accepts: Callable[[str], object]) -> Callable[[str], bool]:
    # Upstream splits at commas and keeps the blanks beside them.
    return lambda text: all(map(accepts, text.strip().split(",")))


# What each occurrence of a key must be. A start ignores the keys in its files that are for another role or program.
_FORMS: dict[str, Callable[[str], object]] = {
    "true or false": lambda text: text in TRUE + FALSE,
    "a whole number": re.compile(_INTEGER).fullmatch,
    "a duration such as 5m": re.compile(_DURATION).fullmatch,
    "IP addresses, with only commas between them": _list_of(_is_address),
    "ranges such as 10.42.0.0/16, with only commas between them": _list_of(_is_range),
}
BOOLEAN, INTEGER, DURATION, ADDRESSES, RANGES = _FORMS
_ANY_NODE = {
    BOOLEAN: "debug selinux protect-kernel-defaults with-node-id disable-default-registry-endpoint enable-pprof",
    INTEGER: "lb-server-port",
    ADDRESSES: "node-ip node-external-ip",
}
_ANY_SERVER = {
    BOOLEAN: "disable-etcd disable-apiserver disable-scheduler disable-controller-manager disable-cloud-controller"
    " disable-kube-proxy embedded-registry secrets-encryption tls-san-security cluster-reset etcd-expose-metrics"
    " etcd-disable-snapshots etcd-snapshot-compress etcd-s3 etcd-s3-insecure etcd-s3-skip-ssl-verify",
    INTEGER: "etcd-snapshot-retention",
    DURATION: "etcd-s3-timeout",
    ADDRESSES: "cluster-dns",
    RANGES: "cluster-cidr service-cidr",
}
_OWN_NODE = {RKE2.name: {}, K3S.name: {BOOLEAN: "docker prefer-bundled-bin"}}
_OWN_SERVER = {
    RKE2.name: {BOOLEAN: "enable-servicelb"},
    K3S.name: {
        BOOLEAN: "cluster-init disable-helm-controller disable-network-policy flannel-ipv6-masq flannel-external-ip",
        INTEGER: "https-listen-port advertise-port",
    },
}
_EGRESS_MODES = ("agent", "cluster", "pod", "disabled")
_PLUGINS = ("calico", "canal", "cilium", "flannel", "none")
_PROFILES = ("cis", "etcd")


def data_dir(configuration: Configuration) -> PurePosixPath:
    return PurePosixPath(configuration.text("data-dir") or configuration.distribution.data)


def named(configuration: Configuration, key: str) -> str:
    """A key and its place, for a message."""
    value = configuration.last(key)
    return f"`{key}` ({value.origin})" if value else f"`{key}`"


def _malformed(node: str, configuration: Configuration) -> Iterator[Finding]:
    name = configuration.distribution.name
    tables = [_ANY_NODE, _OWN_NODE[name]]
    if configuration.role == "server":
        tables += [_ANY_SERVER, _OWN_SERVER[name]]
    forms = {key: form for table in tables for form, keys in table.items() for key in keys.split()}
    for key, form in forms.items():
        wrong = next((each for each in configuration.values.get(key, ()) if not _FORMS[form](each.text)), None)
        if wrong:
            has_blank = len(wrong.text.split()) > 1
            fix = "correct it (an indented line continues the value above it)" if has_blank else "correct it"
            yield will_not_start(node, key, f"`{key}` ({wrong.origin}) must be {form}", fix)


def _unknown_choices(node: str, configuration: Configuration) -> Iterator[Finding]:
    is_rke2, is_server = configuration.distribution == RKE2, configuration.role == "server"
    wrong = {}
    mode = configuration.last("egress-selector-mode")
    if is_server and mode and mode.text not in _EGRESS_MODES:
        wrong["egress-selector-mode"] = ", ".join(_EGRESS_MODES)
    retired = [each.value for each in known_problems.REJECTED if each.key == "profile"]
    if is_rke2 and configuration.text("profile") not in ("", *_PROFILES, *retired):
        wrong["profile"] = ", ".join(_PROFILES)
    plugins = [each.text for each in configuration.items("cni")]
    primary = plugins[1:] if plugins[:1] == ["multus"] else plugins
    if is_rke2 and is_server and plugins and (len(primary) != 1 or primary[0] not in _PLUGINS):
        wrong["cni"] = f"{', '.join(_PLUGINS)}, with nothing but multus before it"
    for key, choices in wrong.items():
        yield will_not_start(node, key, f"{named(configuration, key)} must be one of {choices}", "correct it")


def _agent(node: str, configuration: Configuration) -> Iterator[Finding]:
    file = f"{configuration.distribution.config}/config.yaml"
    if not configuration.text("server"):
        yield will_not_start(node, "server", "an agent needs `server`, and none is set", f"add it to {file}")
    elif not configuration.text("server").lower().startswith("https://"):
        yield will_not_start(node, "server", f"{named(configuration, 'server')} must begin with https://", "correct it")
    if not (configuration.text("token") or configuration.text("token-file")):
        cause = "an agent needs `token` or `token-file`, and neither is set"
        yield will_not_start(node, "token", cause, f"add one to {file}")


def _server(node: str, configuration: Configuration) -> Iterator[Finding]:
    # RKE2 takes `disable-etcd` without `server` to mean SQLite, and overlooks it beside an external datastore.
    k3s_without_etcd = configuration.distribution == K3S and configuration.is_true("disable-etcd")
    if k3s_without_etcd and not configuration.text("server"):
        cause = f"{named(configuration, 'disable-etcd')} needs `server`"
        yield will_not_start(node, "disable-etcd", cause, "set `server` to the URL of a server with etcd")
    excluded = {"disable-etcd": k3s_without_etcd, "disable-apiserver": configuration.is_true("disable-apiserver")}
    for key, is_set in excluded.items():
        if is_set and configuration.text("datastore-endpoint"):
            cause = f"{named(configuration, key)} rules out {named(configuration, 'datastore-endpoint')}"
            yield will_not_start(node, "datastore-endpoint", cause, "remove one of them")
    if configuration.is_true("cluster-reset"):
        cause = f"with {named(configuration, 'cluster-reset')} a start resets etcd to one member and exits"
        yield will_not_start(node, "cluster-reset", cause, "remove it")
    elif configuration.text("cluster-reset-restore-path"):
        cause = f"{named(configuration, 'cluster-reset-restore-path')} is only for a restore"
        yield will_not_start(node, "cluster-reset-restore-path", cause, "remove it")


def _rke2(node: str, configuration: Configuration) -> Iterator[Finding]:
    provider, protect = "cloud-provider-name", "protect-kernel-defaults"
    if configuration.text("cloud-provider-config") and not configuration.text(provider):
        cause = f"{named(configuration, 'cloud-provider-config')} needs `{provider}`"
        yield will_not_start(node, "cloud-provider-config", cause, "set both or neither")
    if configuration.text(provider) and configuration.text("node-external-ip"):
        cause = f"{named(configuration, provider)} rules out {named(configuration, 'node-external-ip')}"
        yield will_not_start(node, "node-external-ip", cause, "remove one of them")
    if is_cis(configuration) and configuration.last(protect) and not configuration.is_true(protect):
        cause = f"{named(configuration, 'profile')} needs {named(configuration, protect)} to be true"
        yield will_not_start(node, protect, cause, f"remove `{protect}`")


def is_cis(configuration: Configuration) -> bool:
    return configuration.distribution == RKE2 and configuration.text("profile") in ("cis", "cis-1.23")


def _retired(node: str, configuration: Configuration, target: Version) -> Iterator[Finding]:
    for each in known_problems.rejected_by(target):
        value = configuration.last(each.key)
        if value and value.text == each.value:
            problem = f"{node} has `{each.key}: {each.value}` ({value.origin}), with which {target} does not start."
            remedy = f"change it to `{each.key}: {each.instead}`, then {RERUN}."
            yield Finding("known-bad-setting", f"{node}:{each.key}", problem, remedy, waivable=True)


def _runs_etcd(configuration: Configuration) -> bool:
    return configuration.role == "server" and not configuration.is_true("disable-etcd")


def _unsupported(node: str, configuration: Configuration) -> Iterator[Finding]:
    is_docker = configuration.distribution == K3S and configuration.is_true("docker")
    if is_docker or configuration.text("container-runtime-endpoint"):
        setting = named(configuration, "docker" if is_docker else "container-runtime-endpoint")
        why = "Images are staged and containers are stopped only in the embedded containerd."
        yield matching.unsupported(node, f"{node} has a container runtime of its own, through {setting}. {why}")
    usual = data_dir(configuration) / "server/db/etcd"
    flags = configuration.flags_of("etcd-arg") if _runs_etcd(configuration) else {}
    for flag, folder in (("data-dir", usual), ("wal-dir", usual / "member/wal")):
        if flag in flags and flags[flag].text and PurePosixPath(flags[flag].text) != folder:
            problem = f"{node} moves etcd's files with `{flag}` in `etcd-arg` ({flags[flag].origin})."
            why = f"The check of the quorum, the backup and a revert need them in {usual}."
            yield matching.unsupported(node, f"{problem} {why}")


def etcd_log(configuration: Configuration) -> str:
    """The folder that only a member of etcd has."""
    return str(data_dir(configuration) / "server/db/etcd/member/wal")


def etcd_addresses(configuration: Configuration) -> list[str]:
    """etcd listens on the first `node-ip`. Elsewhere a start does not depend on the host having that address."""
    if not _runs_etcd(configuration) or "listen-peer-urls" in configuration.flags_of("etcd-arg"):
        return []
    return [each.text for each in configuration.items("node-ip")[:1] if _is_address(each.text)]


def _foreign_address(node: str, configuration: Configuration, conditions: Conditions) -> Iterator[Finding]:
    if conditions.kind(etcd_log(configuration)) == FOLDER:
        for address in conditions.foreign_addresses:
            origin = configuration.items("node-ip")[0].origin
            cause = f"etcd listens on `node-ip` ({origin}), and no interface has {address}"
            yield will_not_start(node, "node-ip", cause, "set it to the address that this member joined with")


def check(node: str, configuration: Configuration, conditions: Conditions, target: Version) -> Iterator[Finding]:
    yield from _unsupported(node, configuration)
    yield from _malformed(node, configuration)
    yield from _unknown_choices(node, configuration)
    yield from _retired(node, configuration, target)
    yield from _server(node, configuration) if configuration.role == "server" else _agent(node, configuration)
    if configuration.distribution == RKE2:
        yield from _rke2(node, configuration)
    yield from _foreign_address(node, configuration, conditions)
