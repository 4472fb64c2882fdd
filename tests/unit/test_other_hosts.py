import sys
from pathlib import Path

from helpers import second_host


def test_a_second_host_gets_its_own_settings_and_no_other_hosts_password(tmp_path):
    second_host.assert_each_host_gets_its_own_settings(tmp_path, Path(sys.executable).with_name("ansible-playbook"))
