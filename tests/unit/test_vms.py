from dataclasses import replace

import pytest

from helpers.clusters import found, survey
from plugins.module_utils.rules import vms
from plugins.module_utils.rules.nodes import Node
from plugins.module_utils.rules.pods import Pod
from plugins.module_utils.rules.vms import HOSTS_VMS, Vm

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
