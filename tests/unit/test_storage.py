import itertools
from dataclasses import replace
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from helpers.clusters import found, survey, with_node
from plugins.module_utils.rules.drains.pods import Pod
from plugins.module_utils.rules.findings import hold
from plugins.module_utils.rules.plans.nodes import UPGRADE
from plugins.module_utils.rules.storage import storage_drains, storage_health
from plugins.module_utils.rules.storage.attachments import Attachment
from plugins.module_utils.rules.storage.storage import DEFAULT_POLICY, Disk, Replica, Storage, StorageNode, Volume
from plugins.plugin_utils import waiting

FAILED = {"failed": True, "running": False, "mode": ""}
NAMES = ("agent-1", "agent-2", "server-1", "server-2")


def volume(*replicas, **fields):
    placed = [Replica(each) if isinstance(each, str) else each for each in replicas]
    return Volume(**{"name": "pvc-1", "claim": "shop/db", "replicas": placed, **fields})


def cluster(one, nodes="abc", changes=(), **settings):
    return Storage([one], {name: StorageNode(name, **dict(changes).get(name, {})) for name in nodes}, **settings)


def ids(findings):
    return [each.id for each in findings if each.blocks]


def health(storage, *waivers, **more):
    return ids(storage_health.check(storage, waivers, **more))


def drain(storage, *waivers, allow_downtime=False):
    findings = storage_drains.replicas(storage, "a", waivers, allow_downtime=allow_downtime)
    return [(each.id, each.severity) for each in findings]


@pytest.mark.parametrize(
    ("third", "node"),
    [
        (Replica("c", failed=True), {}),
        (Replica("c", running=False), {}),
        (Replica("c", mode="ERR"), {}),
        (Replica("c", has_data=False, mode="WO"), {}),
        (Replica("c"), {"ready": False}),
        (Replica("c"), {"problem": "its instance manager is not there"}),
    ],
)
def test_a_cached_healthy_is_not_believed_against_replicas_engine_and_nodes(third, node):
    assert health(cluster(volume("a", "b", "c"))) == []
    assert health(cluster(volume("a", "b", third), changes={"c": node})) == ["volume-degraded"]


def test_good_replicas_are_not_believed_against_longhorn_either():
    assert health(cluster(volume("a", "b", "c", robustness="degraded"))) == ["volume-degraded"]


def test_a_detached_volume_is_not_unhealthy():
    assert health(cluster(volume("a", Replica("b", **FAILED), attached=False, robustness="unknown"), "ab")) == []


def test_a_sharded_volume_has_only_its_robustness():
    assert health(cluster(volume(sharded=True), "a")) == []
    assert health(cluster(volume(sharded=True, robustness="degraded"))) == ["volume-degraded"]


def test_with_two_of_four_nodes_cordoned_the_nodes_to_uncordon_are_named():
    storage = cluster(volume("a", "b", Replica("c", **FAILED)), "abcd", {name: {"cordoned": True} for name in "cd"})
    (finding,) = storage_health.check(storage, ())
    assert (finding.id, finding.object) == ("volume-cannot-recover", "shop/db")
    assert "kubectl uncordon c d" in finding.remedy
    assert health(replace(storage, avoids_cordons=False)) == ["volume-degraded"]


@pytest.mark.parametrize(
    ("node", "fields", "reason"),
    [
        ({"takes_replicas": False}, {}, "c has scheduling disabled"),
        ({}, {"node_tags": ["ssd"]}, "c lacks the volume's tags"),
        ({}, {"disk_tags": ["ssd"]}, "c has no disk"),
        ({"disks": [Disk(room=9)]}, {"size": 10}, "c has no room"),
        ({"zone": ""}, {"may_share_zones": False}, "different zones"),
    ],
)
def test_why_waiting_cannot_help_is_said(node, fields, reason):
    (finding,) = storage_health.check(cluster(volume("a", "b", **fields), changes={"c": node}), ())
    assert finding.id == "volume-cannot-recover"
    assert reason in finding.problem


def test_waiting_can_help_where_a_node_falters_a_replica_is_reused_or_replicas_may_share_a_node():
    assert health(cluster(volume("a", "b"), changes={"c": {"ready": False}})) == ["volume-degraded"]
    full = {"c": {"disks": [Disk(room=0)]}}
    assert health(cluster(volume("a", "b", Replica("c", **FAILED), size=10), changes=full)) == ["volume-degraded"]
    assert health(cluster(volume("a", may_share_nodes=True), "a")) == ["volume-degraded"]


def test_a_node_that_is_waived_as_not_ready_is_no_hope():
    storage = cluster(volume("a", "b", "c"), changes={"c": {"ready": False}})
    assert health(storage, "node-not-ready:c") == ["volume-cannot-recover"]


