"""Flags, feature gates and admission plugins with which the target release does not start.

`etcd-arg` needs no check: it goes into etcd's configuration file, where etcd ignores the keys that it does not know.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Iterator, Mapping

from ..config.configuration import FALSE, TRUE, Configuration, Value
from ..findings import RERUN, Finding, warning
from . import removed_flags_data as data
from .distributions import K3S, RKE2
from .versions import Version

# RKE2 takes these out of `kubelet-arg`, and writes the kubelet's log itself.
_RKE2_LOG_FLAGS = (
    "add-dir-header alsologtostderr log-backtrace-at log-dir log-file log-file-max-size logtostderr one-output "
    "skip-headers skip-log-headers stderrthreshold"
)
_OWN_FLAGS = {
    RKE2.name: {29: "multi-cluster-cidr"},
    K3S.name: {26: "cluster-secret disable-selinux no-deploy no-flannel", 29: "multi-cluster-cidr"},
}
_FLANNEL_BACKENDS = {26: "wireguard", 27: "ipsec"}
_PLUGIN_FLAGS = ("enable-admission-plugins", "disable-admission-plugins", "admission-control")


@dataclass(frozen=True)
class _Argument:
    program: str
    key: str
    flag: str
    value: Value


@dataclass(frozen=True)
class _Refusal:
    name: str
    origin: str
    cause: str
    remedy: str


def _since(rows: Mapping[int, str], name: str, target: Version) -> str:
    """The minor version that began to refuse the name. Empty if the target accepts it."""
    return next((f"1.{minor}" for minor, row in rows.items() if minor <= target.minor and name in row.split()), "")


def _programs(configuration: Configuration) -> dict[str, str]:
    """The components that the node runs, by the key that holds their arguments."""
    is_server, is_true = configuration.role == "server", configuration.is_true
    programs = {}
    if not (is_server and is_true("disable-agent")):
        programs["kubelet-arg"] = "kubelet"
        if not is_true("disable-kube-proxy"):
            programs["kube-proxy-arg"] = "kube-proxy"
    for name in ("apiserver", "controller-manager", "scheduler"):
        if is_server and not is_true(f"disable-{name}"):
            programs[f"kube-{name}-arg"] = f"kube-{name}"
    return programs


def _arguments(configuration: Configuration) -> Iterator[_Argument]:
    for key, program in _programs(configuration).items():
        for flag, values in configuration.all_flags_of(key).items():
            # Kubernetes reads _ in a flag's name as -.
            yield from (_Argument(program, key, flag.replace("_", "-"), each) for each in values)


def _flags(arguments: list[_Argument], configuration: Configuration, target: Version) -> Iterator[_Refusal]:
    for each in arguments:
        if configuration.distribution == RKE2 and each.program == "kubelet" and each.flag in _RKE2_LOG_FLAGS.split():
            continue
        since = _since(data.FLAGS[each.program], each.flag, target)
        if since:
            cause = f"`{each.key}` passes `{each.flag}`, which {each.program} dropped in {since}"
            yield _Refusal(each.flag, each.value.origin, cause, f"remove {each.flag} from `{each.key}`")


def _admission_plugins(arguments: list[_Argument], target: Version) -> Iterator[_Refusal]:
    for each in arguments:
        if each.program != "kube-apiserver" or each.flag not in _PLUGIN_FLAGS:
            continue
        for name in map(str.strip, each.value.text.split(",")):
            since = _since(data.ADMISSION_PLUGINS, name, target)
            if since:
                cause = f"`{each.key}` names the admission plugin {name}, which Kubernetes dropped in {since}"
                yield _Refusal(name, each.value.origin, cause, f"remove {name} from {each.flag}")


def _gates(arguments: list[_Argument], target: Version) -> Iterator[_Refusal]:
    # A component that emulates an older version has that version's locks.
    emulating = {each.program for each in arguments if each.flag == "emulated-version"}
    last = {}
    for each in arguments:
        if each.flag == "feature-gates":
            for pair in each.value.text.split(","):
                name, __, state = pair.partition("=")
                # The control plane also takes `kube:Name`.
                last[each.program, name.rpartition(":")[2].strip()] = (each, state.strip())
    for (program, name), (each, state) in last.items():
        remedy = f"remove {name} from feature-gates"
        since = _since(data.GATES, name, target)
        if since:
            cause = f"`{each.key}` sets the feature gate {name}, which Kubernetes dropped in {since}"
            yield _Refusal(name, each.value.origin, cause, remedy)
            continue
        for locked, rows, refused in (("true", data.LOCKED_TO_TRUE, FALSE), ("false", data.LOCKED_TO_FALSE, TRUE)):
            since = _since(rows, name, target)
            if since and state in refused and program not in emulating:
                cause = (
                    f"`{each.key}` overrides the feature gate {name}, which Kubernetes locked to {locked} in {since}"
                )
                yield _Refusal(name, each.value.origin, cause, remedy)


def _own_settings(configuration: Configuration, target: Version) -> Iterator[_Refusal]:
    distribution = configuration.distribution
    for name, values in configuration.values.items():
        since = _since(_OWN_FLAGS[distribution.name], name, target)
        for each in values:
            # In config.yaml an unknown key is skipped with a warning.
            if since and each.origin.startswith("the flags of"):
                cause = f"`{name}` is a flag that {distribution.title} dropped in {since}"
                yield _Refusal(name, each.origin, cause, f"remove --{name} from the unit")
    backend = configuration.last("flannel-backend")
    if backend and distribution == K3S and configuration.role == "server":
        since = _since(_FLANNEL_BACKENDS, backend.text.partition("=")[0], target)
        if since:
            cause = f"`flannel-backend` names a backend that K3s dropped in {since}"
            yield _Refusal("flannel-backend", backend.origin, cause, "move the whole cluster to wireguard-native")


def check(node: str, configuration: Configuration, now: Version | None, target: Version) -> Iterator[Finding]:
    """What `now` refuses counts too: the configuration may have been edited since the service last started."""
    arguments = list(_arguments(configuration))
    refusals = (
        *_flags(arguments, configuration, target),
        *_admission_plugins(arguments, target),
        *_gates(arguments, target),
        *_own_settings(configuration, target),
    )
    for each in dict.fromkeys(refusals):
        problem = f"{node} would not start on {target}: {each.cause}. See {each.origin}."
        yield Finding("flag-removed", f"{node}:{each.name}", problem, f"{each.remedy}, then {RERUN}.", waivable=True)
    if arguments and target.minor > data.NEWEST and not (now and now.minor == target.minor):
        keys = ", ".join(dict.fromkeys(f"`{each.key}`" for each in arguments))
        problem = (
            f"{node} passes flags in {keys}. This collection knows the dropped flags and feature gates only up to "
            f"Kubernetes 1.{data.NEWEST}, so it cannot tell whether {target} accepts them."
        )
        remedy = f"compare the flags with the release notes of Kubernetes 1.{target.minor}."
        yield warning("flags-unchecked", node, problem, remedy)
