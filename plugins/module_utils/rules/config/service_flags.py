"""The flags of `rke2` and `k3s` themselves: their other names, their variables, and which take no value."""

from __future__ import annotations

from ..releases.distributions import RKE2, Distribution

LONG_NAMES = {
    "c": "config",
    "d": "data-dir",
    "i": "node-ip",
    "l": "log",
    "o": "write-kubeconfig",
    "s": "server",
    "t": "token",
}
# K3s has these as flags of their own that add to the same list.
SAME_LIST = {
    "kube-controller-arg": "kube-controller-manager-arg",
    "kube-cloud-controller-arg": "kube-cloud-controller-manager-arg",
}
_AGENT_SWITCHES = {"debug", "docker", "protect-kernel-defaults", "rootless", "selinux", "with-node-id"}
SWITCHES = {
    "agent": _AGENT_SWITCHES,
    "server": {
        *_AGENT_SWITCHES,
        "cluster-init",
        "cluster-reset",
        "disable-agent",
        "disable-apiserver",
        "disable-cloud-controller",
        "disable-controller-manager",
        "disable-etcd",
        "disable-helm-controller",
        "disable-kube-proxy",
        "disable-network-policy",
        "disable-scheduler",
        "etcd-disable-snapshots",
        "etcd-expose-metrics",
        "etcd-s3",
        "etcd-s3-insecure",
        "etcd-s3-skip-ssl-verify",
        "etcd-snapshot-compress",
        "flannel-ipv6-masq",
        "secrets-encryption",
    },
}
# RKE2 takes its flags from K3s, but for these. In a file it skips them with a warning.
_NOT_IN_RKE2 = {
    *SAME_LIST,
    "advertise-port",
    "apiserver-bind-address",
    "apiserver-port",
    "cluster-init",
    "default-local-storage-path",
    "disable-apiserver-lb",
    "disable-helm-controller",
    "disable-network-policy",
    "docker",
    "flannel-backend",
    "flannel-cni-conf",
    "flannel-conf",
    "flannel-external-ip",
    "flannel-iface",
    "flannel-ipv6-masq",
    "https-listen-port",
    "image-service-endpoint",
    "kine-tls",
    "prefer-bundled-bin",
    "rootless",
    "supervisor-port",
    "vpn-auth",
    "vpn-auth-file",
}


def _named_alike(*keys: str) -> dict[str, str]:
    return {key.upper().replace("-", "_"): key for key in keys}


# After RKE2_ or K3S_.
_VARIABLES = {
    "CONFIG_FILE": "config",
    "KUBECONFIG_GROUP": "write-kubeconfig-group",
    "KUBECONFIG_MODE": "write-kubeconfig-mode",
    "KUBECONFIG_OUTPUT": "write-kubeconfig",
    "URL": "server",
    **_named_alike("token", "token-file", "agent-token", "agent-token-file", "vpn-auth", "vpn-auth-file"),
    **_named_alike("datastore-endpoint", "datastore-cafile", "datastore-certfile", "datastore-keyfile"),
    **_named_alike("cluster-init", "cluster-reset", "data-dir", "debug", "lb-server-port", "node-name"),
    **_named_alike("resolv-conf", "selinux", "system-default-registry"),
}
_STATIC_PODS = "kube-apiserver kube-controller-manager kube-scheduler kube-proxy cloud-controller-manager etcd"
_RKE2_VARIABLES = {
    "CIS_PROFILE": "profile",
    **_named_alike("cni", "enable-servicelb", "ingress-controller", "kubelet-path", "pause-image", "runtime-image"),
    **_named_alike("cloud-provider-name", "cloud-provider-config", "node-name-from-cloud-provider-metadata"),
    **_named_alike("audit-policy-file", "pod-security-admission-config-file"),
    **_named_alike(*(f"{pod}-{end}" for pod in _STATIC_PODS.split() for end in ("image", "extra-env", "extra-mount"))),
}
_S3_VARIABLES = {
    "AWS_ACCESS_KEY_ID": "etcd-s3-access-key",
    "AWS_SECRET_ACCESS_KEY": "etcd-s3-secret-key",
    "AWS_SESSION_TOKEN": "etcd-s3-session-token",
}


def is_skipped(distribution: Distribution, key: str) -> bool:
    return distribution == RKE2 and key in _NOT_IN_RKE2


def variables(distribution: Distribution) -> dict[str, str]:
    """The flag that each environment variable stands for."""
    names = {**_VARIABLES, **_RKE2_VARIABLES} if distribution == RKE2 else _VARIABLES
    prefix = distribution.name.upper()
    own = {f"{prefix}_{name}": key for name, key in names.items() if not is_skipped(distribution, key)}
    return {**own, **_S3_VARIABLES}
