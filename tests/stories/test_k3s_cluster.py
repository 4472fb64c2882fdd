"""K3s, a route of two hops, several agents at once, a node that fails its proof, reboots and the weekly jobs."""

from helpers import lab, networks, releases
from helpers.lab import K3S_NEW, K3S_OLD
from helpers.playbook import Playbook
from labkit import sample_app
from labkit.observer import Observer

FIRST = "v1.31.4+k3s1"
SERVERS, AGENTS, OPTIONS = 1, 3, {"version": FIRST}


def test_a_k3s_server_takes_two_hops_with_its_add_ons_while_the_agents_wait(tmp_path):
    sample_app.deploy()
    folder = releases.by_name(tmp_path / "folder", K3S_OLD, K3S_NEW)
    with Observer() as observer:
        run = Playbook(tmp_path, version=K3S_NEW, artifacts=folder, stop_after=2).succeeds()
    assert observer.verdict.safe, observer.verdict
    assert (run.report["status"], lab.versions()["server-1"]) == ("paused", K3S_NEW)
    assert (observer.verdict.restarts, [x["target"] for x in run.report["backups"]]) == (
        {"server-1": 2},
        [K3S_OLD, K3S_NEW],
    )
    assert {each["name"]: each["version"] for each in run.report["addons"]}["coredns"] == "1.33.4"


def test_an_agent_whose_pods_are_cut_off_is_reverted_and_no_other_is_touched(tmp_path):
    broken = releases.behind_link(tmp_path, K3S_NEW, "pods-unreachable")
    with Observer() as observer:
        run = Playbook(tmp_path, version=K3S_NEW, artifacts=broken, start_timeout=30)
        run.fails(f"agent-1 was reverted to {FIRST}, and is in service again")
    assert observer.verdict.safe, observer.verdict
    assert (run.blockers(), observer.verdict.restarted) == ({"node-not-working:agent-1"}, ["agent-1"])


def test_two_agents_are_upgraded_at_once(tmp_path):
    with Observer(2) as observer:
        run = Playbook(tmp_path, version=K3S_NEW, max_unavailable=2).succeeds()
    assert observer.verdict.safe, observer.verdict
    assert (len(observer.verdict.most_out), run.report["status"]) == (2, "complete")
    assert (set(lab.versions().values()), lab.traces(), networks.probes()) == ({K3S_NEW}, [], [])


def test_the_nodes_whose_os_asks_for_it_are_rebooted_and_proven(tmp_path):
    asking, boots = ["server-1", "agent-2"], lab.boots()
    for name in asking:
        lab.ssh(name, "touch /run/reboot-required")
    with Observer() as observer:
        run = Playbook(tmp_path, name="reboot", version=None, artifacts=None, reboot="if-required").succeeds()
    assert observer.verdict.safe, observer.verdict
    assert [name for name, boot in lab.boots().items() if boot != boots[name]] == asking
    assert [each["node"] for each in run.report["proofs"] if each["moment"] == "one-node"] == asking
    assert (lab.traces(), networks.baseline()["job"]) == ([], "")


def test_an_agent_gets_new_files_and_new_certificates_and_is_taken_out_and_brought_back(tmp_path):
    (tmp_path / "config").mkdir()
    (tmp_path / "config/config.yaml").write_text("kubelet-arg: [max-pods=150]\n")

    def result(name, *flags, **options):
        run = Playbook(tmp_path, *flags, name=name, version=None, artifacts=None, **options)
        return run.succeeds().results()["agent-3"]

    with Observer() as observer:
        assert result("configure", "--limit=agent-3", config_dir="config") == "configured"
        assert result("rotate_certificates", "--limit=agent-3") == "rotated"
        assert result("take_out", node="agent-3", reason="dust") == "taken-out"
        assert result("bring_back", node="agent-3") == "brought-back"
    assert observer.verdict.safe, observer.verdict
    assert (lab.nodes()["agent-3"]["status"]["capacity"]["pods"], lab.traces()) == ("150", [])
