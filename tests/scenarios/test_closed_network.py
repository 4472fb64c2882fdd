"""Clusters in which a probe pod could never do everything need no waiver."""

from helpers import lab, networks
from helpers.lab import NEW, OLD
from helpers.playbook import Playbook
from labkit import release

SERVERS, AGENTS, OPTIONS = 1, 2, {"version": "v1.32.2+rke2r1"}


def passed(run):
    return {x for proof in run.report["proofs"] for x, each in proof["checks"].items() if each["state"] == "passed"}


def test_a_cluster_with_a_default_deny_policy_is_upgraded(tmp_path):
    """The lab enforces no NetworkPolicy. This filter outlasts killall, and lets pods reach only the API."""
    rule = f"FORWARD -s {networks.PODS} -d {networks.PODS} -j DROP"
    for name in lab.nodes():
        lab.ssh(name, f"iptables -t mangle -I {rule}")
    run = Playbook(tmp_path, version=OLD, artifacts=release.folder_of(OLD)).succeeds()
    assert passed(run) == {"pod-starts", "api-service"}
    assert {"check-failed-before:reaches-pod", "check-failed-before:cluster-dns"} <= run.warnings()
    Playbook(tmp_path, name="verify", version=None, artifacts=None).succeeds()
    for name in lab.nodes():
        lab.ssh(name, f"iptables -t mangle -D {rule}")


def test_a_cluster_without_dns_is_upgraded(tmp_path):
    networks.scale_dns(0)
    run = Playbook(tmp_path).succeeds()
    assert passed(run) == {"pod-starts", "reaches-pod", "reached-by-pod", "api-service"}
    assert [each for each in run.warnings() if each.startswith("check-")] == ["check-failed-before:cluster-dns"]
    assert set(lab.versions().values()) == {NEW}
