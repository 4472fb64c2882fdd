"""node_drain and wait_workloads_ready, used alone on applications that have no budget or a tight one."""

import json
from functools import partial

import pytest

from helpers import applications, lab
from helpers.applications import PINNED, deploy, fewest_ready, live, meanwhile, nodes_of
from helpers.playbook import Playbook
from labkit import fragile, kube, traps
from labkit.commands import Command
from labkit.places import INVENTORY
from labkit.support import LabError, until


@pytest.fixture(scope="module")
def _operator():
    fragile.start_operator()


@pytest.fixture
def store(_operator, namespace):
    def make(name, replicas, **pod):
        spec = {**fragile.server("agent-1", 2), "terminationGracePeriodSeconds": 1, **pod}
        kube.apply(fragile.store(namespace.name, name, replicas, spec))
        namespace.wait_for(name, replicas)

    yield make
    kube.kubectl("delete", "stores", "--all", f"--namespace={namespace.name}")


@pytest.fixture
def await_workloads(cluster_module):
    return lambda **options: cluster_module("wait_workloads_ready", **{"name": "agent-1", "timeout": "1m", **options})


def ids(result):
    return [each["id"] for each in result.get("findings", ())]


def scale(namespace, what, replicas):
    kube.kubectl("scale", what, f"--replicas={replicas}", f"--namespace={namespace.name}")


def is_over_quota(namespace):
    try:
        kube.kubectl("run", "trial", "--image=none", "--dry-run=server", f"--namespace={namespace.name}")
    except LabError as error:
        return "exceeded quota" in str(error)
    return False


def generations(namespace):
    items = kube.get(f"/apis/apps/v1/namespaces/{namespace.name}/deployments")["items"]
    return [item["metadata"]["generation"] for item in items]


def test_no_workload_loses_its_last_ready_pod_and_no_spec_changes(drain, uncordon, await_workloads, namespace, store):
    for name, replicas in (("one", 1), ("pair", 2), ("tight", 1)):
        deploy(namespace, name, replicas, ready=0)
    store("store", 2)
    wanted = {"one": 1, "pair": 2, "tight": 1, "store": 2}
    until("the applications", lambda: applications.ready(namespace) == wanted)
    namespace.budget("tight", "tight", least=1)
    with fewest_ready(namespace) as fewest:
        assert len(namespace.among(drain()["evicted"])) == 6
        uncordon()
        result = await_workloads()
    assert fewest == dict.fromkeys(wanted, 1)
    assert (applications.ready(namespace), generations(namespace)) == (wanted, [1, 1, 1])
    assert {x["name"]: x["ready"] for x in result["workloads"] if x["namespace"] == namespace.name} == wanted
    assert (result["interruptions"], lab.traces()) == ([], [])


def test_a_job_that_cannot_retry_finishes_before_any_pod_leaves(drain, namespace):
    deploy(namespace, "web")
    applications.run_job(namespace, "migrate")
    before = sorted(namespace.pods())
    result = drain(timeout=2)
    assert f"Job {namespace.name}/migrate is running on agent-1, and an eviction would fail it" in result["msg"]
    assert (sorted(namespace.pods()), lab.traces(), result["changed"]) == (before, [], False)

    def finish_the_job():
        assert sorted(namespace.pods()) == before
        applications.finish_job(namespace, "migrate")

    with meanwhile(lab.cordoned, finish_the_job):
        assert drain()["evicted_jobs"] == []
    until("the Job's success", lambda: applications.job_status(namespace, "migrate").get("succeeded"))


@pytest.mark.slow
def test_a_job_that_can_retry_is_evicted_and_named_unless_it_is_marked(drain, namespace):
    mark = {"karpenter.sh/do-not-disrupt": "true"}
    applications.run_job(namespace, "marked", mark, backoffLimit=6)
    applications.run_job(namespace, "batch", backoffLimit=6)
    assert [each["object"] for each in drain(timeout=2)["findings"]] == [f"{namespace.name}/marked"]
    result = drain(timeout=20, waivers=[f"job-running:{namespace.name}/marked"])
    assert result["evicted_jobs"] == [f"{namespace.name}/batch", f"{namespace.name}/marked"]


