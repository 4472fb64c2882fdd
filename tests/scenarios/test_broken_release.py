"""Five nodes meet a release that cannot start, and then a good one."""

import pytest

from helpers import lab
from helpers.lab import NEW, OLD
from helpers.playbook import Playbook
from labkit import kube, release, sample_app
from labkit.observer import Observer

SERVERS, AGENTS = 3, 2


@pytest.fixture(scope="module")
def story():
    sample_app.deploy()
    return {}


def test_the_run_stops_at_the_first_server_and_the_others_are_untouched(tmp_path, story):
    with Observer() as observer:
        run = Playbook(tmp_path, artifacts=release.folder_of(NEW, "exits-at-start"), start_timeout=20)
        run.fails("restart timed out after 20s", "this release cannot start")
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
    Playbook(tmp_path, f"--limit={other}").fails(f"[node-unfinished] {story['first']} is still out")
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


def test_a_good_release_finishes_the_job_even_through_a_kubeconfig_whose_server_goes_down(tmp_path, story):
    other = min({"server-1", "server-2"} - {story["first"]})
    with Observer() as observer:
        run = Playbook(tmp_path, kubeconfig=kube.KUBECONFIG, context=other).succeeds()
    assert observer.verdict.safe, observer.verdict
    assert observer.verdict.order_out == run.plan
    assert run.plan[0] == story["first"]
    assert set(lab.versions().values()) == {NEW}
    assert (run.report["status"], lab.traces()) == ("complete", [])
    assert lab.ssh("agent-1", "ls /var/lib/rancher/rke2/agent/images").split() == [
        "lab.tar.zst",
        "rke2-images.linux-amd64.v1.33.4-rke2r1.tar.zst",
    ]
