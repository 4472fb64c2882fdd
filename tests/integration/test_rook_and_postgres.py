"""wait_volumes_healthy, against the objects that Rook and CloudNativePG would write."""

import json
from datetime import UTC, datetime, timedelta

import pytest

from labkit import kube, operators
from labkit.support import until

ROOK, CNPG = ("ceph.rook.io/v1", "CephCluster"), ("postgresql.cnpg.io/v1", "Cluster")
HEALTHY = {"phase": "Cluster in healthy state", "readyInstances": 1}


@pytest.fixture
def write(namespace):
    defined = set()

    def write(kind, name, spec, status, **metadata):
        api, resource = kind[0], f"{kind[1].lower()}s.{kind[0].partition('/')[0]}"
        if resource not in defined:
            defined.add(resource)
            operators.define(*kind)
        metadata = {"name": name, "namespace": namespace.name, **metadata}
        item = {"apiVersion": api, "kind": kind[1], "metadata": metadata, "spec": spec}
        until(f"the kind {kind[1]}", lambda: kube.apply(item))
        patch = f"--patch={json.dumps({'status': status})}"
        kube.kubectl("patch", resource, name, f"-n={namespace.name}", "--subresource=status", "--type=merge", patch)

    yield write
    for resource in defined:
        kube.kubectl("delete", "customresourcedefinition", resource)


@pytest.fixture
def wait(cluster_module):
    return lambda **options: cluster_module("wait_volumes_healthy", **{"stall_timeout": 1, "stable_for": 0, **options})


@pytest.mark.slow
def test_ceph_is_healthy_by_a_fresh_status_with_no_degraded_data(namespace, write, wait):
    def report(minutes, **checks):
        checked = (datetime.now(UTC) + timedelta(minutes=minutes)).strftime("%Y-%m-%dT%H:%M:%SZ")
        details = {"PG_DEGRADED": None, **{code: {"message": text} for code, text in checks.items()}}
        write(ROOK, "ceph", {}, {"ceph": {"health": "HEALTH_WARN", "lastChecked": checked, "details": details}})

    namespace.workload("Deployment", "rook-ceph-osd", "agent-1")
    kube.kubectl("label", "deployment/rook-ceph-osd", "app=rook-ceph-osd", f"-n={namespace.name}", "--overwrite")
    report(-5, PG_DEGRADED="Degraded data redundancy: 13/1182 objects degraded (1.100%), 2 pgs degraded")
    message = wait(node="agent-1")["msg"]
    assert "13/1182 objects degraded" in message
    assert "Rook has not read Ceph's health since" in message

    report(1, RECENT_CRASH="1 daemons have recently crashed")
    assert wait(node="agent-1")["ceph"]


@pytest.mark.slow
def test_postgres_is_judged_by_its_pods_and_a_hibernated_cluster_passes(namespace, write, wait):
    write(CNPG, "asleep", {"instances": 3}, HEALTHY, annotations={"cnpg.io/hibernation": "on"})
    write(CNPG, "db", {"instances": 1}, {**HEALTHY, "currentPrimary": "db-1", "targetPrimary": "db-1"})
    assert [(each["id"], each["object"]) for each in wait()["findings"]] == [
        ("postgres-not-recovered", f"{namespace.name}/db")
    ]

    namespace.bare_pod("db-1", "agent-1")
    kube.kubectl("label", "pod/db-1", "cnpg.io/cluster=db", "cnpg.io/podRole=instance", f"-n={namespace.name}")
    assert wait()["postgres"]
