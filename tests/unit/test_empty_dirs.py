import json
import os
import socket
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import pytest

from plugins.module_utils.cluster import empty_dirs as measuring
from plugins.module_utils.cluster import pods
from plugins.module_utils.cluster.api import Api
from plugins.module_utils.host import empty_dirs as looking
from plugins.module_utils.host import operations
from plugins.module_utils.host.installation import Installation
from plugins.module_utils.rules.drains.empty_dirs import at_risk, check, scratch, unwaived
from plugins.module_utils.rules.findings import NotYet

CLAIM = {"name": "disk", "persistentVolumeClaim": {"claimName": "disk"}}
TIME_ZONE = {"name": "tz", "hostPath": {"path": "/etc/localtime"}}
DO_NOT_EVICT = {"cluster-autoscaler.kubernetes.io/safe-to-evict": "false"}
DO_NOT_DISRUPT = {"karpenter.sh/do-not-disrupt": "true"}


def container(paths, **more):
    mounts = [
        {"name": "d", "mountPath": each.removesuffix(":ro"), "readOnly": each.endswith(":ro")} for each in paths.split()
    ]
    return {"name": "c", "volumeMounts": mounts, **more}


def pod(paths="/data", kind="StatefulSet", owner="redis", number=0, *, init="", sidecar="", medium="", **more):
    """With one emptyDir, `d`. Its UID is its name."""
    name, labels = f"{owner}-{number}", more.get("labels", {})
    reference = {"controller": True, "apiVersion": more.get("api", "apps/v1"), "kind": kind, "name": owner}
    if kind == "Deployment":
        reference.update(kind="ReplicaSet", name=f"{owner}-5d9c")
        labels = {"pod-template-hash": "5d9c"}
    metadata = {"namespace": "s", "name": name, "uid": name, "labels": labels, **more.get("metadata", {})}
    metadata.update(ownerReferences=[reference] if kind else [], annotations=more.get("annotations"))
    spec = {
        "containers": [container(paths)],
        "initContainers": [container(init), container(sidecar, restartPolicy="Always")],
        "volumes": [{"name": "d", "emptyDir": {"medium": medium}}, *more.get("volumes", ())],
    }
    return pods.read({"metadata": metadata, "spec": spec, "status": {"phase": more.get("phase", "Running")}})


DATA = {
    "redis with a hostPath for the time zone": pod(volumes=[TIME_ZONE]),
    "not safe to evict": pod("/work", "Deployment", annotations=DO_NOT_EVICT),
    "not to be disrupted": pod("/work", "Deployment", annotations=DO_NOT_DISRUPT),
    "an operator's pod": pod("/store", "Store", api="example.test/v1"),
    "a StatefulSet's unusual folder": pod("/var/store"),
    "a notebook's home": pod("/home/jovyan"),
    "Prometheus beside another volume": pod("/prometheus", volumes=[CLAIM]),
    "Alertmanager": pod("/alertmanager"),
    "Grafana after a chown": pod("/var/lib/grafana", "Deployment", init="/var/lib/grafana"),
    "Bitnami's MongoDB": pod("/bitnami/mongodb", "Deployment"),
    "a chown of an unusual folder": pod("/var/jenkins_home/", init="/var/jenkins_home"),
    "a data folder that an init container prepares elsewhere": pod("/var/lib/mysql", init="/mnt"),
    "a database beside a volume for backups": pod("/var/lib/postgresql/data", "Deployment", volumes=[CLAIM]),
    "a sidecar's database": pod("", "Deployment", sidecar="/app/db"),
    "one volume for both /tmp and /data": pod("/tmp /data", "Deployment"),
    "a name that only contains a scratch word": pod("/kafka-logs"),
}
SCRATCH = {
    "Argo CD's controller": pod("/home/argocd", owner="argocd-application-controller"),
    "Argo CD's cache": pod(owner="argocd-redis-ha-server", init="/data"),
    "Argo CD's cache in a release of another name": replace(pod(), env_secrets=["argocd-redis"]),
    "Flux's cache": pod("/data", "Deployment", owner="source-controller-5d4f"),
    "Argo CD's HAProxy": pod("/usr/local/etc/haproxy", "Deployment", init="/data"),
    "Argo CD's Dex": pod("/shared", "Deployment", init="/shared"),
    "Istio's sidecar": pod("", sidecar="/var/lib/istio/data"),
    "Rook's operator": pod("/var/lib/rook", "Deployment"),
    "Ceph's manager": pod("/var/lib/ceph/mgr/ceph-a", "Deployment", init="/var/lib/ceph/mgr/ceph-a"),
    "Grafana's index": pod("/var/lib/grafana-search", "Deployment"),
    "CloudNativePG": pod("/run /controller", "Cluster", init="/run /controller", volumes=[CLAIM]),
    "Bitnami's Keycloak": pod("/tmp /bitnami/keycloak /opt/bitnami/keycloak/data", init="/emptydir"),
    "in memory": pod(medium="Memory"),
    "read-only": pod("/data:ro", init="/data"),
    "not mounted": pod(""),
    "filled by an init container": pod("/plugins", init="/target"),
    "beside a persistent volume": pod("/work", volumes=[CLAIM]),
    "a cache under a data folder": pod("/data/cache"),
    "a protected pod's /tmp": pod("/tmp", annotations=DO_NOT_EVICT),
    "a Deployment's pages": pod("/www", "Deployment"),
    "a Job's work": pod(kind="Job", annotations=DO_NOT_EVICT),
    "Longhorn's own": pod(kind="InstanceManager", api="longhorn.io/v1beta2"),
}
UNMENTIONED = {
    "finished": pod(phase="Succeeded"),
    "terminating": pod(metadata={"deletionTimestamp": "2026-01-01T00:00:00Z"}),
    "a VM": pod(kind="VirtualMachineInstance"),
    "a chart's Job": pod(kind="Job", labels={"helmcharts.helm.cattle.io/chart": "traefik"}),
}


