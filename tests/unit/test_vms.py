from dataclasses import replace
from types import SimpleNamespace

import pytest

from helpers.clusters import found, survey, with_node
from plugins.module_utils.cluster.vms import behind
from plugins.module_utils.rules.drains import vms
from plugins.module_utils.rules.drains.pods import Pod
from plugins.module_utils.rules.drains.vms import HOSTS_VMS, Vm
from plugins.module_utils.rules.plans.nodes import Node

VM = Vm("shop", "erp", "a", labels={"example.com/tier": "test"})
OTHER = Node("b", labels={HOSTS_VMS: "false", "zone": "1"})


def term(key, operator, *values, part="matchExpressions"):
    return {part: [{"key": key, "operator": operator, "values": list(values)}]}


@pytest.mark.parametrize(
    ("selector", "selected"),
    [
        ("shop/erp", True),
        ("*/e*", True),
        ("example.com/tier=test", True),
        ("shop/er", False),
        ("example.com/tier=", False),
    ],
)
def test_a_vm_is_selected_by_name_or_label(selector, selected):
    assert vms.is_selected(VM, [selector]) is selected


@pytest.mark.parametrize(
    ("vm", "node", "moves"),
    [
        ({}, {}, True),
        ({"obstacle": "DisksNotLiveMigratable"}, {}, False),
        ({}, {"labels": {}}, False),
        ({}, {"cordon": "foreign"}, False),
        ({}, {"taints": [{"key": "gpu", "effect": "NoSchedule"}]}, False),
        ({"node_selector": {"zone": "2"}}, {}, False),
        ({"affinity": [term("zone", "In", "2")]}, {}, False),
        ({"affinity": [term("zone", "In", "2"), term("zone", "Gt", "0")]}, {}, True),
        ({"affinity": [term("gpu", "NotIn", "x")]}, {}, True),
        ({"affinity": [term("zone", "DoesNotExist")]}, {}, False),
        ({"affinity": [term("metadata.name", "In", "a", part="matchFields")]}, {}, False),
    ],
)
def test_a_vm_moves_if_it_is_migratable_and_another_node_suits_it(vm, node, moves):
    nodes = [replace(OTHER, name="a"), replace(OTHER, **node)]
    assert (vms.judge(replace(VM, **vm), nodes, ()) is None) is moves


def test_an_instance_that_nothing_would_start_again_is_never_stopped():
    bare = replace(VM, defined=False)
    assert vms.judge(bare, [OTHER], ["*/*"]) is None
    assert vms.judge(bare, [], ["*/*"]).id == "vm-cannot-move"


def test_consent_to_downtime_stops_no_vm():
    launcher = Pod("shop", "virt-launcher-erp", node="agent-1", owner_kind="VirtualMachineInstance", owner_name="erp")

    def blockers(**settings):
        return found(replace(survey(**settings), pods={"agent-1": [launcher]}, vms=[replace(VM, node="agent-1")]))

    assert blockers(allow_downtime=True) == ["vm-cannot-move:shop/erp"]
    assert blockers(stop_vms=["shop/erp"]) == blockers(delete_pods=["shop/virt-launcher-*"]) == []


def cpu_node(name, own, *older, features=(), vendor="Intel"):
    keys = [vms.HOST_MODEL + own, vms.CPU_VENDOR + vendor, *(vms.MIGRATION_MODEL + each for each in (own, *older))]
    keys += [prefix + each for each in features for prefix in (vms.HOST_FEATURE, vms.CPU_FEATURE)]
    return Node(name, labels=dict.fromkeys([HOSTS_VMS, *keys], "true"))


NEWER = cpu_node("a", "Icelake", "Haswell", features=["pku"])


@pytest.mark.parametrize(
    ("vm", "other", "lacks"),
    [
        ({}, cpu_node("b", "Haswell", features=["pku"]), vms.MIGRATION_MODEL + "Icelake"),
        ({}, cpu_node("b", "Icelake"), vms.CPU_FEATURE + "pku"),
        ({}, cpu_node("b", "Icelake", features=["pku"], vendor="AMD"), vms.CPU_VENDOR + "Intel"),
        ({}, cpu_node("b", "SapphireRapids", "Icelake", features=["pku", "amx"]), None),
        ({"launcher_selector": {vms.MIGRATION_MODEL + "Haswell": "true"}}, cpu_node("b", "Haswell"), None),
        ({"is_host_model": False}, cpu_node("b", "Haswell"), None),
        ({"is_host_model": False, "launcher_selector": {vms.CPU_MODEL + "X": "true"}}, OTHER, vms.CPU_MODEL + "X"),
    ],
)
def test_a_vm_moves_only_to_a_node_that_can_run_its_cpu(vm, other, lacks):
    finding = vms.judge(replace(VM, **{"is_host_model": True, **vm}), iter([NEWER, other]), ())
    assert f"(b lacks {lacks})" in finding.problem if lacks else finding is None


def test_the_preflight_foresees_a_host_model_vm_whose_only_other_node_has_an_older_cpu():
    seen = with_node(survey(), "agent-1", labels=NEWER.labels)
    seen = with_node(seen, "agent-2", labels=cpu_node("b", "Haswell").labels)
    launcher = Pod("shop", "virt-launcher-erp", node="agent-1", owner_kind="VirtualMachineInstance", owner_name="erp")
    seen = replace(seen, pods={"agent-1": [launcher]}, vms=[replace(VM, node="agent-1", is_host_model=True)])
    assert found(seen) == ["vm-cannot-move:shop/erp"]


def test_a_vms_cpu_is_read_from_its_instance_and_its_current_launcher():
    instance = {
        "metadata": {"namespace": "shop", "name": "erp"},
        "spec": {"domain": {"cpu": {"model": "host-model"}}},
        "status": {"phase": "Running", "nodeName": "a"},
    }
    api = SimpleNamespace(items=lambda path: [instance] if path.endswith("instances") else [])
    current = Pod("shop", "now", node="a", owner_name="erp", node_selector={"which": "now"})
    others = [replace(current, node="b", node_selector={}), replace(current, finished=True, node_selector={})]
    (vm,) = behind(api, [*others, current])
    assert (vm.is_host_model, vm.launcher_selector) == (True, {"which": "now"})
