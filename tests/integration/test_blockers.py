"""The preflight against a cluster with everything wrong at once. No test here may disturb a node."""

import json

import pytest

from helpers import lab
from helpers.playbook import Playbook
from labkit import authority, kube, operators
from labkit.support import until
from plugins.module_utils.cluster import nodes
from plugins.module_utils.cluster.access import Credentials
from plugins.module_utils.cluster.api import Api
from plugins.module_utils.rules.hosts import disks

DATA, CONFIG = "/var/lib/rancher/rke2", "/etc/rancher/rke2/config.yaml.d"
EXPIRED = f"{DATA}/server/tls/client-scheduler.crt"
PLANS = {
    "apiVersion": "apiextensions.k8s.io/v1",
    "kind": "CustomResourceDefinition",
    "metadata": {"name": "plans.upgrade.cattle.io"},
    "spec": {
        "group": "upgrade.cattle.io",
        "scope": "Namespaced",
        "names": {"kind": "Plan", "plural": "plans"},
        "versions": [
            {
                "name": "v1",
                "served": True,
                "storage": True,
                "schema": {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}},
            }
        ],
    },
}


pytestmark = pytest.mark.usefixtures("undisturbed")


def preflight(folder, **variables):
    return Playbook(folder, name="preflight", **variables)


def test_every_blocker_comes_at_once_and_each_can_be_waived(tmp_path, namespace, harm):
    for name, days, path in (("old", -3, EXPIRED), ("near", 20, f"{DATA}/server/tls/client-controller.crt")):
        authority.certify(tmp_path / name, name, days=days)
        pem = (tmp_path / f"{name}.crt").read_text()
        harm("server-1", f"cp {path} /root/{name}; cat >{path}", f"cp /root/{name} {path}", pem)
    # An older release left this one behind, and nothing reads or renews it.
    unused = f"{DATA}/server/tls/client-kube-proxy.crt"
    harm("server-1", f"cp {EXPIRED} {unused}", f"rm {unused}")
    harm("agent-1", f"mkdir {CONFIG}; echo 'profile: cis-1.23' >{CONFIG}/cis.yaml", f"rm -r {CONFIG}")
    harm("agent-1", "touch /etc/harvester-release.yaml", "rm /etc/harvester-release.yaml")
    store = f"{DATA}/evenkeel"
    harm("agent-2", f"mkdir -p {store}; mount -t tmpfs -o size=20m none {store}", f"umount {store}")
    namespace.workload("StatefulSet", "db", "agent-1")
    namespace.budget("db", "db", least=1)
    namespace.workload("DaemonSet", "kured", "agent-1", ready=0, nodeSelector={"no": "node"})
    lock = 'weave.works/kured-node-lock={"nodeID":"agent-2"}'
    kube.kubectl("annotate", "daemonset/kured", f"--namespace={namespace.name}", lock)
    kube.apply(PLANS)
    metadata, spec = {"name": "os", "namespace": namespace.name}, {"concurrency": 1, "nodeSelector": {}}
    plan = {"apiVersion": "upgrade.cattle.io/v1", "kind": "Plan", "metadata": metadata, "spec": spec}
    until("the kind Plan", lambda: kube.apply(plan))
    try:
        run = preflight(tmp_path).fails("Failed before anything was changed")
        blockers = run.blockers()
        assert blockers == {
            f"certificate-expired:server-1:{EXPIRED}",
            "known-bad-setting:agent-1:profile",
            "managed-elsewhere:agent-1",
            "disk-space:agent-2",
            f"pdb-never-allows:{namespace.name}/db",
            f"kured-lock-held:{namespace.name}/kured",
            f"upgrade-plan-active:{namespace.name}/os",
        }
        assert all(each["remedy"] for each in run.report["failures"][0]["findings"])
        assert run.warnings() >= {"certificate-expiring:server-1", "config-newer:agent-1"}
        assert "config-newer:agent-2" not in run.warnings()
        saved = json.loads((tmp_path / "evenkeel-report/diagnostics/objects.json").read_text())
        assert {each["kind"] for each in saved} == {"Node", "PodDisruptionBudget", "DaemonSet", "Plan"}

        run = preflight(tmp_path, waivers=",".join(blockers)).succeeds()
        assert (run.report["status"], run.warnings() >= blockers) == ("planned", True)
    finally:
        kube.kubectl("delete", "crd", PLANS["metadata"]["name"])


