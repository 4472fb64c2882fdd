"""Real runs of ansible-playbook. Without a version they stop at their input, and so need no host."""

import json
import signal
import socket
import subprocess
from pathlib import Path

import pytest
import yaml

from helpers import hooks, reports
from helpers.clusters import NEW
from helpers.environments import playbook_program
from labkit.support import until

UPGRADE, NO_VERSION = "evenkeel.cluster.upgrade", "evenkeel_version"
IMPORT = {"ansible.builtin.import_playbook": UPGRADE}
# With --start-at-task, Ansible gathers facts whatever the play says.
OWN_PLAY = {
    "hosts": "all",
    "gather_facts": False,
    "ignore_unreachable": True,
    "tasks": [{"name": "Mine", "debug": {}, "tags": "web"}],
}


@pytest.fixture(autouse=True)
def port(tmp_path, monkeypatch):
    """The hosts are a port of this test's own, which refuses every connection."""
    monkeypatch.chdir(tmp_path)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        write_inventory(closed.getsockname()[1])
        yield closed.getsockname()[1]


def write_inventory(port, **of_the_agent):
    host = {"ansible_host": "127.0.0.1", "ansible_port": port}
    hosts = {"server-1": host, "agent-1": {**host, **of_the_agent}}
    Path("hosts.yml").write_text(yaml.safe_dump({"all": {"hosts": hosts}}, sort_keys=False))


def start(*words):
    streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    return subprocess.Popen([playbook_program(), "-i", "hosts.yml", *words], text=True, **streams)


def run(*words):
    process = start(*words)
    said = process.communicate(timeout=120)[0]
    return process.returncode, " ".join(said.split())


def report():
    return reports.checked(json.loads(Path("evenkeel-report/report.json").read_text()))


def refused():
    return {each["object"]: each for failure in report()["failures"] for each in failure["findings"]}


def playbook(*entries):
    Path("site.yml").write_text(yaml.safe_dump(list(entries)))
    return "site.yml"


def test_unknown_extra_variables_are_refused_with_what_to_use_however_they_are_given():
    earlier = {"summary": "There is no variable {{ 'evenkeel_dry_run' }}."}
    Path("vars.yml").write_text(yaml.safe_dump({"evenkeel_ticket": 1, "evenkeel_result": earlier}))
    typed = ["evenkeel_dry_run=true", "evenkeel_skip_nodes=agent-1", "@vars.yml", '{"evenkeel_hook": {"changed": 1}}']
    typed += [f"evenkeel_version={NEW}", "evenkeel_exclude_nodes=server-1, agent-1"]
    assert run(UPGRADE, *(f"--extra-vars={each}" for each in typed))[0] == 2
    found = {name.removeprefix("evenkeel_"): each["remedy"] for name, each in refused().items()}
    assert set(found) == {"dry_run", "skip_nodes", "ticket", "hook", "exclude_nodes"}
    assert "--check" in found["dry_run"]
    assert "evenkeel_exclude_nodes" in found["skip_nodes"]


def test_a_playbook_that_needs_no_version_refuses_an_unknown_extra_variable_too():
    status, said = run("evenkeel.cluster.rollback", "-e", "evenkeel_force=true")
    assert (status, list(refused())) == (2, ["evenkeel_force"]), said


def test_extra_variables_and_tags_that_any_hosts_variables_or_hooks_use_are_the_users_own(tmp_path, port):
    hook = hooks.write(tmp_path, "hook", {"debug": {"msg": "{{ evenkeel_ticket }}"}, "tags": "tell-chat"})
    write_inventory(port, evenkeel_soak="{{ evenkeel_slow }}", evenkeel_hook_patch=str(hook))
    typed = "evenkeel_slow=1h evenkeel_ticket=7 evenkeel_team=a evenkeel_waivers=variable-unknown:evenkeel_team"
    run(UPGRADE, "-e", f"{typed} evenkeel_version={NEW}", "--skip-tags=tell-chat,molecule-notest")
    assert {each["id"] for each in refused().values()} == {"host-unreachable"}


