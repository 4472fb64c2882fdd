"""Restarts during a rotation of the keys that encrypt Secrets."""

import pytest

from plugins.module_utils.rules.hosts.key_rotations import key_rotation


@pytest.mark.parametrize(
    ("stage", "severity"),
    [
        ("reencrypt_active", "blocker"),
        ("reencrypt_request", "blocker"),
        ("rotate_keys", "blocker"),
        ("prepare", "warning"),
        ("rotate", "warning"),
        ("start", None),
        ("reencrypt_finished", None),
        ("", None),
    ],
)
def test_a_key_rotation_blocks_only_while_it_rewrites_secrets(stage, severity):
    found = key_rotation("n", stage and f"{stage}-{'0' * 64}")
    assert (found and found.severity) == severity
