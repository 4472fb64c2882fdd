"""Two etcd members, and no agents."""

from helpers import lab
from helpers.lab import NEW
from helpers.playbook import Playbook
from labkit import kube
from labkit.observer import Observer

SERVERS, AGENTS = 2, 0


def test_two_members_need_consent(tmp_path):
    Playbook(tmp_path).fails("the API will be down for a time", "evenkeel_allow_downtime=true")
    assert lab.traces() == []


def test_with_consent_both_are_upgraded_and_a_waived_cordon_stays(tmp_path):
    kube.kubectl("cordon", "server-2")
    with Observer() as observer:
        run = Playbook(tmp_path, allow_downtime="true", waivers="node-cordoned:server-2").succeeds()
    assert observer.verdict.restarted == run.plan
    assert observer.verdict.old_processes == []
    assert lab.versions() == {"server-1": NEW, "server-2": NEW}
    assert lab.traces() == ["server-2"]
    assert [each["id"] for each in run.report["findings"] if each["severity"] == "waived"] == ["node-cordoned"]
