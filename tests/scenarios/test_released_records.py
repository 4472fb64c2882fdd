"""An earlier release has left a server unfinished and a backup behind, for today's code to finish and to restore.

The records come from tests/fixtures. With RECORD_RELEASE=1, that commit itself runs instead, and they are written anew.
"""

import json
import os
import socket
import subprocess

from helpers import lab
from helpers.lab import K3S_NEW, K3S_OLD
from helpers.playbook import Playbook
from labkit import kube, machine, traps
from labkit.places import CHECKOUT, Node
from labkit.support import until

SERVERS, AGENTS, OPTIONS = 1, 1, {"version": K3S_OLD}
COMMIT, SERVER, DATA = "2e9afe3", "server-1", "/var/lib/rancher/k3s"
FIXTURE = CHECKOUT / f"tests/fixtures/{COMMIT}.json"
COPY_DATASTORE = "import sqlite3, sys; sqlite3.connect(sys.argv[1]).backup(sqlite3.connect(sys.argv[2]))"


def run_that_commit(folder):
    """Its controller is killed, and the server loses power, between killall and the swap."""
    home = folder / "ansible_collections/evenkeel/cluster"
    home.mkdir(parents=True)
    archive = subprocess.run(["git", "archive", COMMIT], cwd=CHECKOUT, capture_output=True, check=True).stdout
    subprocess.run(["tar", "x", "-C", home], input=archive, check=True)
    traps.install()
    traps.arm("server", "killed")
    run = Playbook(folder, version=K3S_NEW, env={"ANSIBLE_COLLECTIONS_PATH": folder})
    until("the killall", lambda: traps.victim("server", "killed", together=1) or run.is_silent, 600)
    assert "evenkeel.cluster.upgrade_node" in run.output, run.output
    run.kill()
    machine.cut_power(Node(SERVER))
    traps.disarm()
    until("the API", lab.lease, 180)


def read_records():
    lease, paths = lab.lease(), f"/var/lib/evenkeel/*.json {DATA}/evenkeel/backups/*/backup.json"
    annotations = lab.nodes()[SERVER]["metadata"]["annotations"]
    return {
        "lease": {"annotations": lease["metadata"]["annotations"], "spec": lease["spec"]},
        "node": {key: text for key, text in annotations.items() if key.startswith("evenkeel")},
        "files": {path: lab.ssh(SERVER, f"cat {path}") for path in lab.ssh(SERVER, f"ls {paths}").split()},
    }


def write_records(records):
    """A backup's data fits only the cluster that it was taken from, so that part of it is made here."""
    metadata = {"name": "evenkeel", "namespace": "kube-system", "annotations": records["lease"]["annotations"]}
    lease = {"apiVersion": "coordination.k8s.io/v1", "kind": "Lease", "metadata": metadata}
    kube.kubectl("create", "--filename=-", stdin=json.dumps({**lease, "spec": records["lease"]["spec"]}))
    for path, text in records["files"].items():
        folder, record = path.rpartition("/")[0], json.loads(text)
        lab.ssh(SERVER, f"mkdir -p {folder}")
        for name in record.get("sums", ()):
            lab.ssh(SERVER, f"python3 -c '{COPY_DATASTORE}' {DATA}/server/db/state.db {folder}/{name}")
            lab.ssh(SERVER, f"cp {DATA}/server/token {folder}")
            record["sums"][name] = lab.ssh(SERVER, f"sha256sum {folder}/{name}").split()[0]
        lab.ssh(SERVER, f"cat >{path}", json.dumps(record))
    cordon = {"metadata": {"annotations": records["node"]}, "spec": {"unschedulable": True}}
    kube.kubectl("patch", "node", SERVER, "--field-manager=evenkeel", "--type=merge", f"--patch={json.dumps(cordon)}")


def test_the_unfinished_server_is_finished(tmp_path, runs):
    lab.leave_note("before")
    if os.environ.get("RECORD_RELEASE"):
        run_that_commit(tmp_path)
        text = json.dumps(read_records(), indent=2).replace(f"@{socket.gethostname()}/", "@controller/")
        FIXTURE.write_text(f"{text}\n")
    else:
        write_records(json.loads(FIXTURE.read_text()))
    runs["backup"] = lab.ssh(SERVER, f"ls {DATA}/evenkeel/backups")
    lab.leave_note("after")
    run = Playbook(tmp_path, version=K3S_NEW).succeeds()
    assert "Taking over from" in run.output
    assert run.report["nodes"][0]["reason"] == "an earlier run left it unfinished"
    assert (set(lab.versions().values()), lab.traces()) == ({K3S_NEW}, [])


def test_the_backup_is_restored(tmp_path, runs):
    """The server had not left its old release, so the upgrade has taken a newer backup too."""
    older = {"confirm_rollback": runs["backup"], "waivers": f"backup-older:{runs['backup']}"}
    Playbook(tmp_path, name="rollback", artifacts=None, **older).succeeds()
    assert (set(lab.versions().values()), lab.notes(), lab.traces()) == ({K3S_OLD}, ["before"], [])
