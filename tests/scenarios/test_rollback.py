"""Three servers and an agent are rolled back from a half-finished minor upgrade, and then from a finished one."""

import re

import pytest

from helpers import lab
from helpers.lab import NEW, OLD
from helpers.playbook import Playbook
from labkit import kube, machine, processes, sample_app
from labkit.places import Node
from labkit.support import until

SERVERS, AGENTS = 3, 1
DATA = "/var/lib/rancher/rke2"


@pytest.fixture(scope="module")
def story():
    sample_app.deploy()
    lab.ssh("server-2", f"mkdir {DATA}/server/db/snapshots; echo mine >{DATA}/server/db/snapshots/nightly")
    return {}


def mark(name):
    until("the API", lambda: kube.kubectl("create", "configmap", name, "--namespace=shop"))


def marks():
    return {item["metadata"]["name"] for item in kube.get("/api/v1/namespaces/shop/configmaps")["items"]} - {
        "kube-root-ca.crt"
    }


def roll_back(folder, *flags, **variables):
    return Playbook(folder, *flags, name="rollback", version=None, artifacts=None, **variables)


def assert_all_is_old():
    assert set(lab.versions().values()) == {OLD}
    assert [each for each in processes.scan() if each.is_older_than(OLD)] == []
    assert lab.traces() == []
    for name in lab.nodes():
        assert "v1.33" not in lab.ssh(name, f"rke2 --version; systemctl cat rke2-server; ls {DATA}/agent/images")
    for name in ("server-1", "server-2", "server-3"):
        members = lab.etcd(name, "cluster/member/list")["members"]
        assert [each.get("isLearner") for each in members] == [None] * 3
    until("the application", lambda: sum(map(kube.is_ready, sample_app.pods())) == sample_app.REPLICAS)


def test_without_a_backup_there_is_nothing_to_restore(tmp_path):
    roll_back(tmp_path).fails("[backup-missing]", "Failed before anything was changed")


def test_an_upgrade_is_killed_half_way(tmp_path, story):
    mark("before")
    run = Playbook(tmp_path)
    run.says("Node 2 of 4")
    until("the second cordon", lab.cordoned)
    run.kill()
    mark("after")
    story["backup"] = lab.ssh("server-1", f"ls {DATA}/evenkeel/backups")
    assert sorted(lab.versions().values()) == [OLD, OLD, OLD, NEW]


def test_the_status_shows_the_versions_the_holder_and_the_unfinished_node(tmp_path):
    before = lab.lease()
    run = Playbook(tmp_path, name="status", version=None).succeeds()
    rows = {name: rest.split()[:3] for name, rest in re.findall(r"^  (\S+) +(?:server|agent) (.*)", run.output, re.M)}
    assert rows == {name: [version] * 3 for name, version in lab.versions().items()}
    assert f"Lock: held by {before['spec']['holderIdentity']}" in run.output
    assert f"{lab.cordoned()[0]} is unfinished" in run.output
    assert (lab.lease(), list(tmp_path.iterdir())) == (before, [])


def test_a_rollback_says_what_is_lost_and_wants_the_backups_name(tmp_path, story):
    before = processes.services()
    run = roll_back(tmp_path, confirm_rollback="yes").fails("Lost: every")
    assert re.search(rf"(?m)^  ansible-playbook .* -e evenkeel_confirm_rollback={story['backup']}$", run.output)
    roll_back(tmp_path, "--limit=server-1", confirm_rollback=story["backup"]).fails("does not go with --limit")
    assert processes.services() == before


def test_a_killed_rollback_bars_upgrades_and_restores_only_once(tmp_path, story):
    run = roll_back(tmp_path, confirm_rollback=story["backup"])
    run.says("restoring the backup, and starting")
    run.kill()
    # It comes up by itself, on the data that has to go.
    machine.cut_power(Node("server-3"))
    until("the restored API", lambda: marks() == {"before"}, 300)
    mark("since-the-restore")
    Playbook(tmp_path).fails("[rollback-unfinished]", "Failed before anything was changed")

    run = roll_back(tmp_path, confirm_rollback=story["backup"]).succeeds()
    assert set(run.results().values()) == {"rolled-back"}
    assert marks() == {"before", "since-the-restore"}
    assert_all_is_old()
    assert lab.ssh("server-2", f"cat {DATA}/server/db/snapshots/nightly") == "mine"


def test_the_same_command_does_not_restore_again(tmp_path, story):
    before = processes.services()
    assert "nothing was restored" in roll_back(tmp_path, confirm_rollback=story["backup"]).succeeds().output
    assert processes.services() == before


def test_a_damaged_backup_is_found_before_anything_stops(tmp_path, story):
    story["backup"] = Playbook(tmp_path).succeeds().report["backups"][0]["id"]
    mark("after-the-second")
    snapshot, before = f"{DATA}/evenkeel/backups/{story['backup']}/etcd.snapshot", processes.services()
    lab.ssh("server-1", f"echo >>{snapshot}")
    roll_back(tmp_path, confirm_rollback=story["backup"]).fails("[backup-damaged]")
    lab.ssh("server-1", f"truncate --size=-1 {snapshot}")
    assert (processes.services(), lab.traces()) == (before, [])


def test_a_finished_upgrade_is_rolled_back_from_what_the_hosts_kept_although_etcd_is_full(tmp_path, story):
    # As newer releases do when they start.
    lab.ssh("agent-1", f"rm -r {DATA}/data/v1.32*")
    # As installers do that give every server the same configuration.
    lab.ssh("server-1", "echo 'server: https://10.77.0.11:9345' >>/etc/rancher/rke2/config.yaml")
    member = lab.etcd("server-1", "cluster/member/list")["members"][0]
    lab.etcd("server-1", "maintenance/alarm", action="ACTIVATE", memberID=member["ID"], alarm="NOSPACE")
    run = roll_back(tmp_path, confirm_rollback=story["backup"])
    run.says("The API takes no write")
    until("the third server's turn", lambda: run.output.count("PLAY [Start a server]") == SERVERS, 600)
    run.kill()
    # The first server cannot come up again until the member that has rejoined it does.
    for name in ("server-1", "server-2"):
        lab.ssh(name, "rke2-killall.sh")

    run = roll_back(tmp_path, confirm_rollback=story["backup"]).succeeds()
    assert marks() == {"before", "since-the-restore"}
    assert [each["version"] for each in run.report["addons"]][:2] == ["1.32.300"] * 2
    assert_all_is_old()
