"""One node, with the older Longhorn API."""

from helpers import lab, storage
from helpers.playbook import Playbook
from helpers.storage import Volume
from labkit import kube
from labkit.support import LabError, until

SERVERS, AGENTS = 1, 0
OPTIONS = {"extras": ["longhorn-v1beta1"]}


def test_with_consent_the_workloads_stop_and_detach_before_longhorn_does(tmp_path):
    namespace = lab.Namespace("data")
    volumes = [
        Volume(namespace, "db", "server-1", replicas=1),
        Volume(namespace, "files", "server-1", shared=True, replicas=1),
    ]
    namespace.budget("db", "db", least=1)
    Playbook(tmp_path, "--check").fails("[no-spare-node]", "[volume-last-replica]", "evenkeel_allow_downtime=true")

    run = Playbook(tmp_path, allow_downtime="true").succeeds()
    assert (run.report["status"], lab.traces(), storage.harm()) == ("complete", [], [])
    assert [(volume.status["robustness"], volume.starts) for volume in volumes] == [("healthy", 2)] * 2
    assert all(map(kube.is_ready, namespace.pods().values()))


def test_a_rollback_needs_a_waiver_for_longhorn_and_lets_the_volumes_detach_first(tmp_path):
    backup = lab.ssh("server-1", "ls /var/lib/rancher/rke2/evenkeel/backups")
    run = Playbook(tmp_path, name="rollback", confirm_rollback=backup).fails()
    assert run.blockers() == {"rollback-longhorn:longhorn"}

    counts = []

    def api_is_gone():
        try:
            counts.append(len(kube.get("/apis/storage.k8s.io/v1/volumeattachments")["items"]))
        except LabError:
            return "Killall, and restore the old files" in run.output
        return False

    run = Playbook(tmp_path, name="rollback", confirm_rollback=backup, waivers="rollback-longhorn:longhorn")
    until("the API to stop", api_is_gone, 300)
    assert (counts[0], counts[-1], storage.harm()) == (2, 0, [])
    assert "rollback-longhorn:longhorn" in run.succeeds().warnings()
    assert (lab.versions(), lab.traces()) == ({"server-1": lab.OLD}, [])
