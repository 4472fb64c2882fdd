import json

import pytest

from helpers import lab
from labkit import charts, kube
from labkit.places import WORKLOAD_IMAGE
from labkit.support import until

FINALIZER = "example.com/hold"
CRD = (charts.SOURCES / "rke2-snapshot-controller-crd/crd.yaml").read_text().replace("lab.invalid", "test.invalid")


@pytest.fixture
def replace(cluster_module, namespace):
    yield lambda **options: cluster_module(
        "addon_job_replace", **{"namespace": namespace.name, "timeout": 90, **options}
    )
    for job in kube.get(f"/apis/batch/v1/namespaces/{namespace.name}/jobs")["items"]:
        finalize(namespace, job["metadata"]["name"])


def finalize(namespace, job, *finalizers):
    patch = json.dumps({"metadata": {"finalizers": finalizers}})
    kube.kubectl("patch", f"job/{job}", f"-n={namespace.name}", "--type=merge", f"--patch={patch}")


def job_of(namespace, name):
    return kube.get(f"/apis/batch/v1/namespaces/{namespace.name}/jobs/{name}")


def pod_spec(script, **more):
    return {
        "restartPolicy": "Never",
        "containers": [{"name": "main", "image": WORKLOAD_IMAGE, "command": ["sh", "-c", script]}],
        **more,
    }


def definition(script):
    return {
        "kind": "Job",
        "metadata": {"name": "deploy"},
        "spec": {"backoffLimit": 0, "template": {"spec": pod_spec(script)}},
    }


