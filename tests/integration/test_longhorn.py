"""Longhorn, through wait_volumes_healthy and node_drain."""

import json
import threading

import pytest

from helpers import lab, storage
from helpers.storage import Volume
from labkit import kube
from labkit.support import until

PINNED = {"nodeSelector": {"kubernetes.io/hostname": "agent-1"}}


@pytest.fixture(autouse=True)
def _no_volumes_left(namespace):
    yield
    namespace.clear()
    storage.wait_until_none()


@pytest.fixture
def wait(cluster_module):
    return lambda **options: cluster_module("wait_volumes_healthy", **{"stall_timeout": 60, "stable_for": 0, **options})


@pytest.mark.slow
def test_a_drain_detaches_and_the_wait_follows_the_rebuild(namespace, drain, wait, uncordon):
    volume, harm = Volume(namespace, "db", "agent-1"), storage.harm()
    assert "longhorn-system/instance-manager-agent-1" in drain()["evicted"]
    assert not wait(state="detached", node="agent-1").get("failed")
    assert "agent-1" not in kube.kubectl("get", "volumeattachments.storage.k8s.io")

    volume.becomes(state="attached", robustness="degraded")
    stuck = wait()
    assert "timed out" not in stuck["msg"]
    assert "wants 3 replicas, and can have only 2: agent-1 is cordoned" in stuck["msg"]
    assert "kubectl uncordon agent-1" in stuck["msg"]

    uncordon()
    assert wait(node="agent-1")["longhorn"]
    assert (volume.status["robustness"], storage.harm()) == ("healthy", harm)
    namespace.wait_for("db", 1)
    assert volume.starts == 2


@pytest.mark.slow
def test_progress_keeps_the_wait_alive_and_its_lack_ends_it(namespace, wait):
    volume = Volume(namespace, "db", "agent-1")
    volume.rebuilds_in(100000)
    storage.kill_manager("agent-2")
    until("the rebuild", lambda: "WO" in kube.kubectl("get", "engines.longhorn.io", "-A", "-o=json"))
    assert "has 2 of 3 replicas: rebuilding on agent-2, 0%" in wait(stall_timeout=3)["msg"]
    assert not wait(waivers=f"volume-degraded:{volume.name}").get("failed")

    volume.rebuilds_in(90)
    assert "timed out after 8s" in wait(stall_timeout=6, timeout=8)["msg"]
    assert not wait(stall_timeout=15).get("failed")
    assert volume.status["robustness"] == "healthy"


@pytest.mark.slow
def test_a_degraded_volume_that_detaches_ends_the_wait(namespace, wait):
    volume = Volume(namespace, "db", "agent-1")
    volume.rebuilds_in(100000)
    storage.kill_manager("agent-2")
    volume.becomes(robustness="degraded")
    assert wait(stall_timeout=1)["failed"]
    later = threading.Timer(3, volume.scale, [0])
    later.start()
    assert not wait().get("failed")
    later.join()
    assert volume.status["state"] != "attached"


@pytest.mark.slow
def test_a_last_replica_is_refused_before_the_cordon_and_a_waiver_lets_the_drain_end(namespace, drain):
    volume = Volume(namespace, "cache", "agent-1", replicas=1)
    volume.detach()
    refusal = drain()["msg"]
    assert f"detached volume {volume.label} ({volume.name}) has its last replica on agent-1" in refusal
    assert "node-drain-policy is block-if-contains-last-replica" in refusal
    assert lab.traces() == []
    assert drain(waivers=[f"volume-last-replica:{volume.label}"])["deleted"] == [
        "longhorn-system/instance-manager-agent-1"
    ]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("policy", "wishes", "detach"),
    [
        ("allow-if-replica-is-stopped", {"replicas": 1}, True),
        ("allow-if-replica-is-stopped", {"replicas": 1, "locality": "strict-local"}, False),
        ("block-for-eviction-if-contains-last-replica", {"replicas": 1}, False),
        ("block-for-eviction", {"replicas": 2}, False),
    ],
)
def test_a_drain_that_the_policy_permits_needs_no_waiver(namespace, drain, policy, wishes, detach):
    volume, harm = Volume(namespace, "cache", "agent-1", **wishes), storage.harm()
    if detach:
        volume.detach()
    with storage.setting("node-drain-policy", policy):
        result = drain()
    assert "longhorn-system/instance-manager-agent-1" in result.get("evicted", ()), result
    assert storage.harm() == harm


@pytest.mark.slow
def test_a_volume_is_not_failed_under_its_workload_even_where_longhorn_would_allow_it(namespace, drain):
    Volume(namespace, "cache", "agent-2", replicas=1)
    with storage.setting("node-drain-policy", "always-allow"):
        assert "it would fail under its workload" in drain()["msg"]
    assert "agent-1" in storage.managers()