@pytest.mark.parametrize(
    "settings",
    [{"rebuilds": False}, {"changes": {"c": {"cordoned": True}}}, {"changes": {"c": {"disks": [Disk(full=True)]}}}],
)
def test_a_healthy_volume_that_would_not_mend_after_the_restarts_is_foreseen(settings):
    storage = cluster(volume("a", "b", "c"), **settings)
    assert (health(storage), health(storage, stopping="abc")) == ([], ["volume-cannot-recover"])


@pytest.mark.parametrize("name", ["pvc-1", "shop/db", "shop/*"])
def test_a_waived_volume_is_still_awaited_as_far_as_it_can_recover(name):
    waiver = f"volume-cannot-recover:{name}"
    assert health(cluster(volume("a", "b", robustness="degraded"), "ab"), waiver) == []
    rebuilding = volume("a", Replica("b", has_data=False, mode="WO"), robustness="degraded")
    assert health(cluster(rebuilding, "ab"), waiver) == ["volume-degraded"]


@pytest.mark.parametrize("waiver", ["volume-cannot-recover:db", "volume-cannot-recover:pvc-11", "volume-faulted:pvc-1"])
def test_another_waiver_does_not_count(waiver):
    assert health(cluster(volume("a", "b"), "ab"), waiver) == ["volume-cannot-recover"]


def test_a_faulted_volume_is_hopeless_unless_the_node_that_has_just_returned_can_salvage_it():
    storage = cluster(volume(Replica("a", **FAILED), wanted=1, attached=False, robustness="unknown"))
    assert health(storage) == health(storage, returned="b") == ["volume-faulted"]
    assert health(storage, returned="a") == ["volume-degraded"]
    assert health(replace(storage, salvages=False), returned="a") == ["volume-faulted"]


def test_longhorn_must_be_back_on_a_returned_node_that_holds_replicas():
    late = {name: {"lag": "its instance manager has no budget yet"} for name in "ab"}
    storage = cluster(volume("a", attached=False), changes=late)
    assert (health(storage, returned="a"), health(storage, returned="b")) == (["storage-node-not-ready"], [])


BLOCKS, WARNS = [("volume-last-replica", "blocker")], [("volume-last-replica", "warning")]
MOVES = [("volume-moving", "warning")]


@pytest.mark.parametrize(
    ("policy", "attached", "detached", "strict_local"),
    [
        ("block-if-contains-last-replica", BLOCKS, BLOCKS, BLOCKS),
        ("allow-if-replica-is-stopped", BLOCKS, WARNS, WARNS),
        ("always-allow", BLOCKS, WARNS, WARNS),
        ("block-for-eviction-if-contains-last-replica", MOVES, MOVES, BLOCKS),
        ("block-for-eviction", MOVES, MOVES, [("volume-cannot-move", "blocker")]),
    ],
)
def test_a_single_replica_under_each_drain_policy(policy, attached, detached, strict_local):
    kinds = ({}, {"attached": False}, {"strict_local": True})
    assert [drain(cluster(volume("a", wanted=1, **kind), policy=policy)) for kind in kinds] == [
        attached,
        detached,
        strict_local,
    ]


def test_a_sibling_counts_only_if_it_is_good_and_its_node_is_open():
    assert drain(cluster(volume("a", "b"))) == []
    assert drain(cluster(volume("a", Replica("b", **FAILED)))) == BLOCKS
    for change in ({"cordoned": True}, {"ready": False}):
        assert drain(cluster(volume("a", "b", attached=False), changes={"b": change})) == BLOCKS


def test_a_replica_that_never_held_data_is_no_obstacle():
    assert drain(cluster(volume(Replica("a", has_data=False), attached=False))) == []


def test_a_policy_that_moves_every_replica_needs_a_spare_node():
    assert drain(cluster(volume("a", "b", "c"), policy="block-for-eviction")) == [("volume-cannot-move", "blocker")]
    assert drain(cluster(volume("a", "b", "c"), "abcd", policy="block-for-eviction")) == MOVES


def test_consent_to_downtime_covers_a_last_replica_only_on_the_only_storage_node():
    assert drain(cluster(volume("a", wanted=1), "a"), allow_downtime=True) == [("volume-last-replica", "waived")]
    assert drain(cluster(volume("a", wanted=1)), allow_downtime=True) == BLOCKS


REPLICAS = st.builds(
    Replica, st.sampled_from("abc"), st.booleans(), st.booleans(), st.booleans(), st.sampled_from(["RW", "WO", ""])
)


