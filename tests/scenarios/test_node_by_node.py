"""A server and two agents go up in separate runs, from mirrors, past budgets and a killed run."""

import itertools
import time

import pytest

from helpers import lab
from helpers.lab import NEW, OLD
from helpers.playbook import Playbook
from labkit import kube, mirror, processes, release
from labkit.observer import Observer
from labkit.support import until

SERVERS, AGENTS = 1, 2
WAIVED = "--extra-vars=evenkeel_waivers=pdb-never-allows:store/db"
FILES = [release.IMAGES, release.TARBALL, release.CHECKSUMS]


@pytest.fixture(scope="module")
def shop():
    made = lab.Namespace("store")
    made.workload("StatefulSet", "db", "agent-1")
    made.workload("DaemonSet", "daemon", "agent-1", ready=3)
    made.budget("db", "db", least=1)
    return made


def test_no_agent_goes_before_the_servers(tmp_path):
    Playbook(tmp_path, "--limit=agent-1").fails("[servers-first]")


def test_a_mirror_without_the_release_is_refused(tmp_path):
    with mirror.serving({}) as empty:
        Playbook(tmp_path, artifacts=empty.url).fails("[artifact-missing]")


@pytest.mark.usefixtures("shop")
def test_a_limit_restarts_only_its_hosts_but_stages_on_all_from_one_download(tmp_path):
    with mirror.serving({f"/rke2/{NEW}": release.folder_of(NEW)}) as served, Observer() as observer:
        run = Playbook(tmp_path, "--limit=server-1", artifacts=f"{served.url}/rke2/").succeeds()
    assert sorted(served.downloads) == FILES
    assert observer.verdict.restarted == ["server-1"]
    assert run.report["status"] == "partial"
    assert run.results() == {"server-1": "upgraded", "agent-1": "left-behind", "agent-2": "left-behind"}
    assert "hardened-calico:v3.33.4" in lab.images("agent-2")


def test_a_budget_that_never_allows_it_fails_each_run_and_no_cordons_pile_up(tmp_path, shop):
    before = set(shop.pods("db"))
    Playbook(tmp_path).fails("[pdb-never-allows] PodDisruptionBudget store/db")
    for _ in range(3):
        run = Playbook(tmp_path, WAIVED, drain_timeout=3)
        run.fails("PodDisruptionBudget store/db allows 0", f"agent-1 is unchanged on {OLD} and has been uncordoned")
        assert lab.traces() == []
    assert set(shop.pods("db")) == before


def test_a_run_whose_lock_is_taken_stops_and_undoes_nothing(tmp_path):
    run = Playbook(tmp_path, WAIVED, "--limit=agent-1")
    run.says("cannot be evicted")
    kube.kubectl(
        "patch", "lease/evenkeel", "-n", "kube-system", "--type=merge", '-p={"spec":{"holderIdentity":"other"}}'
    )
    run.fails("[lock-lost]")
    assert (lab.cordoned(), lab.lease()["spec"]["holderIdentity"]) == (["agent-1"], "other")


def test_a_live_lock_refuses_a_second_run_and_a_killed_run_leaves_no_worker(tmp_path):
    first = Playbook(tmp_path, WAIVED, "--limit=agent-1")
    first.says("cannot be evicted")
    (tmp_path / "second").mkdir()
    Playbook(tmp_path / "second").fails(f"[lock-held] {lab.lease()['spec']['holderIdentity']} has been upgrading")
    first.kill()
    assert first.report["status"] == "running"


def test_a_budget_that_refuses_for_90_seconds_is_waited_for_aloud(tmp_path, shop):
    with Observer() as observer:
        run = Playbook(tmp_path, WAIVED, "--limit=agent-1")
        run.says("cannot be evicted")
        since = time.monotonic()
        run.says("draining (1m3")
        shop.budget("db", "db", least=0)
        run.succeeds()
    moments = [moment for moment in run.times if moment > since]
    assert max(later - earlier for earlier, later in itertools.pairwise(moments)) < 15
    assert "Taking over from" in run.output
    assert observer.verdict.restarted == ["agent-1"]
    assert all(map(kube.is_ready, shop.pods().values()))


def test_by_default_the_release_comes_from_upstream_and_a_restart_outlives_its_run(tmp_path):
    with mirror.serving({f"/rancher/rke2/releases/download/{NEW}": release.folder_of(NEW)}) as upstream:
        through = {"https_proxy": upstream.url, "no_proxy": "", "NO_PROXY": "", "SSL_CERT_FILE": upstream.ca_file}
        old_service = processes.services()["agent-2"]
        run = Playbook(tmp_path, artifacts=None, env=through)
        run.says("Stop, killall, swap, and start or reboot")
        until("the old service to stop", lambda: processes.services().get("agent-2") != old_service)
        run.kill()
    assert sorted(upstream.downloads) == [release.TARBALL, release.CHECKSUMS], "every host has the images staged"
    new_service = until("the new service", lambda: processes.services().get("agent-2"))

    run = Playbook(tmp_path).succeeds()
    assert processes.services()["agent-2"] == new_service
    assert set(lab.versions().values()) == {NEW}
    assert (run.report["status"], lab.traces()) == ("complete", [])
