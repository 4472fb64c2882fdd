"""One server and nothing else, with releases that start badly."""

from helpers import lab
from helpers.lab import NEW
from helpers.playbook import Playbook
from labkit import kube, release, sample_app

SERVERS, AGENTS = 1, 0


def upgrade(folder, fault, **variables):
    return Playbook(folder, artifacts=release.folder_of(NEW, fault), allow_downtime="yes", **variables)


def test_workloads_with_nowhere_to_go_need_consent(tmp_path):
    sample_app.deploy()
    Playbook(tmp_path).fails("[no-spare-node]", "evenkeel_allow_downtime=true")
    assert lab.traces() == []


def test_a_new_kubelet_over_old_static_pods_is_not_done(tmp_path):
    run = upgrade(tmp_path, "old-control-plane", start_timeout=75).fails("kube-apiserver is v1.32.3")
    assert lab.versions() == {"server-1": NEW}
    assert run.results() == {"server-1": "failed"}


def test_a_unit_that_never_signals_ready_meets_a_deadline_and_shows_its_log(tmp_path):
    run = upgrade(tmp_path, "never-ready", start_timeout=60)
    run.fails("restart timed out after 1m", "rke2-server is activating", "no current running pod found")


def test_one_failed_start_is_not_final_and_the_api_gap_is_ridden_out(tmp_path):
    run = upgrade(tmp_path, "fails-once").succeeds()
    assert "failed to reconcile with local datastore" in lab.ssh("server-1", "journalctl -u rke2-server")
    assert (run.report["status"], lab.traces()) == ("complete", [])
    assert sum(map(kube.is_ready, sample_app.pods())) == sample_app.REPLICAS
