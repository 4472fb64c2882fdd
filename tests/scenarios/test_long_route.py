"""K3s on SQLite goes up four minor versions, so that its agents must follow once. Planned stops pause it."""

from functools import partial

import pytest

from helpers import lab, releases
from helpers.playbook import Playbook
from labkit import kube, sample_app, software
from labkit.observer import Observer

START, *HOPS = (f"v{each}+k3s1" for each in ("1.30.3", "1.31.4", "1.32.3", "1.33.4", "1.34.3"))
SERVERS, AGENTS, OPTIONS = 1, 2, {"version": START}
DOWNLOADS = [partial(software.kubernetes, each) for each in ("1.31.4", "1.34.3")]


@pytest.fixture
def upgrade(tmp_path):
    return partial(Playbook, tmp_path, version=HOPS[-1], artifacts=releases.by_name(tmp_path / "folder", *HOPS))


def on(server, agents):
    return {"server-1": server, "agent-1": agents, "agent-2": agents}


def test_an_agent_that_would_fall_too_far_behind_cannot_be_left_out(upgrade):
    assert upgrade(exclude_nodes="agent-2").fails().blockers() == {"version-skew:agent-2"}


def test_a_canary_pauses_before_the_next_hop_and_its_backup(upgrade):
    sample_app.deploy()
    run = upgrade(stop_after=1).succeeds()
    assert (run.report["status"], lab.versions(), lab.traces()) == ("paused", on(HOPS[0], START), [])
    assert run.results() == {"server-1": "partly-upgraded", "agent-1": "pending", "agent-2": "pending"}
    assert [each["target"] for each in run.report["backups"]] == [HOPS[0]]
    assert f"the upgrade to {HOPS[-1]}" in upgrade(name="status").succeeds().output


def test_a_selector_pauses_where_the_agents_would_have_to_follow(upgrade):
    kube.kubectl("label", "node", "server-1", "canary=yes")
    with Observer() as observer:
        run = upgrade(node_selector="canary=yes").succeeds()
    assert observer.verdict.safe, observer.verdict
    assert (run.report["status"], lab.versions(), lab.traces()) == ("paused", on(HOPS[2], START), [])


def test_the_agents_follow_together_and_then_all_go_to_the_target(upgrade):
    with Observer(2) as observer:
        run = upgrade(max_unavailable=2).succeeds()
    assert (observer.verdict.safe, len(observer.verdict.most_out)) == (True, 2), observer.verdict
    assert [hop["restarted"] for hop in run.report["route"]] == [["agent-1", "agent-2"], sorted(lab.nodes())]
    assert (lab.versions(), lab.traces()) == (on(HOPS[-1], HOPS[-1]), [])
    assert {node["origin"] for node in run.report["nodes"]} == {START}
    assert len(lab.ssh("server-1", "ls /var/lib/rancher/k3s/evenkeel/backups").split()) == len(HOPS)
