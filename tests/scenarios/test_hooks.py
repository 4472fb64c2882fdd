"""The example hooks against a real HAProxy, and hooks that fail, hang or take long."""

import json

import pytest

from helpers import hooks, lab
from helpers.hooks import EXAMPLES
from helpers.lab import K3S_NEW, K3S_OLD
from helpers.playbook import Playbook
from labkit import processes, software

SERVERS, AGENTS, OPTIONS = 1, 2, {"version": K3S_OLD}
MOMENTS = (
    "before_run",
    "before_drain",
    "after_drain",
    "patch",
    "after_start",
    "after_uncordon",
    "at_end",
    "on_failure",
)
DOWNLOADS = [software.haproxy]
FAIL = {"name": "Check", "ansible.builtin.fail": {"msg": "<b>It is broken.</b>"}}


def upgrade(folder, *flags, **variables):
    return Playbook(folder, *flags, version=K3S_NEW, **variables)


@pytest.fixture
def balancer(tmp_path):
    with hooks.haproxy(tmp_path, lab.nodes()) as (url, drained):
        flag = f"--extra-vars={json.dumps({'haproxy_stats_url': url, 'haproxy_backend': 'ingress'})}"
        moments = ("hook_before_drain", "hook_after_uncordon", "hook_on_failure")
        yield flag, dict.fromkeys(moments, EXAMPLES / "load_balancer.yml"), drained


def test_a_hook_that_is_missing_or_is_no_list_of_tasks_is_refused_before_any_change(tmp_path):
    misspelt = hooks.write(tmp_path, "misspelt", {"ansible.builtin.dbug": {}})
    play = hooks.write(tmp_path, "play", {"hosts": "all", "tasks": []})
    run = upgrade(tmp_path, hook_after_start=f"{misspelt},{play}", hook_on_failure="absent.yml")
    run.fails(
        "ansible.builtin.dbug", "not a list of tasks", "absent.yml, which is not a file", "Failed before anything"
    )


def test_check_mode_runs_no_hook(tmp_path):
    failing = {f"hook_{moment}": hooks.write(tmp_path, "fail", FAIL) for moment in MOMENTS}
    upgrade(tmp_path, "--check", **failing).succeeds()


def test_a_hook_that_fails_before_the_run_stops_it_before_the_first_node(tmp_path):
    secret = hooks.write(tmp_path, "secret", {**FAIL, "no_log": True})
    run = upgrade(tmp_path, hook_before_run=secret).fails("[hook-failed]", "restarted no node")
    assert "broken" not in json.dumps(run.report)
    assert lab.traces() == []


def test_after_a_hook_that_hangs_the_unchanged_node_goes_back_into_service_and_the_balancer(tmp_path, balancer):
    flag, moments, drained = balancer
    run = upgrade(tmp_path, flag, **moments, hook_after_drain=hooks.holding(tmp_path), hook_timeout=15)
    run.says("HELD")
    assert (drained(), lab.cordoned()) == (["server-1"], ["server-1"])
    run.fails("server-1: hook after_drain failed", "is unchanged")
    assert (drained(), lab.traces()) == ([], [])


def test_a_long_hook_keeps_the_lock_until_its_run_is_killed(tmp_path):
    first = upgrade(tmp_path, hook_before_drain=hooks.holding(tmp_path))
    first.says("HELD")
    (tmp_path / "second").mkdir()
    upgrade(tmp_path / "second").fails("[lock-held]")
    hooks.kill_held(first, tmp_path)
    upgrade(tmp_path / "second", "--check").succeeds()


def test_a_hook_that_cannot_reach_its_host_fails_the_report_and_lets_no_node_go_on(tmp_path):
    lost = {"ansible.builtin.ping": {}, "delegate_to": "agent-2", "vars": {"ansible_port": 1}}
    before = processes.services()
    run = upgrade(tmp_path, hook_before_drain=hooks.write(tmp_path, "lost", lost, FAIL))
    assert run.wait() != 0
    assert (run.report["status"], run.blockers()) == ("failed", {"hook-failed:server-1"})
    assert run.results() == {"server-1": "failed", "agent-1": "not-started", "agent-2": "not-started"}
    assert "evenkeel_hook_before_drain did not finish" in run.output
    assert "It is broken" not in run.output
    assert (processes.services(), lab.cordoned()) == (before, [])


def test_a_smoke_test_that_fails_keeps_the_node_out_of_the_balancer_and_the_next_waiting(tmp_path, balancer):
    flag, moments, drained = balancer
    moments["hook_after_uncordon"] = f"{EXAMPLES / 'smoke_test.yml'},{moments['hook_after_uncordon']}"
    with hooks.webhook() as (url, _):
        smoke = f"--extra-vars=smoke_test_url={url} smoke_test_text=welcome smoke_test_tries=1"
        run = upgrade(tmp_path, flag, smoke, **moments).fails("Check that the application answers", "is unfinished")
    assert (drained(), run.results()["agent-1"]) == (["server-1"], "not-started")


def test_the_rerun_repeats_that_hook_and_each_comes_at_its_moment(tmp_path):
    seen = []

    def look(text):
        node = text.split()[-1]
        seen.append((text.partition(": ")[2], node in lab.cordoned(), lab.versions().get(node) == K3S_NEW))

    with hooks.webhook(look) as (url, texts), hooks.webhook() as (application, _):
        moments = {f"hook_{moment}": EXAMPLES / "chat.yml" for moment in MOMENTS}
        moments["hook_after_uncordon"] = f"{EXAMPLES / 'smoke_test.yml'},{EXAMPLES / 'chat.yml'}"
        urls = f"--extra-vars=chat_webhook_url={url} smoke_test_url={application} smoke_test_text=ok"
        run = upgrade(tmp_path, urls, **moments, stop_after=2).succeeds()
    assert seen[:-1] == [
        ("before_run", False, False),
        ("after_start server-1", False, True),
        ("after_uncordon server-1", False, True),
        ("before_drain agent-1", False, False),
        ("after_drain agent-1", True, False),
        ("patch agent-1", True, False),
        ("after_start agent-1", True, True),
        ("after_uncordon agent-1", False, True),
    ]
    assert texts[-1].startswith("Paused, as evenkeel_stop_after is 2")
    assert "hook patch" in [step["step"] for step in run.report["steps"]]


def test_a_hook_that_fails_at_the_end_fails_the_report_and_is_told(tmp_path):
    with hooks.webhook() as (url, texts):
        ends = {"hook_at_end": hooks.write(tmp_path, "fail", FAIL), "hook_on_failure": EXAMPLES / "chat.yml"}
        run = upgrade(tmp_path, f"--extra-vars=chat_webhook_url={url}", **ends).fails("hook at_end failed")
    assert (run.report["status"], lab.traces(), set(lab.versions().values())) == ("failed", [], {K3S_NEW})
    assert "&lt;b&gt;It is broken" in texts[0]
    assert not (tmp_path / "evenkeel-report/earlier").exists()
