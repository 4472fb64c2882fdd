"""Five nodes meet releases that cannot start, and then a good one."""

import shutil

import pytest

from helpers import lab
from helpers.lab import NEW, OLD
from helpers.playbook import Playbook, ad_hoc
from labkit import kube, release, sample_app, traps
from labkit.observer import Observer
from labkit.places import Node
from labkit.support import until

SERVERS, AGENTS = 3, 2
DROP_INS = "/etc/rancher/rke2/config.yaml.d"


@pytest.fixture(scope="module")
def story():
    sample_app.deploy()
    return {}


def test_servers_that_disagree_on_a_setting_are_refused(tmp_path):
    lab.ssh("server-2", f"mkdir {DROP_INS}; printf 'cluster-cidr:\\n- 10.44.0.0/16' >{DROP_INS}/net.yaml")
    assert Playbook(tmp_path).fails("server-2 has 10.44.0.0/16").blockers() == {"config-mismatch:cluster-cidr"}
    lab.ssh("server-2", f"rm -r {DROP_INS}")


@pytest.mark.usefixtures("story")
def test_a_server_that_wrote_nothing_is_reverted_and_the_run_fails(tmp_path):
    with Observer() as observer:
        run = Playbook(tmp_path, artifacts=release.folder_of(NEW, "exits-at-start"))
        run.fails(
            'Its last words: level=fatal msg="this release cannot start"',
            f"was reverted to {OLD}, and is in service again",
        )
    assert observer.verdict.safe, observer.verdict
    assert observer.verdict.restarted == run.plan[:1]
    assert (set(lab.versions().values()), lab.traces()) == ({OLD}, [])
    assert NEW not in lab.ssh(run.plan[0], "rke2 --version; systemctl cat rke2-server")
    assert f"A copy is on {run.plan[0]}" not in run.output
    assert "Node " + run.plan[0] in (tmp_path / "evenkeel-report/diagnostics/events.txt").read_text()


def test_a_server_that_wrote_to_its_datastore_stays_out_and_the_others_are_untouched(tmp_path, story):
    with Observer() as observer:
        run = Playbook(tmp_path, artifacts=release.folder_of(NEW, "fails-in-migration"))
        run.fails("has crashed 5 times", "cannot migrate", "the new release has written to the datastore")
    first = story["first"] = run.plan[0]
    assert first.startswith("server")
    assert observer.verdict.safe, observer.verdict
    assert observer.verdict.restarted == observer.verdict.order_out == lab.cordoned() == [first]
    assert run.results() == {name: "failed" if name == first else "not-started" for name in lab.nodes()}
    assert all(OLD in lab.ssh(name, "rke2 --version") for name in lab.nodes() if name != first)


def test_every_node_had_the_new_cni_image_before_that_restart(story):
    for name in set(lab.nodes()) - {story["first"]}:
        assert "hardened-calico:v3.33.4" in lab.images(name)


def test_no_other_node_can_be_taken_while_that_one_is_out(tmp_path, story):
    other = min({"server-1", "server-2"} - {story["first"]})
    Playbook(tmp_path, f"--limit={other}").fails(f"[node-unfinished] {story['first']} is unfinished")
    assert lab.cordoned() == [story["first"]]


def test_the_module_alone_will_not_cost_etcd_its_quorum(tmp_path, story):
    other = min({"server-1", "server-2"} - {story["first"]})
    options = f"{{version: '{NEW}', artifacts: '{release.folder_of(NEW)}', timeout: 1}}"
    (tmp_path / "own.yml").write_text(
        f"- hosts: {other}\n  tasks:\n    - evenkeel.cluster.swap_rke2_binary: {options}\n"
    )
    with Observer() as observer:
        Playbook(tmp_path, name="own.yml").fails(f"etcd cannot spare {other}")
    assert other not in observer.verdict.restarted