@pytest.mark.slow
def test_a_replacement_that_never_serves_is_undone_and_quoted(drain, namespace):
    deploy(namespace, "web", **applications.only_ready_on("agent-1"))
    before = live(namespace, "web")
    with fewest_ready(namespace) as fewest:
        result = drain(timeout=25)
        until("the spare pod to go", lambda: live(namespace, "web") == before)
    assert (ids(result), fewest, traps.released_pods()) == (["workload-not-ready"], {"web": 1}, [])
    assert "is the last ready pod of Deployment" in result["msg"]
    assert [each["kind"] for each in namespace.pods()[before[0]]["metadata"]["ownerReferences"]] == ["ReplicaSet"]


@pytest.mark.slow
@pytest.mark.parametrize("then", ["rerun", "uncordon", "delete"])
def test_a_drain_that_is_killed_while_a_replacement_starts_leaves_no_spare_pod(drain, uncordon, namespace, then):
    deploy(namespace, "web", containers=fragile.server("agent-1", 8)["containers"])
    before, options = live(namespace, "web"), {"name": "agent-1", "kubeconfig": str(kube.KUBECONFIG)}
    words = ["ansible", f"--inventory={INVENTORY}", "server-1", "--module-name=evenkeel.cluster.node_drain"]
    killed = Command([*words, f"--args={json.dumps(options)}"], None, {})
    until("the replacement", lambda: len(live(namespace, "web")) == 2)
    killed.kill()
    if then == "rerun":
        with fewest_ready(namespace) as fewest:
            assert namespace.among(drain()["evicted"]) == [f"{namespace.name}/{before[0]}"]
        assert (fewest, len(live(namespace, "web"))) == ({"web": 1}, 1)
    elif then == "uncordon":
        uncordon()
        until("the spare pod to go", lambda: len(live(namespace, "web")) == 1)
    else:
        kube.kubectl("delete", "deployment/web", f"--namespace={namespace.name}")
        until("both pods to go", lambda: not live(namespace, "web"))
    assert not [pod for pod in traps.released_pods() if pod["metadata"]["namespace"] == namespace.name]


@pytest.mark.slow
def test_a_workload_at_two_of_three_whose_new_pods_cannot_start_keeps_both(drain, namespace):
    kube.kubectl("create", "configmap", "settings", f"--namespace={namespace.name}")
    (container,) = fragile.server("agent-1", 0)["containers"]
    apart = {"topologyKey": "kubernetes.io/hostname", "labelSelector": {"matchLabels": {"app": "api"}}}
    agents = {"matchExpressions": [{"key": "node-role.kubernetes.io/control-plane", "operator": "DoesNotExist"}]}
    required = "requiredDuringSchedulingIgnoredDuringExecution"
    affinity = {"podAntiAffinity": {required: [apart]}, "nodeAffinity": {required: {"nodeSelectorTerms": [agents]}}}
    containers = [{**container, "envFrom": [{"configMapRef": {"name": "settings"}}]}]
    deploy(namespace, "api", 3, ready=2, containers=containers, affinity=affinity)
    kube.kubectl("delete", "configmap/settings", f"--namespace={namespace.name}")
    result = drain()
    assert (ids(result), applications.ready(namespace), lab.traces()) == (["workload-cannot-start"], {"api": 2}, [])
    assert 'configmap "settings" not found' in result["msg"]


