import os
import signal
from functools import partial

import pytest

from helpers import lab
from helpers.applications import PINNED, meanwhile
from labkit import kube, processes
from labkit.support import until

SCRATCH = [{"name": "scratch", "emptyDir": {}}]


@pytest.fixture
def drain(drain, namespace):
    """The lists of pods leave out those of the add-ons and of Longhorn."""

    def call(**options):
        result = drain(**options)
        return {
            **result,
            **{key: namespace.among(result[key]) for key in ("evicted", "deleted", "left") if key in result},
        }

    return call


def uids(namespace):
    return {name: pod["metadata"]["uid"] for name, pod in namespace.pods().items()}


def on_agent(namespace):
    return sorted(name for name, pod in namespace.pods().items() if pod["spec"].get("nodeName") == "agent-1")


def test_pods_are_evicted_and_daemons_stay(drain, namespace):
    namespace.workload("Deployment", "web", "agent-1", volumes=SCRATCH)
    namespace.workload("DaemonSet", "daemon", "agent-1", nodeSelector=PINNED)
    before = uids(namespace)
    daemon, web = (f"{namespace.name}/{name}" for name in sorted(before))

    predicted = drain(check=True)
    assert (predicted["changed"], predicted["evicted"], uids(namespace), lab.traces()) == (True, [web], before, [])

    result = drain()
    assert (result["evicted"], result["deleted"], result["left"]) == ([web], [], [daemon])
    assert (on_agent(namespace), lab.cordoned()) == (sorted(before)[:1], ["agent-1"])
    assert not drain()["changed"]


def probe_jobs():
    return kube.get("/apis/batch/v1/jobs?labelSelector=evenkeel.cluster/probe")["items"]


def test_no_pod_is_evicted_while_no_controller_manager_would_take_it_out_of_its_service(drain, namespace):
    namespace.workload("StatefulSet", "db", "agent-1")
    before = uids(namespace)
    (manager,) = [each.pid for each in processes.scan() if each.name == "kube-controller-manager"]
    os.kill(manager, signal.SIGSTOP)
    try:
        refused = drain(timeout=1)
        assert [each["id"] for each in refused.get("findings", ())] == ["controller-manager-idle"]
        assert (uids(namespace), probe_jobs()) == (before, [])
    finally:
        os.kill(manager, signal.SIGCONT)
    assert (drain()["evicted"], probe_jobs()) == ([f"{namespace.name}/db-0"], [])


def test_a_successor_of_the_same_name_is_left_alone(drain, namespace):
    namespace.workload("StatefulSet", "db", "agent-1")
    before = uids(namespace)["db-0"]
    assert drain()["evicted"] == [f"{namespace.name}/db-0"]
    assert until("the successor", lambda: uids(namespace).get("db-0")) != before


def test_a_workload_that_tolerates_the_cordon_is_evicted_only_once(drain, namespace):
    namespace.workload("Deployment", "operator", "agent-1", nodeSelector=PINNED, tolerations=[{"operator": "Exists"}])
    before = [f"{namespace.name}/{name}" for name in uids(namespace)]
    assert drain(timeout=20)["evicted"] == before


def test_a_pod_without_a_controller_is_refused_unless_named(drain, namespace):
    namespace.bare_pod("debug", "agent-1")
    name = f"{namespace.name}/debug"
    assert [(each["id"], each["object"]) for each in drain()["findings"]] == [("pod-without-controller", name)]
    assert lab.traces() == []
    assert drain(leave_pods=[name])["left"] == [name]
    assert drain(delete_pods=f"{namespace.name}/deb*")["deleted"] == [name]
    assert namespace.pods() == {}


def test_a_budget_is_named_never_bypassed_and_tried_again(drain, namespace):
    namespace.workload("StatefulSet", "db", "agent-1")
    namespace.workload("StatefulSet", "other", "agent-1")
    namespace.budget("keep", "db", least=1)
    before, waivers = uids(namespace), [f"pdb-never-allows:{namespace.name}/keep"]
    assert (waivers[0] in drain(allow_downtime=True)["msg"], lab.traces()) == (True, [])
    result = drain(timeout=2, allow_downtime=True, waivers=waivers)
    assert f"PodDisruptionBudget {namespace.name}/keep allows 0 disruptions (1 healthy, 1 needed)" in result["msg"]
    assert uids(namespace) == before

    kube.kubectl("uncordon", "agent-1")
    scale = partial(kube.kubectl, "scale", "statefulset/db", "--replicas=2", f"--namespace={namespace.name}")
    with meanwhile(lab.cordoned, scale):
        assert drain(waivers=waivers)["evicted"] == [f"{namespace.name}/{name}" for name in before]


def test_two_budgets_on_one_pod_are_named_before_any_pod_leaves(drain, namespace):
    namespace.workload("StatefulSet", "db", "agent-1")
    namespace.workload("StatefulSet", "other", "agent-1")
    namespace.budget("one", "db", least=0)
    namespace.budget("two", "db", least=0)
    before = uids(namespace)
    assert [each["id"] for each in drain(timeout=2)["findings"]] == ["pdb-overlap"] * 2
    assert uids(namespace) == before


def test_the_deadline_outlasts_a_pods_grace_period(drain, namespace):
    namespace.workload("StatefulSet", "slow", "agent-1", command=["sleep", "3600"], terminationGracePeriodSeconds=4)
    assert len(drain(timeout=1, leave_pods=["kube-system/*", "longhorn-system/*"])["evicted"]) == 1
    assert on_agent(namespace) == []


def test_a_bad_timeout_is_refused_before_the_cordon(drain):
    assert "timeout is not valid" in drain(timeout="soon")["msg"]
    assert lab.traces() == []
