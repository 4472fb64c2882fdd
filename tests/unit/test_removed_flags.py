"""Flags, feature gates and admission plugins that the target release refuses."""

import pytest

from plugins.module_utils.rules.config.configuration import Configuration, Value
from plugins.module_utils.rules.releases import removed_flags, removed_flags_data
from plugins.module_utils.rules.releases.distributions import K3S, RKE2
from plugins.module_utils.rules.releases.versions import Version

FILE, UNIT = "/etc/rancher/rke2/config.yaml, line 3", "the flags of k3s.service"
UNKNOWN = removed_flags_data.NEWEST + 1


def findings(settings, minor, *, role="server", distribution=RKE2, origin=FILE, now=None):
    values = {key: [Value(text, origin) for text in texts] for key, texts in settings.items()}
    running, target = (Version(1, each, 1, 1, flavor=distribution.name) for each in (now or minor - 1, minor))
    return list(removed_flags.check("one", Configuration(role, values, distribution), running, target))


def refused(settings, minor, **node):
    return [each.object.removeprefix("one:") for each in findings(settings, minor, **node) if each.blocks]


def test_blocker_names_the_origin_the_flag_and_the_minor_but_not_the_value():
    [finding] = findings({"kubelet-arg": ["cloud-config=/etc/cloud.conf"]}, 35)
    assert str(finding) == (
        "[flag-removed] one would not start on v1.35.1+rke2r1: `kubelet-arg` passes `cloud-config`, which kubelet "
        "dropped in 1.34. See /etc/rancher/rke2/config.yaml, line 3.\n"
        "  Next: remove cloud-config from `kubelet-arg`, then run the same command again.\n"
        "  To go on regardless, add flag-removed:one:cloud-config to evenkeel_waivers."
    )


@pytest.mark.parametrize(
    ("key", "argument", "name", "minor"),
    [
        ("kubelet-arg", "container-runtime=remote", "container-runtime", 27),
        ("kubelet-arg", "keep-terminated-pod-volumes", "keep-terminated-pod-volumes", 31),
        ("kubelet-arg", "cloud-config=/etc/cloud.conf", "cloud-config", 34),
        ("kubelet-arg", "--cloud_config=/etc/cloud.conf", "cloud-config", 34),
        ("kubelet-arg", "cloud-config+=/etc/cloud.conf", "cloud-config", 34),
        ("kubelet-arg", "pod-infra-container-image=pause:3.9", "pod-infra-container-image", 35),
        ("kubelet-arg", "containerd=/run/containerd.sock", "containerd", 37),
        ("kube-apiserver-arg", "cloud-provider=external", "cloud-provider", 33),
        ("kube-controller-manager-arg", "pod-eviction-timeout=1m", "pod-eviction-timeout", 27),
        ("kube-scheduler-arg", "lock-object-name=x", "lock-object-name", 28),
        ("kube-proxy-arg", "logtostderr=true", "logtostderr", 26),
        ("kube-apiserver-arg", "enable-admission-plugins=NodeRestriction,PodSecurityPolicy", "PodSecurityPolicy", 25),
        ("kube-apiserver-arg", "enable-admission-plugins+=SecurityContextDeny", "SecurityContextDeny", 30),
        ("kube-apiserver-arg", "disable-admission-plugins=PersistentVolumeLabel", "PersistentVolumeLabel", 31),
        ("kubelet-arg", "feature-gates=GracefulNodeShutdown=true, CPUManager=true", "CPUManager", 33),
        ("kube-apiserver-arg", "feature-gates=kube:KMSv2=true", "KMSv2", 32),
        ("kube-proxy-arg", "feature-gates=TopologyAwareHints=true", "TopologyAwareHints", 36),
        ("kubelet-arg", "feature-gates=SidecarContainers=true", "SidecarContainers", 37),
        ("kubelet-arg", "feature-gates=SidecarContainers=false", "SidecarContainers", 33),
        ("kubelet-arg", "feature-gates=NodeSwap=0", "NodeSwap", 34),
        ("kubelet-arg", "feature-gates=ExecProbeTimeout=false", "ExecProbeTimeout", 35),
        ("kube-apiserver-arg", "feature-gates=AllowServiceLBStatusOnNonLB=true", "AllowServiceLBStatusOnNonLB", 32),
    ],
)
def test_argument_blocks_from_the_minor_that_refuses_it(key, argument, name, minor):
    assert refused({key: [argument]}, minor - 1) == []
    assert refused({key: [argument]}, minor) == [name]
    assert refused({key: [argument]}, UNKNOWN) == [name]
    assert f" in 1.{minor}. " in findings({key: [argument]}, minor)[0].problem


@pytest.mark.parametrize("minor", range(25, UNKNOWN))
@pytest.mark.parametrize("distribution", [RKE2, K3S], ids=lambda each: each.name)
def test_common_arguments_pass_on_every_minor(minor, distribution):
    settings = {
        "kubelet-arg": ["max-pods=250", "cloud-provider=external", "feature-gates=RotateKubeletServerCertificate=true"],
        "kube-apiserver-arg": ["audit-log-maxage=30", "enable-admission-plugins=NodeRestriction,EventRateLimit"],
        "kube-controller-manager-arg": ["bind-address=0.0.0.0", "cloud-config=/etc/cloud.conf"],
        "kube-scheduler-arg": ["bind-address=0.0.0.0", "feature-gates="],
        "kube-proxy-arg": ["proxy-mode=ipvs", ""],
        "flannel-backend": ["wireguard-native"],
    }
    assert findings(settings, minor, distribution=distribution) == []


