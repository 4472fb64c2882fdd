"""Which files a start reads, going by the configuration."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Iterator

from ..config.configuration import Configuration
from ..releases.distributions import K3S, RKE2
from .start_settings import data_dir, is_cis

# What a start wants at a path. The content of a PLAIN file is not checked, and so never leaves the host.
PLAIN, YAML, TOKEN, DIRECTORY, ANYTHING = "plain", "yaml", "token", "directory", "anything"
AUDIT_POLICY, ADMISSION, REGISTRIES = "audit policy", "admission", "registries"
PARSED = (YAML, AUDIT_POLICY, ADMISSION, REGISTRIES)

_SERVING = dict.fromkeys(("tls-cert-file", "tls-private-key-file", "client-ca-file"), PLAIN)
_KUBECONFIGS = dict.fromkeys(("kubeconfig", "authentication-kubeconfig", "authorization-kubeconfig"), PLAIN)
# Only flags whose file the component exits without. Others name what it writes, as `audit-log-path` does.
_FLAGS = {
    "kubelet": {
        **_SERVING,
        "config": YAML,
        "config-dir": DIRECTORY,
        "resolv-conf": PLAIN,
        "image-credential-provider-config": ANYTHING,
        "image-credential-provider-bin-dir": DIRECTORY,
    },
    "kube-proxy": {"config": YAML, "kubeconfig": PLAIN},
    "kube-scheduler": {**_SERVING, **_KUBECONFIGS, "config": YAML},
    "kube-controller-manager": {
        **_SERVING,
        **_KUBECONFIGS,
        "root-ca-file": PLAIN,
        "service-account-private-key-file": PLAIN,
    },
    "kube-apiserver": {
        **_SERVING,
        "audit-policy-file": AUDIT_POLICY,
        "admission-control-config-file": ADMISSION,
        "audit-webhook-config-file": YAML,
        "authentication-config": YAML,
        "authentication-token-webhook-config-file": YAML,
        "authorization-config": YAML,
        "authorization-webhook-config-file": YAML,
        "egress-selector-config-file": YAML,
        "tracing-config-file": YAML,
        "encryption-provider-config": PLAIN,
        "kubelet-certificate-authority": PLAIN,
        "oidc-ca-file": PLAIN,
        "requestheader-client-ca-file": PLAIN,
        "service-account-key-file": PLAIN,
        "service-account-signing-key-file": PLAIN,
        "token-auth-file": PLAIN,
    },
}
_CONTROL_PLANE = ("kube-apiserver", "kube-scheduler", "kube-controller-manager")


@dataclass(frozen=True)
class Needed:
    """`key` is for a waiver, and `source` for a message. `reader` is the component, if the service is not."""

    path: str
    use: str
    key: str
    source: str
    may_be_missing: bool = False
    reader: str = ""


def _runs(configuration: Configuration, component: str) -> bool:
    if component in _CONTROL_PLANE:
        return configuration.role == "server" and not configuration.is_true(f"disable-{component[len('kube-') :]}")
    return component == "kubelet" or not configuration.is_true("disable-kube-proxy")


def on_host(configuration: Configuration, component: str, path: str) -> str:
    """RKE2's components run in static pods, where an extra mount can show a file under another path."""
    inside = PurePosixPath(path)
    mounts = configuration.items(f"{component}-extra-mount") if configuration.distribution == RKE2 else []
    pairs = [each.text.split(":")[:2] for each in mounts if ":" in each.text]
    for source, destination in sorted(pairs, key=lambda pair: -len(pair[1])):
        if PurePosixPath(destination) in (inside, *inside.parents):
            return str(source / inside.relative_to(destination))
    return path


def _of_components(configuration: Configuration) -> Iterator[Needed]:
    for component, uses in _FLAGS.items():
        key = f"{component}-arg"
        flags = configuration.flags_of(key) if _runs(configuration, component) else {}
        for flag, value in flags.items():
            if flag in uses:
                path, source = on_host(configuration, component, value.text), f"`{flag}` in `{key}` ({value.origin})"
                yield Needed(path, uses[flag], f"{key}:{flag}", source, reader=component)


def _keys_of_service(configuration: Configuration) -> dict[str, str]:
    uses = {"token-file": TOKEN, "private-registry": REGISTRIES}
    if "resolv-conf" not in configuration.flags_of("kubelet-arg"):
        uses["resolv-conf"] = PLAIN
    if configuration.role == "server":
        uses["agent-token-file"] = TOKEN
        if configuration.text("datastore-endpoint"):
            uses.update(dict.fromkeys(("datastore-cafile", "datastore-certfile", "datastore-keyfile"), PLAIN))
    if configuration.distribution == K3S:
        uses["vpn-auth-file"] = TOKEN
    elif _runs(configuration, "kube-apiserver"):
        overridden = configuration.flags_of("kube-apiserver-arg")
        if "audit-policy-file" not in overridden:
            uses["audit-policy-file"] = AUDIT_POLICY
        if "admission-control-config-file" not in overridden:
            uses["pod-security-admission-config-file"] = ADMISSION
    return uses


def _of_service(configuration: Configuration) -> Iterator[Needed]:
    uses = _keys_of_service(configuration)
    for key, use in uses.items():
        value = configuration.last(key)
        if value:
            reader = "kube-apiserver" if use in (AUDIT_POLICY, ADMISSION) else ""
            # RKE2 writes an audit policy where it finds none.
            may_be_missing = use in (REGISTRIES, AUDIT_POLICY)
            yield Needed(value.text, use, key, f"`{key}` ({value.origin})", may_be_missing, reader)
    folder = configuration.distribution.config
    if not configuration.last("private-registry"):
        yield Needed(f"{folder}/registries.yaml", REGISTRIES, "private-registry", "", may_be_missing=True)
    if "audit-policy-file" in uses and not configuration.text("audit-policy-file") and is_cis(configuration):
        yield Needed(f"{folder}/audit-policy.yaml", AUDIT_POLICY, "audit-policy-file", "", may_be_missing=True)


def needed(configuration: Configuration) -> list[Needed]:
    """Without relative paths: the folder that they start from differs by component and by release."""
    found = [*_of_service(configuration), *_of_components(configuration)]
    return [each for each in found if each.path.startswith("/")]


def kubelet_drop_ins(configuration: Configuration) -> str:
    return str(data_dir(configuration) / "agent/etc/kubelet.conf.d")


def containerd_templates(configuration: Configuration) -> list[str]:
    folder = data_dir(configuration) / "agent/etc/containerd"
    return [str(folder / name) for name in ("config.toml.tmpl", "config-v3.toml.tmpl")]
