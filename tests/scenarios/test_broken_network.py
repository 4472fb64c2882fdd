"""A server and the last agent meet releases under which they are Ready, and their pods do not work."""

import pytest

from helpers import lab, networks, releases
from helpers.lab import NEW, OLD
from helpers.playbook import Playbook
from labkit import sample_app
from labkit.observer import Observer

SERVERS, AGENTS = 1, 2
CAUSES = {
    "pods-cannot-start": ["cannot start", "failed to find plugin"],
    "pods-unreachable": ["reach a pod on another node", "be reached from a pod on another node"],
    "no-services": ["reach the API's Service", "get an answer from cluster DNS"],
}


@pytest.fixture(scope="module")
def upgrade(tmp_path_factory):
    """Always the same command. Only the content of its folder of release files changes."""
    folder = tmp_path_factory.mktemp("run")
    sample_app.deploy()

    def start(fault, *flags):
        return Playbook(folder, *flags, artifacts=releases.behind_link(folder, NEW, fault), start_timeout=45)

    return start


def fails_on(name, upgrade, fault):
    with Observer() as observer:
        run = upgrade(fault).fails(f"{name}: proof failed", *CAUSES[fault])
    assert run.blockers() == {f"node-not-working:{name}"}
    assert observer.verdict.safe, observer.verdict
    assert observer.verdict.restarted == observer.verdict.order_out == [name]
    assert observer.verdict.failed_requests == 0 < observer.verdict.requests
    assert networks.probes() == []
    return run


@pytest.mark.parametrize("fault", CAUSES)
def test_a_server_stays_cordoned_and_is_never_taken_for_the_baseline(upgrade, fault, tmp_path):
    assert "the new release has written to the datastore" in fails_on("server-1", upgrade, fault).output
    assert lab.cordoned() == ["server-1"]
    assert len(networks.baseline()["passed"]["server-1"]) == 5
    run = Playbook(tmp_path, name="verify", version=None, artifacts=None, start_timeout=10).fails(*CAUSES[fault])
    assert {each for each in run.blockers() if "not-working" in each} == {"node-not-working:server-1"}


def test_the_server_is_finished_once_the_fault_is_gone(upgrade):
    run = upgrade("", "--limit=server-1,agent-1").succeeds()
    assert (run.plan, lab.traces()) == (["server-1", "agent-1"], [])


@pytest.mark.parametrize("fault", CAUSES)
def test_the_last_agent_is_reverted_and_proven_again(upgrade, fault):
    run = fails_on("agent-2", upgrade, fault)
    assert f"agent-2 was reverted to {OLD}, and is in service again" in run.output
    own = [each["checks"] for each in run.report["proofs"] if each["moment"] == "one-node"]
    assert [all(each["state"] == "passed" for each in checks.values()) for checks in own] == [False, True]
    assert (lab.versions()["agent-2"], lab.traces()) == (OLD, [])


def test_the_job_is_finished_once_the_fault_is_gone(upgrade, tmp_path):
    assert upgrade("").succeeds().report["status"] == "complete"
    assert (set(lab.versions().values()), lab.traces(), networks.baseline()["job"]) == ({NEW}, [], "")
    Playbook(tmp_path, name="verify", version=None, artifacts=None).succeeds()