@given(st.lists(REPLICAS, max_size=4), st.sampled_from(["always-allow", "allow-if-replica-is-stopped", "other"]))
def test_no_policy_lets_the_last_good_replica_of_an_attached_volume_go_unasked(replicas, policy):
    storage = cluster(volume("a", *replicas), policy=policy)
    elsewhere = [each for each in replicas if each.node != "a" and each.intact and each.running and each.mode == "RW"]
    assert drain(storage) == ([] if elsewhere else BLOCKS)


def surveyed(one, nodes=NAMES, **settings):
    return replace(survey(**settings), storage=cluster(one, nodes))


def test_the_preflight_refuses_three_replicas_on_two_storage_nodes_unless_waived():
    one = volume(*NAMES[:2], robustness="degraded")
    assert found(surveyed(one, NAMES[:2])) == ["volume-cannot-recover:shop/db"]
    assert found(surveyed(one, NAMES[:2], waivers=["volume-cannot-recover:pvc-1"])) == []


def test_the_preflight_only_warns_of_a_volume_that_will_recover():
    seen = surveyed(volume("agent-1", robustness="degraded"))
    assert (found(seen), found(seen, "warning")) == ([], ["volume-degraded:shop/db"])


def test_the_preflight_excuses_what_our_own_unfinished_node_causes():
    seen = surveyed(volume(Replica("server-1", **FAILED), wanted=1))
    assert found(seen) == ["volume-faulted:shop/db"]
    assert found(with_node(seen, "server-1", cordon=UPGRADE)) == []


def test_attachments_that_no_drain_releases_are_findings():
    daemon = Pod("a", "logs", node="agent-1", owner_kind="DaemonSet", claims=["a/kept", "shop/db"])
    web = Pod("a", "web", node="agent-1", owner_kind="ReplicaSet", claims=["a/goes"], ready=False)
    attached = [Attachment(name, "agent-1", name, f"a/{name}") for name in ("kept", "goes", "idle")]
    attached.append(Attachment("x", "agent-1", "pv-stuck", detaching=True, error="timed out"))
    seen = replace(
        surveyed(volume(*NAMES[:3], engines=["agent-1"])), pods={"agent-1": [daemon, web]}, attachments=attached
    )
    assert found(seen) == ["volume-stays-attached:shop/db", "volume-stays-attached:pv-stuck"]
    assert found(seen, "warning") == ["volume-stays-mounted:a/kept", "volume-attached-idle:a/idle"]


def test_a_purge_of_twenty_minutes_before_a_rebuild_is_progress(monkeypatch):
    def sleep(_):
        clock.minutes += 1

    clock = SimpleNamespace(minutes=0, monotonic=lambda: 60 * clock.minutes, sleep=sleep)
    monkeypatch.setattr(waiting, "time", clock)

    def look():
        purging = Replica("a", purge=5 * clock.minutes), Replica("b"), Replica("c", has_data=False, mode="")
        storage = cluster(volume(*(purging if clock.minutes < 20 else "abc")))
        findings = storage_health.check(storage, ())
        assert all("purging snapshots before the rebuild" in each.problem for each in findings)
        hold(findings, storage_health.progress(storage))

    waiting.Waiter("a", "").until("", look, 15 * 60)
    assert clock.minutes == 20


def test_the_purge_of_a_healthy_volume_is_no_progress():
    purging, idle = (cluster(volume(Replica("a", purge=purge), "b", "c")) for purge in (40, None))
    assert storage_health.progress(purging) == storage_health.progress(idle)


@pytest.mark.parametrize(
    "policy", [DEFAULT_POLICY, storage_drains.MOVES_ALL, storage_drains.MOVES_LAST, "always-allow"]
)
def test_the_nodes_without_a_replica_are_left_unread_only_where_they_change_no_verdict(policy):
    def verdicts(storage):
        found = storage_drains.replicas(storage, "a", (), allow_downtime=True)
        return storage_health.check(storage, (), "a"), found, storage_drains.is_alone(storage, "a")

    placings = [["a"], ["b"], ["a", "b"], ["a", "b", "c"], ["a", "b", Replica("c", **FAILED)]]
    troubles = [{}, {"a": {"cordoned": True}}, {"b": {"cordoned": True}}, {"b": {"ready": False}}]
    for placed, changes, wanted, attached in itertools.product(placings, troubles, (1, 2, 3), (True, False)):
        one = volume(*placed, wanted=wanted, attached=attached, engines=["a"])
        whole = cluster(one, "abcde", changes, policy=policy)
        part = cluster(one, {"a", *(each.node for each in one.replicas)}, changes, policy=policy)
        assert storage_drains.needs_other_nodes(part, "a") or verdicts(part) == verdicts(whole), whole


def test_a_whole_volume_needs_no_other_node_read():
    assert not storage_drains.needs_other_nodes(cluster(volume("a", "b", "c")), "a")
