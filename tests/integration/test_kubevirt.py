"""KubeVirt, through node_drain and node_cordon."""

import json

import pytest

from helpers import lab, storage
from helpers.vms import UNMOVABLE, Vm
from labkit import kube
from labkit.support import until


@pytest.mark.slow
def test_a_plain_drain_shuts_a_vm_down_or_is_refused_for_ever(namespace):
    plain = Vm(namespace, "plain", "agent-1").runs()
    Vm(namespace, "fixed", "agent-1", evictionStrategy="LiveMigrate", **UNMOVABLE).runs()
    before = plain.uid
    with pytest.raises(Exception, match="not live-migratable"):
        kube.kubectl("drain", "agent-1", "--delete-emptydir-data", "--pod-selector=kubevirt.io", "--timeout=3s")
    until("the loss", lambda: f"the VM {plain.label} was shut down unasked" in storage.harm())
    until("another instance", lambda: plain.node and plain.uid != before)


def test_vms_are_migrated_whatever_their_eviction_strategy(namespace, drain):
    vms = [Vm(namespace, "plain", "agent-1"), Vm(namespace, "told", "agent-1", evictionStrategy="External")]
    before, harm = [vm.runs().uid for vm in vms], storage.harm()
    labels = [vm.label for vm in vms]
    assert (drain(check=True)["migrated_vms"], [vm.migrations for vm in vms]) == (labels, [[], []])

    assert drain()["migrated_vms"] == labels
    assert ([vm.uid for vm in vms], storage.harm()) == (before, harm)
    assert not {vm.node for vm in vms} & {"agent-1", None}


@pytest.mark.slow
def test_a_failed_migration_stops_the_drain_and_the_vm_keeps_running(namespace, drain):
    vm = Vm(namespace, "busy", "agent-1", fate="fail").runs()
    before, message = vm.uid, drain()["msg"]
    assert f"of the VM {vm.label} failed (the guest's memory changes too fast)" in message
    assert (vm.node, vm.uid, vm.migrations) == ("agent-1", before, ["Failed"])


@pytest.mark.slow
def test_a_migration_that_hangs_meets_a_deadline_and_is_called_off(namespace, drain):
    vm = Vm(namespace, "busy", "agent-1", fate="hang").runs()
    assert f"[vm-not-moved] The VM {vm.label} is still on agent-1" in drain(migration_timeout=10)["msg"]
    assert (vm.node, vm.migrations) == ("agent-1", [])


@pytest.mark.slow
def test_vms_that_cannot_move_are_refused_and_selected_ones_get_their_run_state_back(namespace, drain, uncordon):
    states = [{"runStrategy": each} for each in ("Always", "Once", "Manual", "RerunOnFailure", "RerunOnFailure")] + [
        {"running": True}
    ]
    vms = [Vm(namespace, f"gpu-{number}", "agent-1", run, **UNMOVABLE) for number, run in enumerate(states)]
    vms.append(Vm(namespace, "pinned", "agent-1", nodeSelector={"kubernetes.io/hostname": "agent-1"}))
    before, labels = [vm.runs().definition["spec"] for vm in vms], [vm.label for vm in vms]

    refusal = drain(stop_vms="app=pinned")
    assert [(each["id"], each["object"]) for each in refusal["findings"]] == [
        ("vm-cannot-move", x) for x in labels[:-1]
    ]
    assert "HostDeviceNotLiveMigratable" in refusal["msg"]
    assert lab.traces() == []

    assert drain(stop_vms=["app=pinned", f"{namespace.name}/gpu-*"])["stopped_vms"] == labels
    assert namespace.pods() == {}
    assert json.loads(vms[1].definition["metadata"]["annotations"]["evenkeel.cluster/run-state"])["spec"] == states[1]

    # Older releases of KubeVirt halt this strategy too.
    kube.kubectl(
        "patch", "virtualmachines/gpu-4", f"-n={namespace.name}", "--type=merge", '-p={"spec":{"runStrategy":"Halted"}}'
    )
    assert uncordon()["started_vms"] == labels
    assert [vm.runs().definition["spec"] for vm in vms] == before
    assert not any("evenkeel" in json.dumps(vm.definition["metadata"]["annotations"]) for vm in vms)
    assert "evenkeel.cluster/stopped-vms" not in lab.nodes()["agent-1"]["metadata"]["annotations"]
    assert (lab.cordoned(), uncordon()["changed"]) == ([], False)
