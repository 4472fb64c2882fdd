"""Several agents at once: an upgrade of K3s, and then rounds of restarts that each meet another obstacle."""

import pytest

from helpers import applications, hooks, lab, storage
from helpers.lab import K3S_NEW, K3S_OLD
from helpers.playbook import Playbook
from helpers.storage import Volume
from labkit import kube
from labkit.observer import Observer
from labkit.support import until
from labkit.traps import lock

SERVERS, AGENTS, OPTIONS = 1, 5, {"version": K3S_OLD, "extras": ["longhorn"]}
ZONE = "topology.kubernetes.io/zone"


def agents(*numbers):
    return [f"agent-{number}" for number in numbers]


class Brake:
    """A hook that holds each node until it is let go, and fails on one that is told to."""

    def __init__(self, folder):
        self._folder, own = folder, f"{folder}/{{{{ inventory_hostname }}}}"
        wait = {"ansible.builtin.wait_for": {"path": f"{own}.go"}, "delegate_to": "localhost"}
        fail = {
            "ansible.builtin.fail": {"msg": "out of order"},
            "when": f"('{folder}/' ~ inventory_hostname) is exists",
        }
        self.file = hooks.write(folder, "brake", wait, fail)
        self.release("server-1")

    def release(self, *names):
        for name in names:
            (self._folder / f"{name}.go").touch()

    def fail(self, name):
        (self._folder / name).touch()
        self.release(name)


@pytest.fixture
def brake(tmp_path):
    made = Brake(tmp_path)
    yield made
    made.release(*lab.nodes())


@pytest.fixture
def namespace():
    made = lab.Namespace("parallel")
    yield made
    kube.kubectl("delete", "deployments,poddisruptionbudgets,persistentvolumeclaims", "--all", "-n", made.name)
    until("its pods to go", lambda: not made.pods())


def restart(folder, names, *flags, afresh=True, **variables):
    if afresh:
        kube.kubectl("delete", "configmap", "evenkeel-reboots", "-n=kube-system", "--ignore-not-found")
    options = {"version": None, "artifacts": None, "reboot": "restart-only", "max_unavailable": 3, **variables}
    return Playbook(folder, f"--limit={','.join(names)}", *flags, name="reboot", **options)


def out_are(run, names):
    until(f"only {names} to be cordoned", lambda: lab.cordoned() == names or run.is_silent, 300)
    assert lab.cordoned() == names, run.output


def restarted(run):
    return sorted(name for name, result in run.results().items() if result == "restarted")


def pinned(namespace, name, nodes):
    """A Deployment with one pod on each of these nodes, which can go nowhere else."""
    host = "kubernetes.io/hostname"
    terms = [{"matchExpressions": [{"key": host, "operator": "In", "values": nodes}]}]
    required = "requiredDuringSchedulingIgnoredDuringExecution"
    apart = {"labelSelector": {"matchLabels": {"app": name}}, "topologyKey": host}
    affinity = {"nodeAffinity": {required: {"nodeSelectorTerms": terms}}, "podAntiAffinity": {required: [apart]}}
    namespace.workload("Deployment", name, nodes[0], affinity=affinity)
    kube.kubectl("scale", f"deployment/{name}", f"--replicas={len(nodes)}", "-n", namespace.name)
    namespace.wait_for(name, len(nodes))


def test_what_cannot_work_together_is_refused_or_narrowed_before_any_change(tmp_path):
    options = {"version": K3S_NEW, "max_unavailable": "60%"}
    Playbook(tmp_path, topology_key=ZONE, **options).fails(f"No agent has the label {ZONE}")
    pause = hooks.write(tmp_path, "pause", {"ansible.builtin.pause": {"seconds": 1}})
    Playbook(tmp_path, hook_after_drain=pause, **options).fails("it uses ansible.builtin.pause")
    run = Playbook(tmp_path, "--check", "--forks=2", **options).succeeds()
    assert "up to 2 agents at once" in run.output
    assert "only 2 agents at once, not 3" in run.output
    assert (set(lab.versions().values()), lab.traces()) == ({K3S_OLD}, [])


def test_the_window_slides_past_a_slow_node_and_the_server_goes_alone(tmp_path, brake):
    with Observer(3) as observer:
        run = Playbook(tmp_path, version=K3S_NEW, max_unavailable=3, hook_after_drain=brake.file)
        out_are(run, agents(1, 2, 3))
        assert lock()["out"] == agents(1, 2, 3)
        brake.release(*agents(2, 3, 4, 5))
        until("the others to finish", lambda: "Finished" in lab.story("agent-5") or run.is_silent, 300)
        assert lab.versions()["agent-1"] == K3S_OLD
        brake.release("agent-1")
        run.succeeds()
    assert observer.verdict.safe, observer.verdict
    assert (len(observer.verdict.most_out), run.report["status"], lab.traces()) == (3, "complete", [])


def test_a_workload_whose_pods_are_all_on_the_nodes_of_one_window_keeps_one_ready(tmp_path, namespace):
    pinned(namespace, "pair", agents(1, 2))
    with applications.fewest_ready(namespace) as fewest:
        assert restarted(restart(tmp_path, agents(1, 2)).succeeds()) == agents(1, 2)
    assert (fewest, lab.traces()) == ({"pair": 1}, [])


