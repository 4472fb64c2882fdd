"""CloudNativePG, from its objects to the waits around a node."""

import pytest

from helpers.operators import STALL, Cluster, await_recovery
from plugins.module_utils.rules.findings import Failure
from plugins.module_utils.rules.storage.postgres import HEALTHY
from plugins.plugin_utils import waiting
from plugins.plugin_utils.steps import volumes

EARLY = "2026-03-14T02:00:00Z"
HOMES = {1: "a", 2: "b", 3: "c"}


def database(cluster, size=3, annotations=None, **status):
    status = {"phase": HEALTHY, "readyInstances": 3, "currentPrimary": "db-1", "targetPrimary": "db-1", **status}
    cluster.put("clusters", "db", {"instances": size}, status, annotations=annotations)


def instance(cluster, number, *, ready=True, placed=True):
    labels = {"cnpg.io/cluster": "db", "cnpg.io/podRole": "instance"}
    cluster.pod(f"db-{number}", HOMES[number] if placed else "", EARLY if ready else "", labels=labels)


@pytest.fixture
def cnpg(tmp_path, monkeypatch):
    made = Cluster(tmp_path, monkeypatch)
    made.groups.add("postgresql.cnpg.io")
    database(made)
    for number in HOMES:
        instance(made, number)
    return made


@pytest.mark.parametrize("detects", [True, False])
def test_a_hibernated_cluster_passes(cnpg, detects):
    database(cnpg, annotations={"cnpg.io/hibernation": "on"}, readyInstances=None)
    cnpg.objects["pods"].clear()
    if detects:
        assert cnpg.detect() == []
        assert cnpg.waits(volumes.await_spare, "a") == 0
    assert cnpg.waits(await_recovery, "a") == 0


def test_a_healthy_status_is_not_believed_against_the_pods(cnpg):
    assert (cnpg.detect(), volumes.is_present(cnpg.run)) == ([], True)
    instance(cnpg, 2, ready=False)
    cnpg.pod("pooler", "d", EARLY, labels={"cnpg.io/cluster": "db", "cnpg.io/podRole": "pooler"})
    with pytest.raises(waiting.Timeout, match="2 of 3 instances ready: db-2 is Running but not Ready"):
        cnpg.waits(await_recovery, "b")
    assert cnpg.waits(await_recovery, "b", waivers=["postgres-not-recovered:ns/*"]) == 0


@pytest.mark.parametrize(
    ("status", "seconds"),
    [({"targetPrimary": "db-2"}, 40), ({"phase": "Upgrading cluster"}, 40), ({"phase": "Waiting for user action"}, 0)],
)
def test_the_next_node_waits_while_the_operator_is_at_work(cnpg, status, seconds):
    cnpg.detect()
    database(cnpg, **status)
    cnpg.at(40, lambda: database(cnpg))
    assert cnpg.waits(volumes.await_spare, "b") == seconds


def test_each_instance_that_comes_back_is_progress(cnpg):
    cnpg.detect()
    for number in (2, 3):
        instance(cnpg, number, ready=False)
        cnpg.at(600 * (number - 1), lambda number=number: instance(cnpg, number))
    assert cnpg.waits(await_recovery, "b") == 1200 > STALL


def test_a_cluster_that_was_unhealthy_is_reported_and_must_return_to_what_it_had(cnpg):
    instance(cnpg, 3, ready=False)
    database(cnpg, phase="Waiting for the instances to become active")
    assert cnpg.detect() == [("postgres-unhealthy", "warning")]
    assert cnpg.waits(volumes.await_spare, "b") == 0
    instance(cnpg, 2, ready=False)
    cnpg.at(30, lambda: instance(cnpg, 2))
    assert cnpg.waits(await_recovery, "b") == 30


def test_a_cluster_that_got_better_since_the_preflight_must_return_to_that(cnpg):
    instance(cnpg, 3, ready=False)
    cnpg.detect()
    instance(cnpg, 3)
    cnpg.waits(volumes.await_spare, "c")
    instance(cnpg, 3, ready=False)
    cnpg.at(30, lambda: instance(cnpg, 3))
    assert cnpg.waits(await_recovery, "c") == 30


@pytest.mark.parametrize(
    "change",
    [
        {"size": 2},
        {"annotations": {"cnpg.io/fencedInstances": '["db-3"]'}},
        {"annotations": {"cnpg.io/fencedInstances": '["*"]'}},
        {"annotations": {"cnpg.io/hibernation": "on"}},
    ],
)
def test_the_users_own_change_is_followed(cnpg, change):
    cnpg.detect()
    database(cnpg, **change)
    instance(cnpg, 3, ready=False)
    assert cnpg.waits(await_recovery, "c") == 0


def test_an_instance_that_nothing_would_replace_is_not_evicted(cnpg):
    database(cnpg, annotations={"cnpg.io/reconciliationLoop": "disabled"})
    assert cnpg.detect() == [("postgres-suspended", "warning")]
    with pytest.raises(Failure, match="add postgres-suspended:ns/db"):
        cnpg.waits(volumes.await_spare, "a")
    assert cnpg.waits(volumes.await_spare, "d") == cnpg.now == 0


def test_the_instance_of_our_own_unfinished_node_is_not_reported_and_must_come_back(cnpg):
    cnpg.out = ["b"]
    cnpg.node("b", unschedulable=True)
    instance(cnpg, 2, placed=False)
    assert cnpg.detect() == []
    cnpg.node("b")
    cnpg.at(30, lambda: instance(cnpg, 2))
    assert cnpg.waits(await_recovery, "b") == 30


def test_two_nodes_with_instances_go_one_after_the_other_and_any_other_looks_past_them(cnpg):
    cnpg.detect()
    cnpg.out = ["b", "c", "d"]
    cnpg.waits(volumes.await_spare, "b")
    instance(cnpg, 2, placed=False)
    assert cnpg.waits(volumes.await_spare, "d") == cnpg.waits(await_recovery, "d") == 0
    cnpg.at(30, lambda: instance(cnpg, 2))
    cnpg.at(50, lambda: cnpg.out.remove("b"))
    assert cnpg.waits(volumes.await_spare, "c") == 50


def test_of_two_unfinished_nodes_neither_waits_for_the_others_instance(cnpg):
    cnpg.out = ["b", "c"]
    cnpg.node("c", unschedulable=True)
    instance(cnpg, 3, placed=False)
    cnpg.detect()
    assert cnpg.waits(await_recovery, "b") == 0
