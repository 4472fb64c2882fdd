"""The preflight's rules for room and other managers."""

from dataclasses import replace

import pytest

from helpers.clusters import found, survey, with_node
from plugins.module_utils.rules.drains.pods import Pod
from plugins.module_utils.rules.plans import managers

DB = Pod("shop", "db-0", node="agent-1", owner_kind="StatefulSet", owner_name="db", labels={"app": "db"})
LABEL = "plan.upgrade.cattle.io/os"


@pytest.mark.parametrize(("used", "warns"), [(2, False), (3, True)])
def test_evicted_pods_must_fit_beside_those_that_are_there(used, warns):
    seen = with_node(with_node(survey(1, 1), "server-1", allocatable={"cpu": 4}), "agent-1", allocatable={"cpu": 8})
    moving = [replace(DB, name=f"db-{n}", requests={"cpu": 1}) for n in range(2)]
    there = [replace(DB, node="server-1", requests={"cpu": used})]
    warnings = found(replace(seen, pods={"agent-1": moving, "server-1": there}), "warning")
    assert [each for each in warnings if "room" in each] == ["too-little-room:agent-1"] * warns


@pytest.mark.parametrize(
    ("spec", "status", "label", "acts"),
    [
        ({"concurrency": 1, "nodeSelector": {}}, {"latestHash": "new"}, "old", True),
        ({"concurrency": 1, "nodeSelector": {}}, None, None, True),
        ({"concurrency": 1, "nodeSelector": {}}, {"latestHash": "new"}, "new", False),
        ({"concurrency": 1, "nodeSelector": {}}, {"latestHash": "new"}, "disabled", False),
        ({"concurrency": 1, "nodeSelector": {"matchLabels": {"no": "node"}}}, {}, None, False),
        ({"concurrency": 1}, {}, None, False),
        ({"nodeSelector": {}}, {}, None, False),
        ({}, {"applying": ["server-1"]}, None, True),
    ],
)
def test_only_a_plan_that_would_act_blocks(spec, status, label, acts):
    seen = with_node(survey(1, 0), "server-1", labels={LABEL: label} if label else {})
    plan = {"metadata": {"namespace": "up", "name": "os"}, "spec": spec, "status": status}
    assert found(replace(seen, upgrade_plans=[plan])) == ["upgrade-plan-active:up/os"] * acts


@pytest.mark.parametrize(
    ("image", "lock", "verdict"),
    [
        ("kubereboot/kured:1", '{"nodeID":"agent-1"}', "kured-lock-held"),
        ("ours:1", '{"maxOwners":2,"locks":[{"nodeID":"agent-1"}]}', "kured-lock-held"),
        ("kubereboot/kured:1", "[garbled", "kured-lock-held"),
        ("kubereboot/kured:1", '{"maxOwners":2,"locks":[]}', "kured-idle"),
        ("kubereboot/kured:1", None, "kured-idle"),
        ("kubereboot/kured:1", '{"nodeID":"manual"}', None),
        ("other:1", None, None),
    ],
)
def test_kured_blocks_while_it_holds_its_lock_and_warns_while_idle(image, lock, verdict):
    metadata = {"namespace": "kube-system", "name": "reboots", "annotations": {managers.KURED_LOCK: lock}}
    finding = managers.kured({"metadata": metadata, "spec": {"template": {"spec": {"containers": [{"image": image}]}}}})
    assert (finding and finding.id) == verdict
