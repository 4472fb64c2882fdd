import shlex
from dataclasses import asdict

import pytest

from plugins.module_utils.rules.findings import Finding
from plugins.module_utils.rules.plans.node_states import UNFINISHED
from plugins.module_utils.rules.reports import commands, fleets, summaries
from plugins.module_utils.rules.reports.commands import Command

FINDINGS = [asdict(Finding("id", "file", "It is wrong.\nA line of its log.", "fix it."))]
BACKUP = {"id": "20260314T021100Z", "taken": "2026-03-14T02:11:00Z"}


def node(name, **changes):
    role = name.partition("-")[0]
    found = {"name": name, "role": role, "before": "old", "after": "old", "ready": True, "cordoned": False}
    return {**found, "result": "not-started", **changes}


def failed(*nodes, subjects=("server-1",), state="", **changes):
    failures = [
        {"subject": x, "headline": f"{x}: restart failed", "findings": FINDINGS, "state": state} for x in subjects
    ]
    run = {"playbook": "upgrade", "status": "failed", "changed": True, "locked": True, "target": "new", "api": "up"}
    more = {"findings": [], "backups": [BACKUP], "commands": {"again": "AGAIN", "rollback": "BACK"}}
    return {**run, **more, "nodes": list(nodes), "failures": failures, **changes}


def test_a_failure_gives_the_state_then_the_cause_and_then_the_commands():
    broken = node("server-1", after="new", ready=False, cordoned=True, result="failed")
    report = failed(broken, node("agent-1"), node("agent-2"), state="server-1 is unfinished.")
    assert summaries.summary(report).splitlines() == [
        "Failed. 0 of 3 nodes run new.",
        "Now: server-1 is cordoned and NotReady. The other 2 nodes are Ready and not cordoned. The API is up."
        " server-1 is unfinished.",
        "Cause: server-1: restart failed",
        "  [id] It is wrong.",
        "    A line of its log.",
        "    Next: fix it.",
        "When that is fixed, run this:",
        "  AGAIN",
        "Or restore the backup of 2026-03-14 02:11 UTC, which stops the whole cluster meanwhile:",
        "  BACK",
    ]


def test_without_the_api_no_node_is_called_ready():
    report = failed(node("server-1", after=None, ready=None, cordoned=None), api="down")
    assert summaries.now(report) == "THE API IS DOWN, or cannot be reached from here."
    assert summaries.summary(report).endswith("AGAIN")


def test_a_rollback_is_offered_for_an_unfinished_server_whose_kubelet_has_not_reported():
    assert summaries.summary(failed(node("server-1"), state=f"server-1 {UNFINISHED}")).endswith("BACK")


def test_no_rollback_is_offered_while_every_server_has_its_old_release():
    assert summaries.summary(failed(node("server-1"))).endswith("AGAIN")


def test_a_command_that_is_itself_the_cause_is_not_offered_again():
    assert "AGAIN" not in summaries.summary(failed(subjects=["input"]))


@pytest.mark.parametrize(("others", "command"), [([], "AGAIN -e evenkeel_confirm_rollback=b1"), (FINDINGS, "AGAIN")])
def test_a_rollbacks_command_has_the_confirmation_only_if_nothing_else_is_in_the_way(others, command):
    report = failed(playbook="rollback", changed=False)
    report["failures"][0]["findings"] = [asdict(Finding("rollback-unconfirmed", "b1", "Confirm it.")), *others]
    assert summaries.failure(report).splitlines()[-1] == f"  {command}"


def test_what_many_hosts_failed_on_is_said_once():
    assert summaries.summary(failed(subjects="abc")).count("Cause: a: restart failed (likewise b, c)") == 1


def test_ansibles_error_repeats_the_state_the_cause_and_the_command_in_one_line():
    assert summaries.error(failed(node("server-1", cordoned=True))) == (
        "Failed. 0 of 1 nodes run new. server-1 is cordoned. The API is up. Cause: server-1: restart failed [id]"
        " It is wrong. (more above) Next: fix it. When that is fixed, run this: AGAIN"
    )


def typed(**variables):
    return Command(["upgrade.yml"], ["-i", "my hosts"], ["--limit", "a"], ["@change.yml", variables])


def test_the_command_can_be_pasted():
    command = typed(
        evenkeel_window=["Sat 22:00-04:00 UTC", "Sun 1:00-2:00 UTC"],
        evenkeel_waivers=["a:b", "c:*"],
        evenkeel_soak=None,
    )
    assert shlex.split(commands.again(command)) == [
        *("ansible-playbook", "-i", "my hosts", "upgrade.yml", "-e", "@change.yml"),
        *(
            "-e",
            'evenkeel_window="Sat 22:00-04:00 UTC;Sun 1:00-2:00 UTC"',
            "-e",
            "evenkeel_waivers=a:b,c:*",
            "-e",
            "evenkeel_soak=",
            "--limit",
            "a",
        ),
    ]


@pytest.mark.parametrize(
    "variables",
    [
        {"ansible_become_password": "hunter2"},
        {"chat_url": "https://chat.example/hunter2"},
        {"evenkeel_artifacts": "https://me:hunter2@mirror.example"},
        {"evenkeel_artifacts": "https://hunter2@mirror.example"},
        {"evenkeel_artifacts": "https://mirror.example/hunter2/rke2"},
        {"evenkeel_channel_url": "https://mirror.example/?sig=hunter2"},
        {"evenkeel_gates": [{"prometheus": "https://p.example/hunter2"}]},
        {"_raw_params": "hunter2"},
    ],
)
def test_no_command_shows_what_could_be_a_secret(variables):
    assert "hunter2" not in commands.again(typed(**variables)) + commands.rollback(typed(**variables), "ID")


def test_the_rollback_takes_the_whole_cluster_and_none_of_the_upgrades_choices():
    command = typed(
        evenkeel_version="v1.33", evenkeel_reboot="always", evenkeel_hosts="prod", site="x", ansible_user="ops"
    )
    assert commands.rollback(command, "ID") == (
        "ansible-playbook -i 'my hosts' evenkeel.cluster.rollback -e @change.yml -e evenkeel_hosts=prod"
        " -e site=... -e ansible_user=ops -e evenkeel_confirm_rollback=ID"
    )


@pytest.mark.parametrize(
    ("given", "groups", "name"),
    [
        ("shop", {"prod": ["s", "a"]}, "shop"),
        ("", {"all": ["s", "a"], "prod_servers": ["s"], "prod_agents": ["a"]}, "prod"),
        ("", {"k3s_cluster": ["s", "a"], "servers": ["s"], "agents": ["a"]}, "s"),
    ],
)
def test_a_cluster_is_named_as_the_user_says_or_after_its_group_or_its_first_server(given, groups, name):
    assert fleets.name_of(given, ["s", "a"], groups) == name