@pytest.mark.slow
def test_a_lone_pod_on_a_local_volume_needs_consent_goes_last_and_is_reported(
    drain, uncordon, await_workloads, namespace
):
    with applications.local_volume(namespace, "data") as volume:
        namespace.workload("StatefulSet", "db", "agent-1", mounts=["data"], **volume)
        deploy(namespace, "web")
        refused = drain()
        assert (ids(refused), lab.traces()) == (["workload-interrupted"], [])
        assert f"its volume {namespace.name}/data can only be used on agent-1" in refused["msg"]

        def see_that_web_has_left():
            running = [pod for pod in namespace.pods("web").values() if pod["status"]["phase"] == "Running"]
            assert [pod["spec"]["nodeName"] == "agent-1" for pod in running] == [False]

        with meanwhile(lambda: not applications.ready(namespace)["db"], see_that_web_has_left):
            assert not drain(allow_downtime=True).get("failed")
        early = await_workloads(timeout=3)
        assert "0 of 1 ready" in early["msg"]
        assert "were unschedulable" in early["msg"]
        uncordon()
        (interruption,) = await_workloads()["interruptions"]
    assert (interruption["name"], interruption["node"], interruption["seconds"] >= 3) == ("db", "agent-1", True)


@pytest.mark.slow
def test_the_wait_follows_a_scale_down_and_a_deletion_and_quotes_what_kubernetes_says(
    drain, uncordon, await_workloads, namespace, store
):
    deploy(namespace, "web", 2, nodeSelector=PINNED)
    store("store", 1, nodeSelector=PINNED)
    drain(allow_downtime=True)
    kube.kubectl("create", "quota", "one", "--hard=pods=1", f"--namespace={namespace.name}")
    until("the quota", lambda: is_over_quota(namespace))
    kube.kubectl("delete", "pods", "--all", f"--namespace={namespace.name}")
    uncordon()
    result = await_workloads(timeout=8)
    assert "ReplicaFailure: pods" in result["msg"]
    assert "exceeded quota" in result["msg"]

    kube.kubectl("delete", "store/store", f"--namespace={namespace.name}")
    scale(namespace, "deployment/web", 1)
    assert not await_workloads().get("failed")
    assert applications.ready(namespace) == {"web": 1}


@pytest.mark.slow
def test_drains_of_two_nodes_at_once_leave_one_pod_ready(tmp_path, namespace, store):
    port = {"containers": [{**fragile.server("", 6)["containers"][0], "ports": [{"containerPort": 1, "hostPort": 81}]}]}
    kube.kubectl("cordon", "server-1")
    store("store", 2, **port)
    kube.kubectl("uncordon", "server-1")
    assert nodes_of(namespace, "store") == ["agent-1", "agent-2"]
    options = {"name": "{{ inventory_hostname }}", "kubeconfig": str(kube.KUBECONFIG)}
    play = {"hosts": "agent-*", "gather_facts": False, "tasks": [{"evenkeel.cluster.node_drain": options}]}
    (tmp_path / "both.yml").write_text(json.dumps([play]))
    with fewest_ready(namespace) as fewest:
        Playbook(tmp_path, name="both.yml", version=None, artifacts=None).succeeds()
    assert fewest == {"store": 1}


@pytest.mark.slow
def test_a_crashing_pod_under_a_budget_is_refused_before_any_pod_leaves(drain, namespace, tmp_path):
    deploy(namespace, "web")
    deploy(namespace, "crash", ready=0, nodeSelector=PINNED, **applications.only_ready_on("nowhere"))
    namespace.budget("crash", "crash", least=1)
    until("a crash", lambda: "CrashLoopBackOff" in json.dumps(namespace.pods("crash")))
    before = sorted(namespace.pods())
    assert Playbook(tmp_path, name="preflight").fails().blockers() == {f"pdb-blocks-drain:{namespace.name}/crash"}
    assert (ids(drain()), lab.traces()) == (["pdb-blocks-drain"], [])
    # The dry run finds it too. In this time a replacement of web's pod would have become ready.
    assert ids(drain(timeout=20, waivers=[f"pdb-blocks-drain:{namespace.name}/crash"])) == ["pdb-blocks-drain"]
    assert sorted(namespace.pods()) == before


