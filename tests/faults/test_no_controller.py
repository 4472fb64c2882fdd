"""The cells of docs/dev/faults.md in which a release cannot start, and the controller is killed."""

import json

import pytest

from helpers import lab
from helpers.lab import K3S_NEW, K3S_OLD, NEW, OLD
from helpers.playbook import Playbook
from labkit import kube, release, sample_app, traps
from labkit.observer import Observer
from labkit.support import until


def kill_at_the_start(folder, role, fault, *flags, version=NEW, **variables):
    """Return the name of the node that is left to itself."""
    traps.arm(role, "started")
    run = Playbook(folder, *flags, version=version, artifacts=release.folder_of(version, fault), **variables)
    node = until("the start", lambda: traps.victim(role, "started", together=1), 600)
    run.kill()
    traps.disarm()
    return node.name


def journal(name):
    return json.loads(lab.ssh(name, "cat /var/lib/evenkeel/restart.json"))


def await_watchdog(name):
    until("the watchdog's end", lambda: lab.ssh(name, "systemctl is-active evenkeel-watchdog || true") != "active", 300)


def await_revert(name, unit, old):
    await_watchdog(name)
    until("the old release", lambda: (journal(name)["target"], journal(name)["state"]) == (old, "started"))
    until("its start", lambda: lab.ssh(name, f"systemctl is-active {unit}"))


class TestThreeServersAndAnAgent:
    @pytest.fixture(scope="class", autouse=True)
    @classmethod
    def _lab(cls):
        with lab.booted(servers=3, agents=1):
            sample_app.deploy()
            traps.install()
            with Observer() as observer:
                yield
            assert observer.verdict.safe, observer.verdict

    def test_a_server_reverts_by_itself_and_naming_its_release_returns_it_to_service(self, tmp_path):
        name = kill_at_the_start(tmp_path, "server", "exits-at-start")
        await_revert(name, "rke2-server", OLD)
        run = Playbook(tmp_path, version=OLD, artifacts=None).succeeds()
        assert f"{name} reverted by itself from {NEW} to {OLD}: rke2-server crashed" in run.output
        assert (set(lab.versions().values()), lab.traces(), run.plan) == ({OLD}, [], [name])
        assert lab.ssh(name, "find /usr/local -name '.*evenkeel*'") == ""

    def test_a_server_that_wrote_to_etcd_is_not_reverted_and_the_message_says_why(self, tmp_path):
        name = kill_at_the_start(tmp_path, "server", "fails-in-migration")
        await_watchdog(name)
        assert NEW in lab.ssh(name, "rke2 --version")
        Playbook(tmp_path, version=OLD, artifacts=None).fails("because the new release has written to the datastore")
        assert Playbook(tmp_path, "--limit=servers").succeeds().plan[0] == name

    def test_an_agent_that_is_stuck_reverts_at_its_deadline_and_the_upgraded_servers_stay(self, tmp_path):
        await_revert(kill_at_the_start(tmp_path, "agent", "never-ready", start_timeout=20), "rke2-agent", OLD)
        run = Playbook(tmp_path, version=OLD, artifacts=None).succeeds()
        assert "had made no progress for 20s" in run.output
        assert (run.report["status"], lab.traces()) == ("partial", [])
        assert lab.versions() == {name: OLD if name == "agent-1" else NEW for name in lab.nodes()}

    def test_an_agent_that_crashes_reverts_by_itself(self, tmp_path):
        await_revert(kill_at_the_start(tmp_path, "agent", "exits-at-start"), "rke2-agent", OLD)
        assert "agent-1 reverted by itself" in Playbook(tmp_path, name="status").succeeds().output

    def test_a_start_that_is_slow_and_makes_progress_is_not_undone(self, tmp_path):
        name = kill_at_the_start(tmp_path, "agent", "starts-slowly", start_timeout=20)
        until("the new release", lambda: lab.versions()[name] == NEW, 200)
        restarts = journal(name)["attempt"]
        Playbook(tmp_path, artifacts=release.folder_of(NEW, "starts-slowly")).succeeds()
        assert (journal(name)["attempt"], journal(name)["target"], lab.traces()) == (restarts, NEW, [])


class TestALoneK3sNode:
    @pytest.fixture(scope="class", autouse=True)
    @classmethod
    def _lab(cls):
        with lab.booted(servers=1, agents=0, version=K3S_OLD):
            sample_app.deploy()
            traps.install()
            yield

    @pytest.fixture(autouse=True)
    def _serves_again(self):
        yield
        assert (lab.traces(), sum(map(kube.is_ready, sample_app.pods()))) == ([], sample_app.REPLICAS)

    def test_a_rerun_that_comes_before_the_watchdog_reverts_it_and_uncordons_it(self, tmp_path):
        options = {"version": K3S_NEW, "allow_downtime": "true"}
        kill_at_the_start(tmp_path, "server", "exits-at-start", **options)
        lab.ssh("server-1", "systemctl stop evenkeel-watchdog")
        run = Playbook(tmp_path, artifacts=release.folder_of(K3S_NEW, "exits-at-start"), **options)
        run.fails("this release cannot start", f"server-1 was reverted to {K3S_OLD}, and is in service again")

    def test_naming_the_old_release_reverts_it_without_the_api(self, tmp_path):
        kill_at_the_start(tmp_path, "server", "exits-at-start", version=K3S_NEW, allow_downtime="true")
        lab.ssh("server-1", "systemctl stop evenkeel-watchdog")
        Playbook(tmp_path, version=K3S_OLD, artifacts=None).succeeds()
        assert lab.versions() == {"server-1": K3S_OLD}

    def test_it_reverts_by_itself_and_the_next_run_says_so_and_finishes_the_job(self, tmp_path):
        options = {"version": K3S_NEW, "allow_downtime": "true"}
        await_revert(kill_at_the_start(tmp_path, "server", "exits-at-start", **options), "k3s", K3S_OLD)
        assert "reverted:server-1" in Playbook(tmp_path, **options).succeeds().warnings()
        assert lab.versions() == {"server-1": K3S_NEW}