def each_of(cases):
    return pytest.mark.parametrize("subject", cases.values(), ids=cases)


@each_of(DATA)
def test_data_blocks_once_a_file_is_written(subject):
    empty, written = {"redis-0/d": ""}, {"redis-0/d": "dump.rdb"}
    assert check([subject], empty, []) == []
    assert scratch([subject], empty)
    assert [(each.blocks, each.waivable) for each in check([subject], written, [])] == [(True, True)]
    assert scratch([subject], written) is None


@each_of(SCRATCH)
def test_scratch_passes_whatever_it_holds(subject):
    contents = {f"{subject.uid}/d": "file"}
    assert (at_risk(subject), check([subject], contents, [])) == ([], [])
    assert scratch([subject], contents).severity == "warning"


@each_of(UNMENTIONED)
def test_pods_with_nothing_to_lose_are_not_mentioned(subject):
    assert (check([subject], {}, []), scratch([subject], {})) == ([], None)


def test_a_workload_gets_one_blocker_that_names_pod_path_and_file():
    replicas = [pod("/tmp /data", number=number) for number in range(4)]
    (found,) = check(replicas, {"redis-0/d": "dump.rdb", "redis-1/d": "", "redis-2/d": "a.aof"}, [])
    assert found.problem == (
        "StatefulSet s/redis keeps data in an emptyDir, which a drain deletes: "
        "/data in redis-0 holds dump.rdb, /data in redis-2 holds a.aof."
    )


def test_a_volume_that_was_not_seen_is_not_taken_for_empty():
    (found,) = check([pod()], {}, [])
    assert found.blocks
    assert "/data in redis-0 could not be looked at" in found.problem


@pytest.mark.parametrize(
    ("kind", "waiver"),
    [
        ("StatefulSet", "statefulset-emptydir:s/redis"),
        ("Deployment", "emptydir-data:s/redis"),
        ("Store", "emptydir-data:s/redis"),
        ("", "emptydir-data:s/redis-0"),
    ],
)
def test_a_waiver_names_one_workload_and_spares_the_look(kind, waiver):
    waived, other = pod(kind=kind), pod(owner="other")
    severities = {each.key: each.severity for each in check([waived, other], {}, [waiver])}
    assert severities == {waiver: "waived", "statefulset-emptydir:s/other": "blocker"}
    assert unwaived([waived, other, pod("/tmp")], [waiver]) == [other]


def test_all_scratch_makes_one_line():
    many = [pod("/tmp", "Deployment", f"app{app}", number) for app in range(7) for number in range(2)]
    assert scratch(many, {}).problem == (
        "The drain deletes the scratch emptyDirs of 14 pods: s/app0, s/app1, s/app2, s/app3, s/app4 and 2 more."
    )


@pytest.fixture
def volume(tmp_path):
    folder = tmp_path / "pods/uid/volumes/kubernetes.io~empty-dir/d"
    folder.mkdir(parents=True)
    return folder


def on_host(kubelet):
    settings = {"kubelet-root-dir": str(kubelet)}
    installed = Installation("agent", Path("/usr/local/bin/rke2"), Path("rke2-agent.service"), settings)
    return operations.empty_dirs(operations.ThisHost(installed, None, {}))["contents"]


