"""The module wait_node_ready, and verify. They need the add-ons whole, so they come before the swap module's tests."""

import json

import pytest

from helpers import lab, networks
from helpers.lab import NEW, OLD
from helpers.playbook import Playbook
from labkit import kube
from labkit.support import until
from plugins.module_utils.rules.proofs.proofs import CHECKS

LEVEL = "pod-security.kubernetes.io/enforce"


@pytest.fixture
def prove(cluster_module):
    return lambda **options: cluster_module("wait_node_ready", **{"on": "agent-1", "timeout": 30, **options})


def verify(folder, *flags, **variables):
    return Playbook(folder, *flags, name="verify", version=None, artifacts=None, **variables)


def states(result):
    return {check: each["state"] for check, each in result["checks"].items()}


def set_condition(name, status):
    patch = {"status": {"conditions": [{"type": "NetworkUnavailable", "status": status}]}}
    kube.kubectl("patch", "node", name, "--subresource=status", f"--patch={json.dumps(patch)}")
    until("its taint", lambda: bool(lab.nodes()[name]["spec"].get("taints")) == (status == "True"))


def test_a_cordoned_node_is_proven_under_the_restricted_level_and_nothing_is_left(prove):
    kube.kubectl("cordon", "agent-1")
    kube.kubectl("label", "namespace", "kube-system", f"{LEVEL}=restricted")
    try:
        result = prove(name="agent-1", version=OLD)
    finally:
        kube.kubectl("label", "namespace", "kube-system", f"{LEVEL}-")
    assert (result["passed"], result["changed"], networks.probes()) == (list(CHECKS), False, [])
    networks.await_no_helpers()


@pytest.mark.parametrize(
    ("fault", "said", "unsaid"),
    [
        ("cut off", ["cannot reach a pod on another node", "be reached from a pod"], "cannot start"),
        pytest.param("no plugin", ["cannot start", 'failed to find plugin "bridge"'], "reach", marks=pytest.mark.slow),
        pytest.param("no rules", ["the API's Service", "cluster DNS"], "another node", marks=pytest.mark.slow),
        pytest.param("no way in", ["cannot be reached from a pod"], "reach a pod", marks=pytest.mark.slow),
        pytest.param("refused", ["cannot reach a pod on another node"], "Service", marks=pytest.mark.slow),
    ],
)
def test_a_ready_node_whose_pods_do_not_work_fails_with_the_cause(prove, fault, said, unsaid):
    with networks.broken("agent-1", fault):
        result = prove(timeout=1, require=list(CHECKS))
    (finding,) = result["findings"]
    assert (finding["id"], finding["object"], networks.probes()) == ("node-not-working", "agent-1", [])
    assert [text for text in said if text not in finding["problem"]] == []
    assert unsaid not in finding["problem"]


@pytest.mark.slow
def test_a_node_is_compared_with_the_others_and_not_blamed_for_a_broken_peer(prove):
    with networks.broken("agent-1", "cut off"):
        assert "[node-not-working]" in prove(timeout=1)["msg"]
        assert prove(on="agent-2")["passed"] == list(CHECKS)
        assert states(prove(require=[]))["reaches-pod"] == "failed"


def test_check_mode_creates_no_pod_and_calls_nothing_passed(prove):
    result = prove(check=True)
    assert (result["passed"], set(states(result).values())) == ([], {"not-checked"})


@pytest.mark.slow
def test_another_release_or_another_node_is_refused(prove):
    assert f"the kubelet is {OLD}" in prove(version=NEW, timeout=1)["msg"]
    assert "delegate the task to the host of agent-2" in prove(name="agent-2")["msg"]


@pytest.mark.slow
def test_a_probe_that_the_api_refuses_is_not_shown_as_passed(prove, tmp_path):
    kube.kubectl("create", "quota", "none", "--hard=count/jobs.batch=0", "-n=kube-system")
    try:
        until("the quota", lambda: kube.get("/api/v1/namespaces/kube-system/resourcequotas/none")["status"])
        assert "[node-not-proven]" in prove()["msg"]
        run = verify(tmp_path).succeeds()
    finally:
        kube.kubectl("delete", "quota", "none", "-n=kube-system")
    assert "check-not-made:pod-starts" in run.warnings()
    assert {each["state"] for proof in run.report["proofs"] for each in proof["checks"].values()} == {"not-checked"}


@pytest.mark.slow
def test_kubernetes_removes_the_probes_of_a_killed_run(tmp_path):
    with networks.broken("agent-1", "no plugin"):
        run = verify(tmp_path)
        until("the probes", lambda: len(networks.probes()) == 4)
        run.kill()
    assert networks.probes()
    until("the probes to expire", lambda: not networks.probes(), 90)
    networks.await_no_helpers()


def test_verify_names_a_node_that_is_cut_off_and_one_with_a_bad_condition(tmp_path):
    set_condition("agent-2", "True")
    try:
        with networks.broken("agent-1", "cut off"):
            run = verify(tmp_path).fails()
    finally:
        set_condition("agent-2", "False")
    assert run.blockers() == {"node-not-working:agent-1", "node-condition:agent-2"}
    assert (networks.probes(), lab.traces()) == ([], [])
    assert "evenkeel" not in kube.kubectl("get", "configmaps", "-n=kube-system")


@pytest.mark.slow
def test_a_node_with_a_bad_condition_is_no_spare_capacity(tmp_path):
    set_condition("agent-2", "True")
    try:
        run = Playbook(tmp_path, name="preflight").fails("agent-2 has the condition NetworkUnavailable")
    finally:
        set_condition("agent-2", "False")
    assert "node-condition:agent-2" in run.blockers()
