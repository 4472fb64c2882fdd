"""The second connection rests on Ansible's private parts, which differ between its releases."""

import pytest

from helpers import environments, second_host


@pytest.mark.parametrize("core", ["oldest", "newest"])
def test_a_second_host_gets_its_own_settings(core, tmp_path):
    second_host.assert_each_host_gets_its_own_settings(tmp_path, environments.programs(core) / "ansible-playbook")
