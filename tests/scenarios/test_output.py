"""What an operator reads: a whole upgrade with the callback, and the last lines of five failures."""

import re
import shlex

import pytest

from helpers import hooks, lab, releases
from helpers.lab import NEW, OLD
from helpers.playbook import Playbook
from labkit import kube, machine, release, sample_app
from labkit.commands import Command
from labkit.places import Node

FIRST = "v1.32.2+rke2r1"
SERVERS, AGENTS, OPTIONS = 1, 1, {"version": FIRST}
CALLBACK = {"ANSIBLE_STDOUT_CALLBACK": "evenkeel.cluster.progress"}
AGAIN = "When that is fixed, run this:"


def ends_with(run, *texts):
    last = "\n".join(run.fails().output.splitlines()[-20:])
    print(last)
    assert [text for text in (*texts, AGAIN, "ansible-playbook -i") if text not in last] == [], run.output


def test_with_the_callback_an_upgrade_of_two_nodes_takes_at_most_60_lines(tmp_path):
    sample_app.deploy()
    run = Playbook(tmp_path, version=OLD, artifacts=release.folder_of(OLD), cluster_name="shop", env=CALLBACK)
    progress = r"\S+ (\[.*left\] )?\S+: .* \(\d\w*( of \w+)?\)"
    lines = [line for line in run.succeeds().output.splitlines() if not re.match(progress, line)]
    assert len(lines) <= 60, run.output
    assert "It rests on a guess" in run.output
    assert re.search(r"(?m)^\d\d:\d\d:\d\d Node 2 of 2: agent-1, .* \[1/2 done, ~\w+ left\]$", run.output), run.output
    assert (run.report["cluster"], all(x["out_of_service_seconds"] for x in run.report["nodes"])) == ("shop", True)
    assert f"evenkeel_confirm_rollback={run.report['backups'][0]['id']}" in run.report["commands"]["rollback"]


def test_the_next_plan_rests_on_that_run_and_is_a_change_request(tmp_path):
    run = Playbook(tmp_path, name="preflight").succeeds()
    assert re.fullmatch(r"this cluster's runs up to \S+, which took .* each agent", run.report["estimate"]["basis"])
    titles = re.findall("(?m)^## (.*)", (tmp_path / "evenkeel-report/report.md").read_text())
    assert titles == ["Route", "Plan", "Who will notice", "Checks", "Warnings", "The way back"]


@pytest.mark.parametrize("env", [{}, CALLBACK])
def test_a_blocker(tmp_path, env):
    kube.kubectl("cordon", "agent-1")
    run = Playbook(tmp_path, env=env)
    ends_with(run, "before anything was changed", "agent-1 is cordoned.", "The API is up", "kubectl uncordon agent-1")
    kube.kubectl("uncordon", "agent-1")


def test_a_hook_that_fails(tmp_path):
    hook = hooks.write(tmp_path, "hook", {"ansible.builtin.fail": {"msg": "not tonight"}})
    run = Playbook(tmp_path, hook_after_drain=hook, env=CALLBACK)
    ends_with(run, "All 2 nodes are Ready and not cordoned", f"server-1 is unchanged on {OLD}", "not tonight")


def test_a_server_that_has_written_to_etcd_and_crashes(tmp_path):
    run = Playbook(tmp_path, artifacts=releases.behind_link(tmp_path, NEW, "fails-in-migration"), env=CALLBACK)
    ends_with(run, "THE API IS DOWN", "server-1 is unfinished", "[not-started]", "evenkeel_confirm_rollback=")
    releases.behind_link(tmp_path, NEW, "")
    pasted = Command([*shlex.split(run.report["commands"]["again"]), "-eevenkeel_stop_after=1"], tmp_path, {})
    assert (pasted.wait(), lab.versions()["server-1"]) == (0, NEW), pasted.output


def test_an_agent_that_is_reverted(tmp_path):
    run = Playbook(tmp_path, artifacts=release.folder_of(NEW, "exits-at-start"))
    ends_with(run, "The API is up", f"agent-1 was reverted to {OLD}, and is in service again", "[not-started]")


def test_a_host_that_is_off(tmp_path):
    with machine.switched_off(Node("agent-1")):
        ends_with(Playbook(tmp_path, env=CALLBACK), "before anything was changed", "Cannot reach agent-1")
