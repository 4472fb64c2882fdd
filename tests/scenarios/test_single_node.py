"""One server and nothing else, with releases that start badly. When it is down, there is no API."""

import json

import pytest
import yaml

from helpers import lab, playbook
from helpers.lab import NEW, OLD
from helpers.playbook import Playbook
from labkit import kube, machine, release, sample_app, traps
from labkit.commands import Controller
from labkit.places import Node
from labkit.support import until

SERVERS, AGENTS = 1, 0
DATA, JOURNAL = "/var/lib/rancher/rke2", "/var/lib/evenkeel/restart.json"


def upgrade(folder, fault, *flags, **variables):
    return Playbook(folder, *flags, artifacts=release.folder_of(NEW, fault), allow_downtime="yes", **variables)


@pytest.fixture
def watched(tmp_path):
    """Options for a run that says all it can. Afterwards no secret may be in anything that it has left."""
    admin = yaml.safe_load(lab.ssh("server-1", "cat /etc/rancher/rke2/rke2.yaml"))["users"][0]["user"]
    files = lab.ssh(
        "server-1", f"for f in {DATA}/server/token /etc/rancher/rke2/rke2.yaml; do base64 -w0 $f; echo; done"
    )
    key, token = lab.ssh("server-1", f"sed -n 2p {DATA}/server/tls/client-admin.key; cat {DATA}/server/token").split()
    secrets = [key, token, admin["client-key-data"][60:100], files.split()[0][:40], files.split()[1][-200:-160]]
    lab.ssh("server-1", f"(echo joining with {token}; cat {DATA}/server/tls/client-admin.key) >/root/leak")
    (tmp_path / "temporary").mkdir()
    places = dict.fromkeys(["ANSIBLE_LOCAL_TEMP", "TMPDIR"], tmp_path / "temporary")
    yield {"env": {**places, "ANSIBLE_LOG_PATH": tmp_path / "log"}, "backup_dir": tmp_path / "backups"}
    left = [path for path in tmp_path.rglob("*") if path.is_file() and tmp_path / "backups" not in path.parents]
    assert "_host.py" in (tmp_path / "log").read_text()
    assert [path for path in left if any(each.encode() in path.read_bytes() for each in secrets)] == []
    assert token not in lab.ssh("server-1", "journalctl; find /var/lib/evenkeel -name '*.log' -exec cat {} +")


def test_workloads_with_nowhere_to_go_need_consent(tmp_path):
    sample_app.deploy()
    traps.install()
    Playbook(tmp_path).fails("[no-spare-node]", "evenkeel_allow_downtime=true")
    assert lab.traces() == []


def test_a_server_that_comes_up_by_itself_meanwhile_is_not_restarted_without_the_preflight(tmp_path):
    stored = {"target": OLD, "previous": OLD, "role": "server", "attempt": "a", "tarball": "t", "state": "started"}
    lab.ssh(
        "server-1", f"rke2-killall.sh; mkdir /var/lib/evenkeel; cat >{JOURNAL}", json.dumps({"format": 4, **stored})
    )
    run = Controller(playbook.words(report_dir=tmp_path))
    while not (run.is_held(60) and "Finish the server's restart" in run.output):
        assert not run.is_silent, run.output
        run.proceed()
    lab.ssh("server-1", "systemctl start rke2-server")
    run.set_free()
    assert (run.wait(), traps.restarts(Node("server-1"))) == (2, 0), run.output
    assert "[no-spare-node]" in run.output
    lab.ssh("server-1", f"rm {JOURNAL}")


def test_a_killed_run_has_fetched_the_backup_and_leaves_no_secret(tmp_path, watched):
    traps.arm("server", "killed")
    run = upgrade(tmp_path, "exits-at-start", "-vvvv", **watched)
    until("the killall", lambda: traps.victim("server", "killed", together=1), 600)
    run.kill()
    # The next tests need the node to stay down.
    lab.ssh("server-1", "systemctl stop evenkeel-watchdog")
    traps.disarm()
    (folder,) = (tmp_path / "backups").iterdir()
    modes = {path.name: path.stat().st_mode & 0o777 for path in folder.iterdir()}
    assert modes == {"etcd.snapshot": 0o600, "token": 0o600, "backup.json": 0o600}
    assert (folder / "token").read_text().strip() == lab.ssh("server-1", f"cat {DATA}/server/token")
    assert list((tmp_path / "temporary").rglob("evenkeel/*"))


