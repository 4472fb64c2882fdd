"""The settings that the code on a host needs. They pass through logs and files, so none of them is a secret."""

from __future__ import annotations

from ..hosts.inspections import MUST_MATCH
from ..releases.distributions import BY_NAME
from .configuration import Configuration

PINS = (
    "runtime-image",
    "kubelet-path",
    "kube-apiserver-image",
    "kube-controller-manager-image",
    "kube-scheduler-image",
)
CLOUD_NAMING = "node-name-from-cloud-provider-metadata"
# These are not upstream's own keys.
KUBELET_ROOT, KUBELET_PORT, HAS_TOKEN = "kubelet-root-dir", "kubelet-port", "has-token"

_LISTS = ("node-ip", "node-external-ip", "cluster-cidr", "service-cidr", "cluster-dns")
_SWITCHES = (
    "cluster-init",
    "disable-agent",
    "disable-apiserver",
    "disable-controller-manager",
    "disable-etcd",
    "disable-scheduler",
    "with-node-id",
    CLOUD_NAMING,
)
_TEXTS = (
    "bind-address",
    "cloud-provider-name",
    "data-dir",
    "https-listen-port",
    "node-name",
    "server",
    "write-kubeconfig",
    *PINS,
    *MUST_MATCH,
    *(key for each in BY_NAME.values() for key in each.must_match),
)


def of(configuration: Configuration) -> dict[str, str]:
    found = {key: configuration.text(key) for key in _TEXTS}
    found.update({key: ",".join(item.text for item in configuration.items(key)) for key in _LISTS})
    found.update({key: "true" for key in _SWITCHES if configuration.is_true(key)})
    # The address of a datastore holds its password.
    if configuration.text("datastore-endpoint"):
        found["datastore-endpoint"] = "given"
    if configuration.text("token") or configuration.text("token-file"):
        found[HAS_TOKEN] = "true"
    flags = configuration.flags_of("kubelet-arg")
    found.update({f"kubelet-{flag}": flags[flag].text for flag in ("root-dir", "port") if flag in flags})
    return {key: text for key, text in found.items() if text}
