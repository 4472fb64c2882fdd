"""evenkeel_config_dir under real Ansible, whose templates and vaults differ between its releases."""

import subprocess

from ansible.parsing.vault import VaultLib, VaultSecret

from helpers.environments import playbook_program

PLUGIN = """
from ansible.plugins.action import ActionBase
from ansible_collections.evenkeel.cluster.plugins.module_utils.rules.releases.distributions import K3S
from ansible_collections.evenkeel.cluster.plugins.plugin_utils.ansible_internals import Context
from ansible_collections.evenkeel.cluster.plugins.plugin_utils.config import config_folders


class ActionModule(ActionBase):
    def run(self, tmp=None, task_vars=None):
        found = config_folders.read(Context(self, task_vars), "node", "config", K3S)
        with open("result", "w") as file:
            file.write(repr({path.rpartition("/")[2]: tuple(each) for path, each in found.items()}))
        return {}
"""


def read(folder, files):
    play = "- {hosts: all, gather_facts: false, connection: local, vars: {pods: 7}, tasks: [{read_folder: }]}"
    for name, content in {**files, "action_plugins/read_folder.py": PLUGIN, "site.yml": play, "secret": "x"}.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(content)
    words = [playbook_program(), "-i", "node,", "--vault-password-file=secret", "site.yml"]
    done = subprocess.run(words, cwd=folder, stdin=subprocess.DEVNULL, capture_output=True, text=True, check=False)
    return done.stdout + done.stderr if done.returncode else (folder / "result").read_text()


def test_a_template_gets_the_hosts_variables_and_a_vault_is_opened(tmp_path):
    files = {
        "config/a.j2": "{% for x in [pods] %}\n{{ inventory_hostname }}: {{ x }} \\n\n{% endfor %}\n",
        "config/b.j2": '{"json": {{ lookup("file", ".beside") }}}',
        "config/.beside": "1",
        "config/c": VaultLib().encrypt("{{ kept }}", VaultSecret(b"x")).decode(),
    }
    wanted = {"a": (b"node: 7 \\n\n", False), "b": (b'{"json": 1}', False), "c": (b"{{ kept }}", True)}
    assert read(tmp_path, files) == repr(wanted)


def test_a_template_that_fails_is_named_with_the_variable_but_is_not_quoted(tmp_path):
    said = read(tmp_path, {"config/a.j2": "token: s3cret {{ podz }}"})
    assert ("a.j2 cannot be filled in for node: 'podz' is undefined" in said, "s3cret" in said) == (True, False)