@pytest.mark.slow
@pytest.mark.parametrize("strategy", ["RollingUpdate", "Recreate"])
def test_a_webhook_that_covers_its_own_pods_is_replaced_first_or_refused(drain, namespace, strategy):
    files, pod = fragile.webhook_server(namespace.name, "agent-1")
    deployment = fragile.deployment(namespace.name, "policy", 1, pod)
    deployment["spec"]["strategy"] = {"type": strategy}
    kube.apply(files, deployment, fragile.service(namespace.name, "policy"))
    namespace.wait_for("policy", 1)
    deploy(namespace, "web")
    kube.apply(fragile.webhook(namespace.name, covers_itself=True))
    try:
        with fewest_ready(namespace) as fewest:
            result = drain()
    finally:
        kube.kubectl("delete", "validatingwebhookconfiguration", f"policy-{namespace.name}")
    assert fewest == {"policy": 1, "web": 1}
    assert ids(result) == (["webhook-taken-away"] if strategy == "Recreate" else [])


@pytest.mark.slow
def test_a_pod_with_no_owner_that_appears_in_mid_drain_is_waited_for(drain, namespace):
    deploy(namespace, "web", containers=fragile.server("agent-1", 6)["containers"])
    pod = {**fragile.job("agent-1", 12)["template"]["spec"], "nodeName": "agent-1"}
    pod["containers"][0]["command"][-1] += "; touch /out/$HOSTNAME"
    pod["containers"][0]["volumeMounts"] = [{"name": "out", "mountPath": "/out"}]
    pod["volumes"] = [{"name": "out", "hostPath": {"path": f"/tmp/{namespace.name}", "type": "DirectoryOrCreate"}}]
    helper = {
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": {"name": "errand", "namespace": namespace.name},
        "spec": pod,
    }
    with meanwhile(lab.cordoned, lambda: kube.apply(helper)):
        assert not drain().get("failed")
    assert lab.ssh("agent-1", f"ls /tmp/{namespace.name}") == "errand"


@pytest.mark.slow
def test_budgets_that_overlap_for_a_moment_are_tried_again(drain, namespace):
    deploy(namespace, "web")
    namespace.budget("old", "web", least=0)
    namespace.budget("new", "web", least=0)
    # With its replacement ready, the drain is asking for the eviction.
    remove = partial(kube.kubectl, "delete", "pdb/old", f"--namespace={namespace.name}")
    with meanwhile(lambda: applications.ready(namespace)["web"] == 2, remove):
        assert len(namespace.among(drain()["evicted"])) == 1


@pytest.mark.slow
def test_an_emptydir_blocks_once_it_holds_data(drain, namespace, tmp_path):
    volumes = [{"name": "data", "emptyDir": {}}, {"name": "tz", "hostPath": {"path": "/etc/localtime"}}]
    namespace.workload("StatefulSet", "redis", "agent-1", mounts=["data"], volumes=volumes)
    namespace.workload("Deployment", "cache", "agent-1", mounts=["data"], volumes=volumes[:1])
    assert "emptydir-deleted:cluster" in Playbook(tmp_path, name="preflight").succeeds().warnings()
    for pod in namespace.pods().values():
        applications.write_into_empty_dir(pod, "data", "dump.rdb")
    blockers = [f"emptydir-data:{namespace.name}/cache", f"statefulset-emptydir:{namespace.name}/redis"]
    assert Playbook(tmp_path, name="preflight").fails("holds dump.rdb").blockers() == set(blockers)
    refused = drain()
    assert (ids(refused), lab.traces()) == (["emptydir-data", "statefulset-emptydir"], [])
    assert "holds 1 file or folder" in refused["msg"]
    assert len(namespace.among(drain(waivers=blockers)["evicted"])) == 2
