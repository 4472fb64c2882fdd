from helpers import second_host
from helpers.environments import playbook_program


def test_a_second_host_gets_its_own_settings_and_no_other_hosts_password(tmp_path):
    second_host.assert_each_host_gets_its_own_settings(tmp_path, playbook_program())