def test_a_finished_node_returns_without_waiting_for_pods_that_need_the_other(tmp_path, brake, namespace):
    pinned(namespace, "pair", agents(1, 2))
    options = {"hook_after_drain": brake.file, "workload_timeout": 60, "waivers": "last-serving-pod:parallel/pair"}
    run = restart(tmp_path, agents(1, 2, 3), max_unavailable=2, **options)
    until("both pods to be Pending", lambda: not any(x["spec"].get("nodeName") for x in namespace.pods().values()))
    brake.release("agent-1")
    out_are(run, agents(2, 3))
    brake.release(*agents(2, 3))
    assert restarted(run.succeeds()) == agents(1, 2, 3)
    assert sum(map(kube.is_ready, namespace.pods().values())) == 2


def test_of_two_drains_that_have_spent_each_others_budgets_the_later_gives_way(tmp_path, brake, namespace):
    for name in ("left", "right"):
        pinned(namespace, name, agents(1, 2))
    waivers = "pdb-never-allows:parallel/left,pdb-never-allows:parallel/right"
    run = restart(tmp_path, agents(1, 2), hook_before_drain=brake.file, waivers=waivers)
    run.says("Node 2 of 2")
    for name in ("left", "right"):
        namespace.budget(name, name, 2)
    brake.release(*agents(1, 2))
    until("both drains", lambda: sum("evenkeel.cluster/workloads" in str(each) for each in lab.nodes().values()) == 2)
    # As if each drain had got one eviction in first.
    for name, node in (("left", "agent-1"), ("right", "agent-2")):
        kube.kubectl("delete", "pod", f"-l=app={name}", f"--field-selector=spec.nodeName={node}", "-n", namespace.name)
    for name in ("left", "right"):
        namespace.budget(name, name, 1)
    assert restarted(run.succeeds()) == agents(1, 2)
    assert "agent-2 gives way to agent-1" in run.output
    assert (sum(map(kube.is_ready, namespace.pods().values())), lab.traces()) == (4, [])


def test_the_first_failure_stops_new_nodes_and_those_under_way_are_finished(tmp_path, brake):
    run = restart(tmp_path, agents(1, 2, 3, 4, 5), hook_after_start=brake.file)
    out_are(run, agents(1, 2, 3))
    brake.fail("agent-2")
    assert until("the failure in the lock", lambda: lock()["failed"]) == "agent-2: hook after_start failed"
    brake.release(*agents(1, 3, 4, 5))
    run.fails("out of order", "agent-2 is unfinished")
    assert [run.results()[name] for name in agents(1, 2, 3, 4, 5)] == [
        "restarted",
        "failed",
        "restarted",
        "not-started",
        "not-started",
    ]
    assert (lab.cordoned(), lock()["out"]) == (["agent-2"], ["agent-2"])
    (tmp_path / "agent-2").unlink()
    with Observer(2) as observer:
        again = restart(tmp_path, agents(1, 2, 3, 4, 5), afresh=False, hook_after_start=brake.file).succeeds()
    assert observer.verdict.safe, observer.verdict
    assert (again.plan, sorted(observer.verdict.restarted), lab.traces()) == (agents(2, 4, 5), agents(4, 5), [])


def test_a_stop_finishes_the_nodes_that_are_out(tmp_path, brake):
    run = restart(tmp_path, agents(1, 2, 3, 4), max_unavailable=2, hook_after_drain=brake.file)
    out_are(run, agents(1, 2))
    kube.kubectl("annotate", "lease", "evenkeel", "-n=kube-system", "evenkeel.cluster/stop=INC-1")
    brake.release("agent-1")
    run.says("agent-3 is not started")
    brake.release(*agents(2, 3, 4))
    assert (restarted(run.succeeds()), run.report["status"], lab.traces()) == (agents(1, 2), "paused", [])


def test_nodes_that_are_out_together_share_their_zone(tmp_path, brake):
    kube.kubectl("label", "node", *agents(1, 3), f"{ZONE}=a")
    kube.kubectl("label", "node", "agent-2", f"{ZONE}=b")
    with Observer(2) as observer:
        run = restart(tmp_path, agents(1, 2, 3), topology_key=ZONE, hook_after_drain=brake.file)
        brake.release(*agents(2))
        out_are(run, agents(1, 3))
        brake.release("agent-1")
        run.says(f"agent-2 does not share its {ZONE} with agent-3")
        brake.release("agent-3")
        assert restarted(run.succeeds()) == agents(1, 2, 3)
    assert observer.verdict.safe, observer.verdict


def test_two_nodes_with_replicas_of_one_volume_are_never_out_together(tmp_path, brake, namespace):
    with storage.no_replicas_on("server-1", *agents(3, 4, 5)):
        volume = Volume(namespace, "data", "agent-1", replicas=2)
        with Observer(2) as observer:
            run = restart(tmp_path, agents(1, 2, 3), hook_after_drain=brake.file)
            brake.release(*agents(2, 3))
            run.says(f"agent-2 and agent-1 both hold a replica of the volume {volume.name}")
            run.says("Node 3 of 3")
            out_are(run, agents(1, 3))
            out_are(run, ["agent-1"])
            brake.release("agent-1")
            assert restarted(run.succeeds()) == agents(1, 2, 3)
    assert observer.verdict.safe, observer.verdict
    assert volume.status["robustness"] == "healthy"