def test_without_an_api_the_status_still_tells_of_the_restart(tmp_path):
    Playbook(tmp_path, name="status").fails("[api-unreachable]", f"server-1: the restart into {NEW} is at 'started'")


def test_a_server_that_left_its_datastore_alone_is_reverted_without_the_api(tmp_path, watched):
    lab.ssh("server-1", f"cat /root/leak >>{DATA}/agent/logs/kubelet.log")
    run = upgrade(tmp_path, "exits-at-start", "-vvvv", start_timeout=90, **watched)
    run.says("server-1: restarting")
    (tmp_path / "second").mkdir()
    upgrade(tmp_path / "second", "").fails("[lock-held]", "Failed before anything was changed")
    run.fails("this release cannot start", f"server-1 was reverted to {OLD}, and is in service again")
    assert (kube.get("/version")["gitVersion"], lab.cordoned()) == (OLD, [])
    saved = tmp_path / "evenkeel-report/diagnostics/server-1"
    assert "joining with ********" in (saved / "kubelet.log").read_text()
    assert "this release cannot start" in (saved / "rke2-server.log").read_text()
    assert (saved / "containerd.log").exists()
    assert "server-1/kubelet.log" in lab.ssh("server-1", "ls /var/lib/evenkeel/reports/*/diagnostics/*/*")


def test_a_new_kubelet_over_old_static_pods_is_not_done(tmp_path):
    run = upgrade(tmp_path, "old-control-plane", start_timeout=75)
    run.fails("kube-apiserver is v1.32.3", "because the new release has written to the datastore")
    assert lab.versions() == {"server-1": NEW}
    assert run.results() == {"server-1": "failed"}


def test_a_unit_that_never_signals_ready_meets_a_deadline_and_shows_its_log(tmp_path):
    run = upgrade(tmp_path, "never-ready", start_timeout=60)
    run.fails("restart timed out after 1m", "rke2-server is activating", "no current running pod found")


def test_a_power_cut_and_one_failed_start_later_the_job_is_finished_without_an_api(tmp_path):
    backups = lab.ssh("server-1", f"ls {DATA}/evenkeel/backups")
    machine.cut_power(Node("server-1"))
    until("the service", lambda: lab.ssh("server-1", "systemctl stop rke2-server && echo stopped"))
    run = upgrade(tmp_path, "fails-once").succeeds()
    assert "no server serves the API" in run.output
    assert "failed to reconcile with local datastore" in lab.ssh("server-1", "journalctl -u rke2-server")
    assert (run.report["status"], lab.traces()) == ("complete", [])
    assert sum(map(kube.is_ready, sample_app.pods())) == sample_app.REPLICAS
    assert lab.ssh("server-1", f"ls {DATA}/evenkeel/backups") == backups


def test_a_step_that_is_known_to_harm_etcd_gets_a_stop(tmp_path):
    run = Playbook(tmp_path, name="preflight", version="v1.34.3+rke2r1", artifacts=tmp_path, allow_downtime="yes")
    run.fails("v1.33.7+rke2r3 is needed as it is a required stop", "etcd would go from below 3.5.26")


def test_a_rollback_needs_no_api_shuts_a_second_one_out_and_keeps_no_cordon_of_the_backup(tmp_path):
    newest = lab.ssh("server-1", f"ls {DATA}/evenkeel/backups").split()[-1]
    lab.ssh("server-1", "rke2-killall.sh")
    hold = "[Service]\nExecStartPre=sh -c 'until rm /run/go; do sleep 1; done'"
    drop_ins = "/run/systemd/system/rke2-server.service.d"
    lab.ssh("server-1", f"mkdir {drop_ins}; cat >{drop_ins}/hold.conf", hold)
    run = Playbook(tmp_path, name="rollback", confirm_rollback=newest)
    run.says("restoring the backup, and starting")
    (tmp_path / "second").mkdir()
    Playbook(tmp_path / "second", name="rollback", confirm_rollback=newest).fails("[lock-held]", "Failed before")
    lab.ssh("server-1", "touch /run/go")
    assert "[drain-skipped]" in run.succeeds().output
    assert (kube.get("/version")["gitVersion"], lab.traces()) == (OLD, [])