def hook(script, **pod):
    metadata = {"name": "hook", "annotations": {"helm.sh/hook": "pre-upgrade"}}
    return json.dumps({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": pod_spec(script, **pod)})


def chart(namespace, version, policy="retry", kube_version=">= v1.0.0-0", **templates):
    files = {f"{name}.yaml": text for name, text in templates.items()}
    content = charts.pack("addon", version, files, kubeVersion=kube_version)
    metadata = {"name": "addon", "namespace": namespace.name}
    spec = {"chartContent": content, "failurePolicy": policy}
    kube.apply({"apiVersion": "helm.cattle.io/v1", "kind": "HelmChart", "metadata": metadata, "spec": spec})


def release_states(namespace):
    secrets = kube.get(f"/api/v1/namespaces/{namespace.name}/secrets?labelSelector=owner%3Dhelm")["items"]
    return [each["metadata"]["labels"]["status"] for each in secrets]


def test_an_own_job_is_replaced_only_once_the_old_uid_is_gone(replace, namespace):
    assert replace(definition=definition("echo old"))["changed"]
    old = job_of(namespace, "deploy")["metadata"]["uid"]
    assert not replace(definition=json.dumps(definition("echo old")))["changed"]
    assert replace(definition=definition("echo new"), check=True)["changed"]
    assert "unknown field" in replace(definition={**definition("true"), "specc": {}})["msg"]
    assert "deletionTimestamp" not in job_of(namespace, "deploy")["metadata"]

    finalize(namespace, "deploy", FINALIZER, "example.com/other")
    message = replace(definition=definition("echo new"), timeout=2, remove_finalizers="example.com/other")["msg"]
    assert f"the finalizer {FINALIZER} holds it" in message
    assert job_of(namespace, "deploy")["metadata"]["uid"] == old

    assert replace(definition=definition("echo new"), remove_finalizers=FINALIZER)["removed_finalizers"] == [FINALIZER]
    new = job_of(namespace, "deploy")
    assert (new["metadata"]["uid"] != old, new["status"]["succeeded"]) == (True, 1)


@pytest.mark.slow
def test_an_own_job_that_fails_shows_its_log_and_is_tried_afresh_next_time(replace, namespace):
    failing = definition("echo no such manifest; false")
    assert "no such manifest" in replace(definition=failing)["msg"]
    first = job_of(namespace, "deploy")["metadata"]["uid"]
    assert replace(definition=failing)["failed"]
    assert job_of(namespace, "deploy")["metadata"]["uid"] != first


@pytest.mark.slow
def test_an_own_job_that_vanishes_is_not_run_over_and_over(replace):
    fleeting = definition("false")
    fleeting["spec"]["ttlSecondsAfterFinished"] = 0
    result = replace(definition=fleeting, timeout=60)
    assert ([each["id"] for each in result["findings"]], "timed out" in result["msg"]) == (["job-failed"], False)


@pytest.mark.slow
def test_a_proven_chart_is_left_alone_and_bad_options_are_refused(replace):
    result = replace(chart="rke2-coredns", namespace="kube-system")
    assert (result["changed"], result["version"]) == (False, "1.32.300")
    assert "manages no HelmChart" in replace(chart="absent")["msg"]
    assert "either chart or definition" in replace()["msg"]
    assert "is not a Job" in replace(definition="kind: Pod")["msg"]


@pytest.mark.slow
def test_a_complete_job_over_an_old_or_failed_release_is_not_done(replace, namespace):
    chart(namespace, "1.0.0")
    assert replace(chart="addon")["version"] == "1.0.0"
    finalize(namespace, "helm-install-addon", FINALIZER)
    chart(namespace, "2.0.0", hook=hook("false"))
    assert FINALIZER in replace(chart="addon", timeout=5)["msg"]
    assert job_of(namespace, "helm-install-addon")["status"]["succeeded"] == 1

    message = replace(chart="addon", remove_finalizers=[FINALIZER], timeout=180)["msg"]
    assert "its release is failed" in message
    assert "helm-install-addon is Complete" in message
    assert "timed out" not in message

    chart(namespace, "2.0.1")
    assert replace(chart="addon")["version"] == "2.0.1"


@pytest.mark.slow
def test_a_deployed_release_whose_workload_does_not_roll_out_is_not_done(replace, namespace):
    template = (charts.SOURCES / "rke2-coredns/deployment.yaml").read_text()
    chart(namespace, "1.0.0", web=template)
    until("the release", lambda: release_states(namespace) == ["deployed"])
    until("the Job", lambda: "completionTime" in job_of(namespace, "helm-install-addon")["status"])
    assert "rke2-coredns of addon has not rolled out" in replace(chart="addon", timeout=2)["msg"]
    assert replace(chart="addon", waivers="addon-not-rolled-out:addon")["version"] == "1.0.0"


@pytest.mark.slow
def test_no_job_is_started_that_would_delete_crds(replace, namespace):
    chart(namespace, "1.0.0", "reinstall", crd=CRD)
    replace(chart="addon")
    secret = "secret/sh.helm.release.v1.addon.v1"
    lab.fail_release(namespace.name, secret)
    uid = job_of(namespace, "helm-install-addon")["metadata"]["uid"]
    assert "deletes the CRDs snapshots.test.invalid" in replace(chart="addon")["msg"]
    assert job_of(namespace, "helm-install-addon")["metadata"]["uid"] == uid
    assert replace(chart="addon", waivers="addon-reinstalls-crds:addon")["changed"]


@pytest.mark.slow
def test_a_drain_lets_a_charts_job_finish(replace, namespace, drain):
    chart(namespace, "1.0.0")
    replace(chart="addon")
    kube.kubectl("cordon", "agent-2", "server-1")
    chart(namespace, "2.0.0", hook=hook("sleep 45", nodeName="agent-2"))
    until("the pending release", lambda: "pending-upgrade" in release_states(namespace))
    kube.kubectl("uncordon", "agent-2", "server-1")
    assert "is applying the chart addon" in drain(timeout=3)["msg"]
    assert not any("deletionTimestamp" in pod["metadata"] for pod in namespace.pods().values())

    assert not drain().get("failed")
    assert sorted(release_states(namespace)) == ["deployed", "superseded"]


@pytest.mark.slow
def test_a_drain_does_not_hang_on_a_charts_job_that_fails_and_retries(replace, namespace, drain):
    chart(namespace, "1.0.0")
    replace(chart="addon")
    kube.kubectl("cordon", "agent-2", "server-1")
    chart(namespace, "2.0.0", kube_version=">= v9.0.0")

    def has_failed():
        statuses = [each for pod in namespace.pods().values() for each in pod["status"].get("containerStatuses", ())]
        return any(each["restartCount"] for each in statuses)

    until("the Job's first failure", has_failed)
    kube.kubectl("uncordon", "agent-2", "server-1")
    assert any("helm-install-addon" in name for name in drain()["evicted"])
    assert release_states(namespace) == ["deployed"]
