"""Rook-Ceph, from its objects to the waits around a node, on a clock of the test's own."""

import pytest

from helpers.operators import STALL, Cluster, await_recovery
from plugins.module_utils.rules.findings import Failure
from plugins.plugin_utils import waiting
from plugins.plugin_utils.steps import volumes

EARLY, CHECKED, LATE, LATER = (f"2026-03-14T02:{minute}:00Z" for minute in ("00", "10", "20", "21"))


def daemon(cluster, kind, home, since=EARLY, *, placed=True, replicas=1):
    name, tags = f"rook-ceph-{kind}-{home}", {"app": f"rook-ceph-{kind}", "pod-template-hash": "1"}
    template = {"spec": {"nodeSelector": {"kubernetes.io/hostname": f"{home}.example"}}}
    cluster.put("deployments", name, {"replicas": replicas, "template": template}, {}, labels=tags)
    owner = {"kind": "ReplicaSet", "name": f"{name}-1", "controller": True}
    cluster.pod(f"{name}-1-x", home if placed else "", since, labels=tags, ownerReferences=[owner])


def report(cluster, checked=CHECKED, spec=None, **checks):
    details = {code: {"message": message} for code, message in checks.items()}
    status = {"health": "HEALTH_WARN" if checks else "HEALTH_OK", "lastChecked": checked, "details": details}
    cluster.put("cephclusters", "ceph", spec or {"disruptionManagement": {"managePodBudgets": True}}, {"ceph": status})


def degraded(objects):
    return f"Degraded data redundancy: {objects}/9000 objects degraded (1.100%), 1 pg degraded, 2 pgs undersized"


@pytest.fixture
def bare(tmp_path, monkeypatch):
    return Cluster(tmp_path, monkeypatch)


@pytest.fixture
def rook(bare):
    """An OSD and a monitor on each of a, b and c, and nothing on d."""
    bare.groups.add("ceph.rook.io")
    for node in "abc":
        daemon(bare, "osd", node)
        daemon(bare, "mon", node)
    bare.put("poddisruptionbudgets", "rook-ceph-osd", {}, {"disruptionsAllowed": 1})
    report(bare)
    return bare


def test_a_cluster_without_them_is_asked_only_in_the_preflight(bare):
    assert (bare.detect(), volumes.is_present(bare.run), len(bare.requests)) == ([], False, 3)
    assert bare.waits(volumes.await_spare, "a") == bare.waits(await_recovery, "a") == 0
    assert len(bare.requests) == 3


def test_a_health_warning_for_another_reason_demands_nothing(rook):
    assert (rook.detect(), volumes.is_present(rook.run)) == ([], True)
    report(rook, RECENT_CRASH="1 daemons have recently crashed", OSD_FLAGS="1 OSDs have {NOOUT} flags set")
    assert rook.waits(volumes.await_spare, "a") == rook.waits(await_recovery, "a") == 0


def test_an_external_cluster_is_ignored(rook):
    report(rook, spec={"external": {"enable": True}}, PG_DEGRADED=degraded(5))
    assert (rook.detect(), volumes.is_present(rook.run)) == ([], False)


def test_the_next_node_waits_while_ceph_recovers_for_longer_than_the_stall_timeout(rook):
    report(rook, PG_DEGRADED=degraded(900))
    assert rook.detect() == [("ceph-unhealthy", "warning")]
    for step in (1, 2, 3):
        rook.at(600 * step, lambda step=step: report(rook, PG_DEGRADED=degraded(900 - step)))
    rook.at(2400, lambda: report(rook))
    assert rook.waits(volumes.await_spare, "d") == 0
    assert rook.waits(volumes.await_spare, "a") == 2400 > STALL


def test_a_recovery_that_stalls_fails_in_cephs_words_and_can_be_waived(rook):
    rook.detect()
    report(rook, PG_DEGRADED=degraded(7))
    with pytest.raises(waiting.Timeout, match=r"(?s)7/9000 objects degraded.*add ceph-not-recovered:ns/ceph"):
        rook.waits(await_recovery, "a")
    assert rook.now == STALL + 10
    assert rook.waits(await_recovery, "a", waivers=["ceph-not-recovered:ns/*"]) == 0


def test_progress_is_measured_from_the_peak_after_the_osd_is_back(rook):
    rook.detect()
    daemon(rook, "osd", "a", since="")
    report(rook, PG_DEGRADED=degraded(1))
    rook.at(10, lambda: daemon(rook, "osd", "a", LATE))
    rook.at(70, lambda: report(rook, LATER, PG_DEGRADED=degraded(900)))
    for step in (1, 2, 3):
        rook.at(600 * step, lambda step=step: report(rook, LATER, PG_DEGRADED=degraded(900 - step)))
    rook.at(2400, lambda: report(rook, LATER))
    assert rook.waits(await_recovery, "a") == 2400


@pytest.mark.parametrize("detects", [True, False])
def test_a_good_status_from_before_the_node_came_back_proves_nothing(rook, detects):
    if detects:
        rook.detect()
    daemon(rook, "osd", "a", LATE)
    rook.at(20, lambda: report(rook, LATE))
    rook.at(80, lambda: report(rook, LATER))
    assert rook.waits(await_recovery, "a") == 80