@pytest.mark.slow
def test_attachments_that_no_drain_releases_are_refused_unless_waived(namespace, drain, wait):
    by_hand = Volume(namespace, "backup", "agent-1")
    by_hand.detach()
    by_hand.attach_by_hand("agent-1")
    daemon = Volume(namespace, "logs", "agent-1", "DaemonSet", PINNED)
    refusal = drain()
    assert {(each["id"], each["object"]) for each in refusal["findings"]} == {
        ("volume-stays-attached", volume.label) for volume in (by_hand, daemon)
    }
    assert "it was attached by hand" in refusal["msg"]
    assert lab.traces() == []
    waivers = [f"volume-stays-attached:{by_hand.name}", f"volume-stays-attached:{daemon.label}"]
    assert drain(waivers=waivers)["deleted"] == ["longhorn-system/instance-manager-agent-1"]
    assert not wait(state="detached", node="agent-1", waivers=waivers).get("failed")


@pytest.mark.slow
def test_a_faulted_volume_fails_at_once(namespace, drain, wait):
    volume = Volume(namespace, "cache", "agent-2", replicas=1)
    with storage.setting("auto-salvage", "false"):
        storage.kill_manager("agent-1")
        volume.becomes(robustness="faulted")
        result = wait()
        assert ([each["id"] for each in result["findings"]], "timed out" in result["msg"]) == (
            ["volume-faulted"],
            False,
        )
        waivers = [f"volume-faulted:{volume.label}"]
        assert not wait(waivers=waivers).get("failed")
        assert not drain(waivers=waivers).get("failed")


@pytest.mark.slow
def test_clients_go_before_their_share_manager_which_then_serves_elsewhere(namespace, drain, wait):
    kube.kubectl("cordon", "agent-2", "server-1")
    near = Volume(namespace, "files", "agent-1", shared=True, replicas=1)
    kube.kubectl("uncordon", "agent-2", "server-1")
    storage.patch("volumes", near.name, {"spec": {"numberOfReplicas": 3}})
    until("three replicas", lambda: kube.kubectl("get", "engines.longhorn.io", "-A", "-o=json").count('"RW"') == 3)
    near.becomes(robustness="healthy")
    # So that no replacement can start first.
    recreate = '--patch={"spec":{"strategy":{"type":"Recreate","rollingUpdate":null}}}'
    kube.kubectl("patch", "deployment/files", f"--namespace={namespace.name}", "--type=merge", recreate)
    namespace.budget("slow", "files", least=1)
    manager = f"/api/v1/namespaces/longhorn-system/pods/share-manager-{near.name}"
    before = kube.get(manager)["metadata"]["uid"]

    assert "pdb-blocks-drain" in drain(timeout=5, waivers=[f"pdb-never-allows:{namespace.name}/slow"])["msg"]
    assert kube.get(manager)["metadata"]["uid"] == before
    assert "deletionTimestamp" not in kube.get(manager)["metadata"]

    near.scale(2)
    assert f"longhorn-system/share-manager-{near.name}" in drain()["evicted"]
    assert not wait(state="detached", node="agent-1").get("failed")
    assert kube.is_ready(kube.get(manager))
    assert near.status["currentNodeID"] == kube.get(manager)["spec"]["nodeName"] != "agent-1"


@pytest.mark.slow
def test_the_wait_for_detach_names_an_attachment_of_any_driver(wait):
    source = {"inlineVolumeSpec": {"accessModes": ["ReadWriteOnce"], "csi": {"driver": "other", "volumeHandle": "a"}}}
    spec = {"attacher": "other", "nodeName": "agent-1", "source": source}
    kube.apply(
        {"apiVersion": "storage.k8s.io/v1", "kind": "VolumeAttachment", "metadata": {"name": "stuck"}, "spec": spec}
    )
    try:
        assert "describe volumeattachment stuck" in wait(state="detached", node="agent-1", timeout=1)["msg"]
        assert not wait(state="detached", node="agent-2").get("failed")
    finally:
        kube.kubectl("delete", "volumeattachments.storage.k8s.io/stuck")


def test_a_refusal_is_not_taken_for_a_cluster_without_longhorn(module, namespace):
    config = json.loads(kube.KUBECONFIG.read_text())
    config["users"][0]["user"] = {"token": kube.kubectl("create", "token", "default", f"-n={namespace.name}").strip()}
    assert [each["id"] for each in module("wait_volumes_healthy", kubeconfig=config)["findings"]] == ["api-refused"]
