"""One node, with the older Longhorn API."""

from helpers import lab, storage
from helpers.playbook import Playbook
from helpers.storage import Volume
from labkit import kube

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
