"""A server and an agent with awkward volumes, a VM that cannot move, and gates of the user's own."""

import json

import pytest

from helpers import lab, storage
from helpers.playbook import Playbook
from helpers.storage import Volume
from helpers.vms import UNMOVABLE, Vm
from labkit import kube
from labkit.observer import Observer

SERVERS, AGENTS = 1, 1
OPTIONS = {"extras": ["longhorn", "kubevirt"]}
GATE = {"kind": "Node", "name": "{node}", "condition": "metadata.labels.checked == 'yes'", "at": "after", "timeout": 5}


@pytest.fixture(scope="module")
def story():
    namespace = lab.Namespace("data")
    three, single = Volume(namespace, "three", "agent-1"), Volume(namespace, "single", "agent-1", replicas=1)
    vm = Vm(
        namespace,
        "gpu",
        "agent-1",
        {"runStrategy": "Once"},
        nodeSelector={"kubernetes.io/hostname": "agent-1"},
        **UNMOVABLE,
    )
    return three, single, vm.runs()


def test_every_obstacle_is_named_before_any_cordon(tmp_path, story):
    three, single, vm = story
    run = Playbook(tmp_path).fails("wants 3 replicas, and can have only 2: there are 2 storage nodes")
    assert {(each["id"], each["object"]) for each in run.report["failures"][0]["findings"]} == {
        ("volume-cannot-recover", three.label),
        ("volume-last-replica", single.label),
        ("vm-cannot-move", vm.label),
    }
    assert "[addon-reinstalls-crds] The failure policy of rke2-snapshot-controller-crd is reinstall" in run.output
    assert lab.traces() == []


def test_with_waivers_the_run_ends_and_a_closed_gate_keeps_its_node_out(tmp_path, story):
    three, single, vm = story
    waivers = f"volume-cannot-recover:{three.name},volume-last-replica:{single.label}"
    gates = f"--extra-vars={json.dumps({'evenkeel_gates': [GATE]})}"
    with Observer() as observer:
        run = Playbook(tmp_path, gates, waivers=waivers, stop_vms=vm.label)
        run.fails("A gate is closed: for Node server-1", "server-1 is unfinished")
        kube.kubectl("label", "nodes", "--all", "checked=yes")
        run = Playbook(tmp_path, gates, waivers=waivers, stop_vms=vm.label).succeeds()
    assert (run.plan, run.report["status"], lab.traces()) == (["server-1", "agent-1"], "complete", [])
    assert len(observer.verdict.most_out) == 1
    assert [each for each in storage.harm() if single.name not in each] == []
    assert (three.status["robustness"], single.status["robustness"]) == ("degraded", "healthy")
    assert (vm.node, vm.definition["spec"]["runStrategy"]) == ("agent-1", "Once")
    last = run.report["storage"][-1]
    assert (last["node"], last["moment"], last["storage"]) == ("agent-1", "after", "Longhorn")
    assert "with 3 of 4 replicas good" in last["state"]