@pytest.mark.slow
def test_an_etcd_alarm_and_a_learner_are_named_by_member(tmp_path):
    (member,) = lab.etcd("server-1", "cluster/member/list")["members"]
    learner = lab.etcd("server-1", "cluster/member/add", peerURLs=["https://10.77.0.99:2380"], isLearner=True)["member"]
    alarm = {"memberID": member["ID"], "alarm": "NOSPACE"}
    lab.etcd("server-1", "maintenance/alarm", action="ACTIVATE", **alarm)
    try:
        run = preflight(tmp_path).fails("has a NOSPACE alarm")
    finally:
        lab.etcd("server-1", "maintenance/alarm", action="DEACTIVATE", **alarm)
        lab.etcd("server-1", "cluster/member/remove", ID=learner["ID"])
    assert run.blockers() >= {f"etcd-alarm:{member['name']}", f"etcd-learner:{int(learner['ID']):x}"}


@pytest.mark.slow
def test_a_broken_add_on_blocks_and_so_do_lone_pods_that_fit_nowhere_else(tmp_path, namespace):
    cores = lab.nodes()["agent-1"]["status"]["allocatable"]["cpu"]
    for name in lab.nodes():
        namespace.workload("Deployment", f"big-{name}", name, requests={"cpu": f"{int(cores) * 600}m"})
    kube.kubectl("set", "image", "deployment/rke2-coredns", "--namespace=kube-system", "*=lab.invalid/missing:1")
    try:
        run = preflight(tmp_path).fails("Deployment kube-system/rke2-coredns")
    finally:
        kube.kubectl("rollout", "undo", "deployment/rke2-coredns", "--namespace=kube-system")
        kube.kubectl("rollout", "status", "deployment/rke2-coredns", "--namespace=kube-system")
    stuck = {f"workload-interrupted:{namespace.name}/big-{name}" for name in lab.nodes()}
    assert run.blockers() == {"addon-broken:rke2-coredns", *stuck}
    assert "too-little-room:agent-1" in run.warnings()


@pytest.mark.slow
def test_longhorn_and_kubevirt_are_not_taken_past_the_kubernetes_that_they_support(tmp_path, namespace):
    def named(name):
        return {"name": name, "namespace": namespace.name}

    setting = {"apiVersion": "longhorn.io/v1beta2", "kind": "Setting", "metadata": named("current-longhorn-version")}
    if "kubevirts" not in kube.kubectl("api-resources", "--api-group=kubevirt.io"):
        operators.define("kubevirt.io/v1", "KubeVirt")
    kubevirt = {"apiVersion": "kubevirt.io/v1", "kind": "KubeVirt", "metadata": named("kubevirt"), "spec": {}}
    until("the kinds", lambda: kube.apply({**setting, "value": "v1.7.3"}, kubevirt) or True)
    try:
        observed = json.dumps({"status": {"observedKubeVirtVersion": "v1.5.2"}})
        kube.kubectl(
            "patch", "kubevirt/kubevirt", f"-n={namespace.name}", "--subresource=status", "--type=merge", "-p", observed
        )
        keys = {"kubernetes-unsupported:longhorn", "kubernetes-unsupported:kubevirt"}
        assert preflight(tmp_path).fails("KubeVirt v1.5.2 supports no Kubernetes after v1.32").blockers() == keys
        preflight(tmp_path, waivers=",".join(keys)).succeeds()
    finally:
        kube.kubectl("delete", "settings.longhorn.io,kubevirts", "--all", f"--namespace={namespace.name}")


@pytest.mark.slow
def test_a_status_shows_what_it_can_and_fails_for_the_rest(tmp_path):
    (tmp_path / "more.ini").write_text("lost ansible_host=10.77.0.99\n")
    run = Playbook(tmp_path, "--inventory=more.ini", name="status", version=None, artifacts=None)
    run.fails("Cannot reach lost", f"agent-2   agent   {lab.OLD}  {lab.OLD}  {lab.OLD}  Ready", "Lock: free")


def test_the_eviction_thresholds_are_the_running_kubelets_own():
    credentials = Credentials(str(kube.KUBECONFIG))
    api = Api(credentials, [credentials.own_route()])
    assert nodes.eviction_thresholds(api, "agent-1") == dict.fromkeys(disks.SIGNALS, disks.Threshold(percent=0))
    assert nodes.eviction_thresholds(api, "gone") == dict.fromkeys(disks.SIGNALS, disks.Threshold(percent=5))
