"""Evicted pods go to the nodes that are done, and the taint that sends them there never outlasts a run."""

from helpers import hooks, lab
from helpers.lab import K3S_NEW, K3S_OLD
from helpers.playbook import Playbook
from labkit import kube
from labkit.observer import Observer

SERVERS, AGENTS, OPTIONS = 1, 4, {"version": K3S_OLD}
PENDING, OWN = "evenkeel.cluster/drain-pending", "example.com/own"


def tainted(key=PENDING):
    taints = {name: node["spec"].get("taints") or () for name, node in lab.nodes().items()}
    return sorted(name for name in taints if any(each["key"] == key for each in taints[name]))


def test_a_failure_removes_the_taints_and_leaves_those_of_others(tmp_path):
    kube.kubectl("taint", "node", "agent-2", f"{OWN}:PreferNoSchedule")
    fail = hooks.write(tmp_path, "fail", {"ansible.builtin.fail": {"msg": "not tonight"}})
    run = Playbook(tmp_path, version=K3S_NEW, hook_before_drain=f"{hooks.holding(tmp_path)},{fail}")
    run.says("HELD")
    assert tainted() == ["agent-1", "agent-2", "agent-3", "agent-4"]
    (tmp_path / "go").touch()
    run.fails("not tonight")
    assert (tainted(), tainted(OWN)) == ([], ["agent-2"])
    kube.kubectl("taint", "node", "agent-2", f"{OWN}-")


def test_each_pod_moves_once_and_k3s_is_unpacked_before_its_start(tmp_path):
    namespace = lab.Namespace("steering")
    for number in range(12):
        namespace.workload("Deployment", f"app-{number}", f"agent-{number % 4 + 1}")
    with Observer() as observer:
        Playbook(tmp_path, version=K3S_NEW).succeeds()
    assert observer.verdict.safe, observer.verdict
    own = [count for pod, count in observer.verdict.evictions.items() if pod.startswith(f"{namespace.name}/")]
    assert (own, lab.traces()) == ([1] * 12, [])
    logs = [lab.start_log("server-1", "k3s"), lab.start_log("agent-1", "k3s-agent")]
    assert [("Starting k3s" in log, "Preparing data dir" in log) for log in logs] == [(True, False)] * 2, logs


def test_a_run_with_nothing_else_to_do_removes_the_taint_of_a_killed_one(tmp_path):
    kube.kubectl("taint", "node", "agent-3", f"{PENDING}:PreferNoSchedule")
    run = Playbook(tmp_path, version=K3S_NEW).succeeds()
    assert (set(run.results().values()), lab.traces()) == ({"already-upgraded"}, [])
