"""Ansible's private parts differ between its releases. The default scenario covers those that need a real host."""

import os
import subprocess
import sys

import pytest

from helpers import environments
from labkit.places import CHECKOUT

THAT_START_ANSIBLE = [
    f"tests/unit/test_{name}.py"
    for name in ("callback", "command_line", "hook_files", "other_hosts", "roles", "templates")
]


@pytest.mark.parametrize("core", ["oldest", "newest"])
def test_the_unit_tests_that_start_ansible_pass(core):
    variables = {**os.environ, "ANSIBLE_PLAYBOOK_UNDER_TEST": str(environments.programs(core) / "ansible-playbook")}
    words = [sys.executable, "-m", "pytest", *THAT_START_ANSIBLE]
    subprocess.run(words, cwd=CHECKOUT, env=variables, stdin=subprocess.DEVNULL, check=True)