def test_gates_that_are_nested_too_deeply_or_too_long_values_are_refused_with_a_report():
    Path("vars.json").write_text(json.dumps({"evenkeel_gates": "[" * 2000, "evenkeel_window": "a " * 500_000}))
    assert run(UPGRADE, "-e", "@vars.json")[0] == 2
    assert set(refused()) == {"evenkeel_gates", "evenkeel_window"}


@pytest.mark.parametrize(
    "choice", ["--tags upgrade", "--tags never", "--skip-tags untagged", "--skip-tags all", "--start-at-task Drain"]
)
def test_a_choice_that_skips_the_playbook_is_refused(choice):
    status, said = run(UPGRADE, *choice.split())
    assert status != 0
    assert f"Nothing was done: with {choice}," in said


def test_tags_from_the_environment_are_refused_through_a_wrapper_too(monkeypatch):
    monkeypatch.setenv("ANSIBLE_RUN_TAGS", "upgrade")
    status, said = run(playbook(IMPORT))
    assert status != 0
    assert "Nothing was done: with --tags upgrade," in said


def test_skipping_a_tag_that_no_task_has_starts_no_upgrade():
    assert run(UPGRADE, "--skip-tags=always,drain", "-e", f"evenkeel_version={NEW}")[0] == 2
    assert "--skip-tags always,drain would skip nothing" in refused()["--skip-tags"]["problem"]


def test_an_import_runs_to_its_report_when_its_tag_is_selected():
    assert run(playbook(OWN_PLAY, {**IMPORT, "tags": "cluster"}), "--tags=cluster", "--skip-tags=web")[0] == 2
    assert list(refused()) == [NO_VERSION]


@pytest.mark.parametrize(
    ("entries", "choice"),
    [
        ([{**IMPORT, "tags": "cluster"}], "--tags=web"),
        ([IMPORT, OWN_PLAY], "--tags=web"),
        ([IMPORT, OWN_PLAY], "--start-at-task=Mine"),
    ],
)
def test_an_import_that_the_user_did_not_select_is_skipped_with_one_line(entries, choice):
    status, said = run(playbook(*entries), choice)
    assert (status, said.count("this playbook is skipped"), "TASK [Mine]" in said) == (0, 1, OWN_PLAY in entries)
    assert not Path("evenkeel-report").exists()


@pytest.mark.parametrize("option", ["--list-tasks", "--list-hosts", "--syntax-check"])
def test_listing_works_with_any_tags(option):
    status, said = run("evenkeel.cluster.status", option, "--tags=upgrade")
    assert (status, "skipped" in said) == (0, False)


@pytest.mark.parametrize("where", [{}, {"delegate_to": "agent-1"}])
def test_a_hook_that_cannot_reach_its_host_is_named_in_a_failed_report(tmp_path, where):
    hook = hooks.write(tmp_path, "hook", {"raw": "true", **where}, {"name": "Later", "debug": {}})
    status, said = run(UPGRADE, "-e", f"evenkeel_hook_on_failure={hook}")
    assert (status, "Later]" in said) == (4, False)
    assert [each["step"] for each in report()["failures"]] == ["check", "hook on_failure"]
    assert "[hook-failed] evenkeel_hook_on_failure did not finish" in said


def test_ctrl_c_leaves_a_failed_report():
    # A shell's background job ignores Ctrl-C, and would pass that on to ansible-playbook.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        write_inventory(silent.getsockname()[1])
        process = start(UPGRADE, "-e", f"evenkeel_version={NEW}")
        silent.settimeout(60)
        # Python drops a Ctrl-C that comes while Ansible forks a worker, so both must be at work.
        with silent.accept()[0], silent.accept()[0]:
            process.send_signal(signal.SIGINT)
            until("the report", Path("evenkeel-report/report.json").exists)
    process.communicate(timeout=60)
    assert (report()["status"], refused()["cluster"]["id"]) == ("failed", "run-interrupted")
    assert process.returncode != 0