def test_flag_that_is_named_like_a_secret_leaves_the_message_whole():
    [finding] = findings({"kubelet-arg": ["storage-driver-password=hunter2"]}, 37)
    assert finding.problem.endswith(f"`storage-driver-password`, which kubelet dropped in 1.37. See {FILE}.")


def test_key_that_etcd_dropped_passes_because_etcd_ignores_it():
    assert findings({"etcd-arg": ["enable-v2=true"]}, 34) == []


def test_flag_that_the_running_release_refuses_too_still_blocks():
    assert refused({"kubelet-arg": ["cloud-config=/x"]}, 34, now=34) == ["cloud-config"]


@pytest.mark.parametrize(
    ("role", "disabled", "keys"),
    [
        ("server", "disable-etcd", "kubelet kube-proxy kube-apiserver kube-controller-manager kube-scheduler"),
        ("server", "disable-apiserver", "kubelet kube-proxy kube-controller-manager kube-scheduler"),
        ("server", "disable-controller-manager", "kubelet kube-proxy kube-apiserver kube-scheduler"),
        ("server", "disable-scheduler", "kubelet kube-proxy kube-apiserver kube-controller-manager"),
        ("server", "disable-kube-proxy", "kubelet kube-apiserver kube-controller-manager kube-scheduler"),
        ("server", "disable-agent", "kube-apiserver kube-controller-manager kube-scheduler"),
        ("agent", "disable-agent", "kubelet kube-proxy"),
    ],
)
def test_only_components_that_the_node_runs_count(role, disabled, keys):
    settings = {f"{program}-arg": ["feature-gates=CPUManager=true"] for program in removed_flags_data.FLAGS}
    found = findings({**settings, disabled: ["true"]}, 33, role=role)
    assert [each.problem.split("`")[1] for each in found] == [f"{key}-arg" for key in keys.split()]


def test_rke2_keeps_the_kubelets_old_log_flags_working():
    settings = {"kubelet-arg": ["alsologtostderr=true", "log-file=/var/log/kubelet.log"]}
    assert refused(settings, 33) == []
    assert refused(settings, 33, distribution=K3S) == ["alsologtostderr", "log-file"]


def test_every_list_of_gates_counts_and_a_gates_last_value_wins():
    lists = ["feature-gates=CPUManager=true,NodeSwap=false", "feature-gates=NodeSwap=true"]
    assert refused({"kubelet-arg": lists}, 34) == ["CPUManager"]


def test_emulated_version_lifts_a_lock_but_brings_no_gate_back():
    arguments = ["emulated-version=1.33", "feature-gates=NodeSwap=false,CPUManager=true"]
    assert refused({"kube-apiserver-arg": arguments}, 34) == ["CPUManager"]


@pytest.mark.parametrize(
    ("distribution", "flag", "minor"),
    [(K3S, "no-deploy", 26), (K3S, "cluster-secret", 26), (RKE2, "multi-cluster-cidr", 29)],
)
def test_distributions_own_dropped_flag_blocks_only_on_the_command_line(distribution, flag, minor):
    [finding] = findings({flag: ["hunter2", "hunter3"]}, minor, distribution=distribution, origin=UNIT)
    assert finding.problem.endswith(f"`{flag}` is a flag that {distribution.title} dropped in 1.{minor}. See {UNIT}.")
    assert "hunter" not in str(finding)
    assert refused({flag: ["true"]}, minor, distribution=distribution) == []


@pytest.mark.parametrize(("backend", "minor"), [("wireguard", 26), ("ipsec", 27)])
def test_dropped_flannel_backend_blocks_a_k3s_server(backend, minor):
    settings = {"flannel-backend": [backend]}
    assert refused(settings, minor, distribution=K3S) == ["flannel-backend"]
    assert refused(settings, minor - 1, distribution=K3S) == []
    assert refused(settings, minor, distribution=K3S, role="agent") == []
    assert refused(settings, minor) == []


def test_target_newer_than_the_data_gives_one_warning():
    [finding] = findings({"kubelet-arg": ["max-pods=250", "v=2"], "kube-proxy-arg": ["v=2"]}, UNKNOWN)
    assert (finding.key, finding.severity) == ("flags-unchecked:one", "warning")
    assert "passes flags in `kubelet-arg`, `kube-proxy-arg`." in finding.problem


def test_target_newer_than_the_data_is_quiet_without_arguments_or_within_a_minor():
    assert findings({"node-name": ["one"]}, UNKNOWN) == []
    assert findings({"kube-apiserver-arg": ["v=2"]}, UNKNOWN, role="agent") == []
    assert findings({"kubelet-arg": ["v=2"]}, UNKNOWN, now=UNKNOWN) == []
