from types import SimpleNamespace

import pytest
from ansible.errors import AnsibleConnectionFailure
from ansible.plugins.connection import ssh

from plugins.plugin_utils.ansible_internals import DEFAULT_SSH_ARGS, Connection

OWN = "-o ProxyJump=bastion"


@pytest.mark.parametrize(
    ("given", "second_login_works", "tried"),
    [(DEFAULT_SSH_ARGS, True, [""]), (DEFAULT_SSH_ARGS, False, ["", DEFAULT_SSH_ARGS]), (OWN, True, [OWN])],
)
def test_a_file_is_copied_without_the_default_compression_where_that_works(given, second_login_works, tried):
    options, used = {"ssh_args": given}, []

    def transfer(*_):
        used.append(options["ssh_args"])
        if not (used[-1] or second_login_works):
            raise AnsibleConnectionFailure("Permission denied")

    connection = SimpleNamespace(transport="ssh", get_option=options.get, set_option=options.__setitem__)
    action = SimpleNamespace(_connection=connection, _task=SimpleNamespace(delegate_to="a"), _transfer_file=transfer)
    Connection(action, {}).upload("images", "/uploads/images.tar.zst")
    assert (used, options) == (tried, {"ssh_args": given})


def test_that_default_is_ansibles():
    assert f"default: '{DEFAULT_SSH_ARGS}'" in ssh.DOCUMENTATION
