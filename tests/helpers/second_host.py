"""Shows, without opening a connection, how a task would connect to a second host."""

import json
import subprocess

import yaml

ACTION = """
import json, pathlib
from ansible.plugins.action import ActionBase
from ansible_collections.evenkeel.cluster.plugins.plugin_utils.ansible_internals import Context

class ActionModule(ActionBase):
    def run(self, tmp=None, task_vars=None):
        seen = {}
        for name in ("plain", "own"):
            connection = Context(self, task_vars).connect_to(name)._plugin
            seen[name] = [connection.get_option(key) for key in ("host", "remote_user", "password", "ssh_common_args")]
            seen[name].append(connection.become and connection.become.get_option("become_pass"))
        pathlib.Path("seen.json").write_text(json.dumps(seen))
        return {}
"""


def _host(name, **more):
    return {"ansible_user": name, "ansible_password": f"{name}-ssh", "ansible_become_password": f"{name}-sudo", **more}


def assert_each_host_gets_its_own_settings(folder, program):
    hosts = {
        "task": _host("task", ansible_ssh_common_args="-J task"),
        "delegate": _host("delegate"),
        "plain": {"ansible_ssh_common_args": "{{ absent | default(omit) }}"},
        "own": _host("own", ansible_host="{{ inventory_hostname }}.invalid", ansible_ssh_common_args="-J own"),
    }
    play = {"hosts": "task", "gather_facts": False, "become": True, "remote_user": "play"}
    files = {
        "action_plugins/show.py": ACTION,
        "hosts.yml": yaml.safe_dump({"all": {"hosts": hosts}}),
        "play.yml": yaml.safe_dump([{**play, "tasks": [{"show": {}, "delegate_to": "delegate"}]}]),
        "ssh": "typed-ssh",
        "sudo": "typed-sudo",
    }
    (folder / "action_plugins").mkdir()
    for name, text in files.items():
        (folder / name).write_text(text)
    command = [program, "-i", "hosts.yml", "--connection-password-file=ssh", "--become-password-file=sudo", "play.yml"]
    done = subprocess.run(command, cwd=folder, stdin=subprocess.DEVNULL, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    assert json.loads((folder / "seen.json").read_text()) == {
        "plain": ["plain", "play", "typed-ssh", "", "typed-sudo"],
        "own": ["own.invalid", "own", "own-ssh", "-J own", "own-sudo"],
    }