def test_a_status_that_rook_does_not_refresh_is_not_waited_for(rook):
    daemon(rook, "osd", "a", LATE)
    report(rook, spec={"healthCheck": {"daemonHealth": {"status": {"disabled": True}}}}, PG_DEGRADED=degraded(1))
    assert rook.waits(await_recovery, "a") == 0


@pytest.mark.parametrize(("managed", "seconds"), [(True, 50), (False, 0)])
def test_rooks_budgets_count_only_if_it_manages_them(rook, managed, seconds):
    report(rook, spec={"disruptionManagement": {"managePodBudgets": managed}})
    rook.detect()
    rook.put("poddisruptionbudgets", "rook-ceph-osd-host-b", {}, {"disruptionsAllowed": 0})
    rook.at(50, lambda: rook.objects["poddisruptionbudgets"].pop("rook-ceph-osd-host-b"))
    assert rook.waits(await_recovery, "a") == seconds


def test_an_osd_that_was_down_before_is_reported_and_no_other_may_join_it(rook):
    daemon(rook, "osd", "c", since="")
    report(rook, OSD_DOWN="1 osds down")
    assert rook.detect() == [("ceph-unhealthy", "warning")]
    assert rook.waits(volumes.await_spare, "a") == 0
    daemon(rook, "osd", "a", since="")
    with pytest.raises(waiting.Timeout) as late:
        rook.waits(await_recovery, "a")
    assert [each.key for each in late.value.findings] == ["ceph-daemon-down:ns/rook-ceph-osd-a"]


def test_an_osd_that_is_scaled_to_zero_is_not_missed(rook):
    daemon(rook, "osd", "c", since="", replicas=0)
    assert rook.detect() == []


def test_a_node_does_not_start_if_the_monitors_would_lose_their_quorum(rook):
    report(rook, MON_DOWN="1/3 mons down, quorum a,b")
    daemon(rook, "mon", "c", since="")
    rook.detect()
    with pytest.raises(waiting.Timeout, match="would lose its quorum without a"):
        rook.waits(volumes.await_spare, "a")
    assert rook.waits(volumes.await_spare, "c") == rook.waits(volumes.await_spare, "d") == 0


def test_an_osd_that_a_cordon_keeps_off_its_node_fails_the_wait_at_once(rook):
    rook.node("a", unschedulable=True)
    daemon(rook, "osd", "a", placed=False)
    with pytest.raises(Failure, match="kubectl uncordon a"):
        rook.waits(await_recovery, "a")
    assert rook.now == 0


def test_what_our_own_unfinished_node_causes_is_not_reported_and_must_be_repaired(rook):
    rook.out = ["a"]
    daemon(rook, "osd", "a", placed=False)
    report(rook, OSD_DOWN="1 osds down", PG_DEGRADED=degraded(9))
    assert rook.detect() == []
    rook.at(30, lambda: report(rook, LATER))
    rook.at(60, lambda: daemon(rook, "osd", "a", LATE))
    assert rook.waits(await_recovery, "a") == 60


def test_two_nodes_with_osds_are_never_out_together_and_any_other_looks_past_them(rook):
    rook.detect()
    rook.out = ["a", "b", "d"]
    assert rook.waits(volumes.await_spare, "a") == 0
    rook.at(2 * STALL, lambda: rook.out.remove("a"))
    assert rook.waits(volumes.await_spare, "b") == 2 * STALL

    rook.node("b", unschedulable=True)
    daemon(rook, "osd", "b", placed=False)
    report(rook, OSD_DOWN="1 osds down", PG_DEGRADED=degraded(9))
    assert rook.waits(volumes.await_spare, "d") == rook.waits(await_recovery, "d") == 0


def test_a_node_stops_waiting_for_one_that_has_failed(rook):
    rook.detect()
    rook.out = ["a", "b"]
    rook.waits(volumes.await_spare, "a")
    rook.at(30, lambda: rook.run.failures.add("a failure"))
    assert rook.waits(volumes.await_spare, "b") == 30


def test_of_two_unfinished_nodes_the_last_one_back_waits_for_ceph(rook):
    rook.out = ["a", "b"]
    rook.node("b", unschedulable=True)
    daemon(rook, "osd", "b", placed=False)
    report(rook, PG_DEGRADED=degraded(9))
    rook.detect()
    assert rook.waits(await_recovery, "a") == 0
    daemon(rook, "osd", "b", LATE)
    rook.at(70, lambda: report(rook, LATER))
    assert rook.waits(await_recovery, "b") == 70


def test_the_module_alone_demands_full_health(rook):
    report(rook, PG_DEGRADED=degraded(9))
    rook.at(30, lambda: report(rook))
    watch = volumes.await_healthy(rook.task(), "", [], stable=10, stall=60, cap=600)
    assert (watch.has_ceph, watch.has_postgres, rook.now) == (True, False, 40)
