"""The callback, in real runs whose hosts refuse every connection."""

import os
import pty
import re
import socket
import subprocess
from pathlib import Path
from types import SimpleNamespace

import pytest
import yaml

from helpers import hooks
from helpers.clusters import NEW
from helpers.environments import playbook_program
from labkit.places import CHECKOUT
from plugins.plugin_utils import ansible_internals

UPGRADE, VERSION = "evenkeel.cluster.upgrade", f"-eevenkeel_version={NEW}"
PROXY = "--ssh-common-args=-oSetEnv=A=hunter2"


@pytest.fixture(autouse=True)
def _callback(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("ANSIBLE_STDOUT_CALLBACK", "evenkeel.cluster.progress")
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        host = {"ansible_host": "127.0.0.1", "ansible_port": closed.getsockname()[1]}
        Path("hosts.yml").write_text(yaml.safe_dump({"all": {"hosts": {"server-1": host, "agent-1": host}}}))
        yield


def run(*words):
    streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    done = subprocess.run([playbook_program(), "-i", "hosts.yml", *words], text=True, check=False, **streams)
    return done.returncode, done.stdout


def test_a_failure_ends_with_its_cause_and_a_command_and_has_no_banner():
    status, output = run(UPGRADE, VERSION, "-eansible_become_password=hunter2", "--limit=all", PROXY)
    assert (status, re.findall("PLAY|TASK|skipping|fatal|hunter2", output)) == (2, []), output
    assert re.search(r"^\d\d:\d\d:\d\d failed: \[server-1\]", output, re.MULTILINE), output
    assert "[host-unreachable] Cannot reach agent-1" in output
    variables = f"-e evenkeel_version={NEW} -e ansible_become_password=..."
    assert f"hosts.yml --ssh-common-args=... {UPGRADE} {variables} --limit all\n" in output


def test_what_a_hook_prints_and_its_failure_are_shown(tmp_path):
    tasks = {"name": "Say it", "debug": {"msg": "from my hook"}}, {"name": "Break", "fail": {"msg": "my hook broke"}}
    status, output = run(UPGRADE, VERSION, f"-eevenkeel_hook_on_failure={hooks.write(tmp_path, 'hook', *tasks)}")
    assert (status, re.findall(r"TASK \[.*?([\w ]+)\]", output)) == (2, [" Say it", " Break"]), output
    assert '"msg": "from my hook"' in output
    assert re.search("fatal: .*my hook broke", output), output


@pytest.mark.parametrize(
    ("path", "is_ours"),
    [
        ("playbooks/upgrade.yml", True),
        ("roles/node/tasks/main.yml", True),
        ("playbooks/notify.yml", False),
        ("playbooks/hooks/upgrade.yml", False),
        ("roles/notify/tasks/main.yml", False),
    ],
)
def test_a_hook_that_is_kept_in_the_checkout_is_the_users(path, is_ours):
    task = SimpleNamespace(get_path=lambda: f"{CHECKOUT / path}:3")
    assert ansible_internals.is_the_collections(task) == is_ours


def test_the_users_own_plays_look_as_they_always_do():
    play = {"name": "Mine", "hosts": "localhost", "gather_facts": False, "tasks": [{"debug": {}}, {"fail": {}}]}
    Path("site.yml").write_text(yaml.safe_dump([play]))
    shown = run("site.yml")
    del os.environ["ANSIBLE_STDOUT_CALLBACK"]
    assert shown == run("site.yml")


def test_with_v_nothing_is_left_out():
    assert "PLAY RECAP" in run(UPGRADE, "-v")[1]


def test_a_terminal_gets_colour_and_the_live_line_is_erased_before_each_other_line():
    screen, device = pty.openpty()
    words = [playbook_program(), "-i", "hosts.yml", UPGRADE]
    subprocess.run(words, stdin=subprocess.DEVNULL, stdout=device, env={**os.environ, "TERM": "xterm"}, check=False)
    shown = os.read(screen, 1 << 16).decode()
    os.close(screen)
    os.close(device)
    assert re.search(r"\x1b\[K\r\x1b\[0;31m\d\d:\d\d:\d\d Failed before anything was changed", shown), shown


def test_it_is_on_in_the_checkout(monkeypatch, tmp_path):
    monkeypatch.delenv("ANSIBLE_STDOUT_CALLBACK")
    monkeypatch.delenv("ANSIBLE_COLLECTIONS_PATH")
    words = [playbook_program(), "-i", tmp_path / "hosts.yml", "upgrade.yml", f"-eevenkeel_report_dir={tmp_path}"]
    output = subprocess.run(words, cwd=CHECKOUT, stdin=subprocess.DEVNULL, capture_output=True, check=False).stdout
    assert (b"evenkeel_version is not set" in output, b"PLAY" in output) == (True, False), output
