"""The shapes that Longhorn's objects have had over its releases."""

import pytest

from plugins.module_utils.cluster import longhorn, longhorn_objects
from plugins.module_utils.rules.drains.pods import Pod
from plugins.module_utils.rules.plans.nodes import Node
from plugins.module_utils.rules.storage.storage import Disk

DEFAULTS = longhorn_objects.read_settings([])
TRUE = [{"type": kind, "status": "True"} for kind in ("Ready", "Schedulable")]


def settings(**values):
    return longhorn_objects.read_settings(
        {"metadata": {"name": k.replace("_", "-")}, "value": v} for k, v in values.items()
    )


def node(conditions, disk=None, budgets=("im",), chosen=DEFAULTS):
    spec = {"allowScheduling": True, "tags": None, "disks": {"d": {"allowScheduling": True, "storageReserved": 10}}}
    item = {"spec": spec, "status": {"conditions": conditions, "diskStatus": {"d": disk}}}
    return longhorn_objects.read_node(item, Node("a"), [Pod("longhorn-system", "im")], set(budgets), chosen)


@pytest.mark.parametrize(
    "conditions",
    [TRUE, {each["type"]: each for each in TRUE}, [{**each, "type": each["type"].lower()} for each in TRUE]],
)
def test_conditions_are_a_list_or_a_map_in_either_case(conditions):
    assert (node(conditions).problem, node(conditions).lag) == ("", "")


def test_what_is_not_reported_is_not_ready():
    assert "not reported" in node(None).problem
    assert "no budget" in node(TRUE, budgets=()).lag
    assert node(TRUE, budgets=(), chosen=settings(kubernetes_cluster_autoscaler_enabled="true")).lag == ""


@pytest.mark.parametrize(("available", "full"), [(26, False), (25, True)])
def test_a_disks_room_follows_longhorns_rule(available, full):
    disk = {"conditions": TRUE, "storageMaximum": 100, "storageScheduled": 30, "storageAvailable": available}
    assert node(TRUE, disk).disks == [Disk((), 60, full)]


def test_a_setting_may_be_given_for_each_engine():
    name = "concurrent-replica-rebuild-per-node-limit"
    assert settings(**{name: '{"v1":"0","v2":"5"}'})[name] == "0"


def test_the_drain_policy_had_another_name():
    assert settings(allow_node_drain_with_last_healthy_replica="true")["node-drain-policy"] == "always-allow"
    assert (
        settings(allow_node_drain_with_last_healthy_replica="true", node_drain_policy="x")["node-drain-policy"] == "x"
    )


def test_a_migrating_volume_is_judged_by_its_active_engine_and_replicas():
    def replica(name, **spec):
        return {"metadata": {"name": name}, "spec": {"nodeID": "a", "healthyAt": "t", **spec}, "status": None}

    active = {
        "replicaModeMap": {"r1": "RW", "r2": "WO"},
        "currentReplicaAddressMap": {"r2": "10.0.0.2:1"},
        "rebuildStatus": {"tcp://10.0.0.2:1": {"progress": 42}},
    }
    related = {
        "engines": [{"spec": {}, "status": {"replicaModeMap": None}}, {"spec": {"active": True}, "status": active}],
        "replicas": [replica("r1"), replica("r2"), replica("copy", active=False), replica("unplaced", nodeID="")],
    }
    item = {
        "metadata": {"name": "v"},
        "spec": {"accessMode": "rwx", "migratable": True, "size": "5", "Standby": True, "nodeSelector": None},
        "status": {
            "currentNodeID": "a",
            "currentMigrationNodeID": "b",
            "kubernetesStatus": {"namespace": "n", "pvcName": "old", "lastPVCRefAt": "t"},
        },
    }
    fields = longhorn_objects.read_volume(item, related, DEFAULTS, by_hand=False)
    assert [(each.mode, each.progress) for each in fields["replicas"]] == [("RW", 0), ("WO", 42)]
    assert [fields[key] for key in ("engines", "shared", "claim", "held")] == [
        ["a", "b"],
        False,
        "",
        "it is a standby volume",
    ]


@pytest.mark.parametrize(
    ("status", "purge"), [({"isPurging": True, "progress": 7}, 7), ({"progress": 100}, None), (None, None)]
)
def test_a_purge_counts_only_while_it_runs(status, purge):
    engine = {"currentReplicaAddressMap": {"r": "10.0.0.2:1"}, "purgeStatus": {"tcp://10.0.0.2:1": status}}
    related = {"engines": [{"status": engine}], "replicas": [{"metadata": {"name": "r"}, "spec": {"nodeID": "a"}}]}
    assert set(engine) <= longhorn.RELATED_KEYS
    assert (
        longhorn_objects.read_volume({"metadata": {"name": "v"}}, related, DEFAULTS, by_hand=False)["replicas"][0].purge
        == purge
    )