def test_only_a_regular_file_with_content_counts(tmp_path, volume, monkeypatch):
    (tmp_path / "outside").write_text("data")
    (volume / "a/b").mkdir(parents=True)
    (volume / "lock").touch()
    (volume / "file-link").symlink_to(tmp_path / "outside")
    (volume / "folder-link").symlink_to(tmp_path)
    os.mkfifo(volume / "pipe")
    monkeypatch.chdir(volume)
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind("socket")
    assert on_host(tmp_path) == {"uid/d": ""}
    (volume / "a/b/dump.rdb").write_text("data")
    assert on_host(tmp_path) == {"uid/d": "a/b/dump.rdb"}


def test_a_tree_too_large_to_search_is_not_taken_for_empty(tmp_path, volume):
    for number in range(looking.MOST_ENTRIES + 1):
        (volume / str(number)).touch()
    assert on_host(tmp_path) == {"uid/d": "more than 1000 files and folders"}


def test_a_file_name_is_made_printable(tmp_path, volume):
    (volume / "a\x1bb").write_text("data")
    assert on_host(tmp_path) == {"uid/d": "a b"}


def test_mounts_are_not_entered(tmp_path, volume, monkeypatch):
    for folder in (volume / "bucket", volume.with_name("memory")):
        folder.mkdir()
        (folder / "file").write_text("data")
    monkeypatch.setattr(looking.mounts, "points", lambda: [str(volume / "bucket"), str(volume.with_name("memory"))])
    assert on_host(tmp_path) == {"uid/d": ""}


def test_what_cannot_be_read_is_left_out(tmp_path, volume):
    volume.with_name("not-a-folder").touch()
    (tmp_path / "pods/without-volumes").mkdir()
    assert on_host(tmp_path) == {"uid/d": ""}
    assert on_host(tmp_path / "absent") == {}


def stamp(second):
    return f"2026-01-01T00:00:{second:02}Z"


def summary(now, **samples):
    """Each sample is the second at which it was taken, its inodes and its bytes."""
    listed = [
        {
            "podRef": {"uid": uid.replace("_", "-")},
            "volume": [{"name": "d", "time": stamp(second), "inodesUsed": inodes, "usedBytes": size}],
        }
        for uid, (second, inodes, size) in samples.items()
    ]
    return 200, {"node": {"rlimit": {"time": stamp(now)}}, "pods": listed}


def measurer(*answers):
    left = list(answers)

    def send(_method, path, _content, _headers):
        assert path == "/api/v1/nodes/agent-1/proxy/stats/summary"
        status, body = left.pop(0)
        return status, json.dumps(body).encode()

    return measuring.Measurer(Api(SimpleNamespace(headers=dict), [SimpleNamespace(name="fake", send=send)]), "agent-1")


def test_the_kubelet_is_not_asked_when_nothing_is_at_risk():
    assert measurer().look([pod("/tmp")]) == {}


def test_an_old_sample_with_content_is_believed_and_settles_its_workload():
    found = measurer(summary(30, redis_0=(1, 2, 8192), redis_1=(1, 1, 4096))).look([pod(), pod(number=1)])
    assert found == {"redis-0/d": "1 file or folder"}


@pytest.mark.parametrize(("inodes", "size", "is_empty"), [(1, 4096, True), (3, 0, True), (2, 4096, False)])
def test_empty_is_believed_only_of_a_sample_taken_after_the_first_look(inodes, size, is_empty):
    stale = [summary(30), summary(31, redis_0=(29, 1, 4096)), (503, {}), summary(33, redis_0=(30, 1, 4096))]
    subject = measurer(*stale, summary(50, redis_0=(31, inodes, size)))
    for _ in stale:
        with pytest.raises(NotYet, match="agent-1 has yet to measure the emptyDir d of s/redis-0"):
            subject.look([pod()])
    assert (subject.look([pod()])["redis-0/d"] == "") == is_empty


@pytest.mark.parametrize("status", [403, 404, 500, 503])
def test_a_kubelet_that_does_not_answer_leaves_the_volume_unseen(status):
    assert measurer((status, {})).look([pod()]) == {}


def test_a_kubelet_that_never_measures_is_not_waited_for_without_end(monkeypatch):
    clock, moments = SimpleNamespace(monotonic=lambda: 0), range(0, measuring.PATIENCE_SECONDS, 10)
    monkeypatch.setattr(measuring, "time", clock)
    subject = measurer(*[summary(1)] * (len(moments) + 1))
    for moment in moments:
        clock.monotonic = lambda moment=moment: moment
        with pytest.raises(NotYet):
            subject.look([pod()])
    clock.monotonic = lambda: measuring.PATIENCE_SECONDS
    assert subject.look([pod()]) == {}