def test_a_good_release_finishes_the_servers_even_through_a_kubeconfig_whose_server_goes_down(tmp_path, story):
    other = min({"server-1", "server-2"} - {story["first"]})
    with Observer() as observer:
        run = Playbook(tmp_path, "--limit=servers", kubeconfig=kube.KUBECONFIG, context=other).succeeds()
    assert observer.verdict.safe, observer.verdict
    assert observer.verdict.order_out == run.plan
    assert run.plan[0] == story["first"]


def test_an_agent_whose_binary_was_swapped_by_hand_is_reverted_on_what_it_ran(tmp_path):
    broken = release.folder_of(NEW, "exits-at-start")
    shutil.copy(broken / release.TARBALL, Node("agent-1").folder / "rancher")
    kept = "/var/lib/rancher/rke2/evenkeel/v1.32.3-rke2r1"
    lab.ssh(
        "agent-1", f"rm -r {kept}; tar --unlink-first -xf /var/lib/rancher/{release.TARBALL} -C /usr/local bin/rke2"
    )
    assert "agent-1: the binary was swapped" in Playbook(tmp_path, name="status").succeeds().output
    with Observer() as observer:
        run = Playbook(tmp_path, artifacts=broken, start_timeout=45)
        run.fails(f"agent-1 was reverted to {OLD}, and is in service again")
    assert observer.verdict.safe, observer.verdict
    assert (observer.verdict.restarted, lab.traces()) == (["agent-1"], [])
    assert release.IMAGES in lab.ssh("agent-1", "ls /var/lib/rancher/rke2/agent/images").split()


def test_the_module_alone_reverts_a_release_that_crashes():
    options = {"version": NEW, "artifacts": release.folder_of(NEW, "exits-at-start")}
    assert f"agent-1 was reverted to {OLD}" in ad_hoc("agent-1", "swap_binary", status=2, **options)
    assert OLD in lab.ssh("agent-1", "rke2 --version; systemctl is-active rke2-agent")


def test_a_swap_that_fails_halfway_ends_with_the_old_release_in_service(tmp_path):
    installed = "rke2 --version; stat -c %i /usr/local/bin/* /usr/local/lib/systemd/system/*"
    before = lab.ssh("agent-1", installed)
    traps.install()
    traps.arm("agent", "killed")
    run = Playbook(tmp_path)
    until("the killall", lambda: traps.victim("agent", "killed", together=1), 600)
    # The units have been renamed by the time that the binary's rename fails.
    lab.ssh("agent-1", "rm /usr/local/bin/.rke2.evenkeel-new")
    traps.disarm()
    run.fails("No such file or directory", f"agent-1 was reverted to {OLD}, and is in service again")
    assert (lab.traces(), lab.ssh("agent-1", installed)) == ([], before)


def test_the_good_release_finishes_the_job_on_an_agent_that_has_it_on_disk_already(tmp_path):
    shutil.copy(release.folder_of(NEW) / release.TARBALL, Node("agent-2").folder / "rancher")
    lab.ssh("agent-2", f"tar --unlink-first -xf /var/lib/rancher/{release.TARBALL} -C /usr/local bin/rke2")
    with Observer() as observer:
        run = Playbook(tmp_path).succeeds()
    assert observer.verdict.safe, observer.verdict
    assert observer.verdict.restarted == ["agent-1", "agent-2"]
    assert set(lab.versions().values()) == {NEW}
    assert (run.report["status"], lab.traces()) == ("complete", [])
    assert lab.ssh("agent-1", "ls /var/lib/rancher/rke2/agent/images").split() == [
        "lab.tar.zst",
        "rke2-images.linux-amd64.v1.33.4-rke2r1.tar.zst",
    ]


def test_every_node_keeps_the_old_archive():
    for name in lab.nodes():
        assert "/v1.32.3-rke2r1/replaced/" in lab.ssh(
            name, f"find /var/lib/rancher/rke2/evenkeel -name {release.IMAGES}"
        )
