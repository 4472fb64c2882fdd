"""The oldest release from which an upgrade may start."""

import pytest

from plugins.module_utils.rules.hosts.hosts import Host
from plugins.module_utils.rules.releases import known_problems
from plugins.module_utils.rules.releases.versions import Version


@pytest.mark.parametrize(
    ("now", "first"),
    [
        ("v1.25.16+rke2r1", "v1.26.10+rke2r1"),
        ("v1.28.2+k3s1", "v1.28.3+k3s1"),
        ("v1.27.7+rke2r1", ""),
        ("v1.29.0+rke2r1", ""),
    ],
)
def test_a_release_before_the_oldest_supported_is_refused(now, first):
    found = list(known_problems.check(Host("n", "server", running=now), Version.parse(now)))
    assert [(each.id, f"to {first} or later" in each.remedy) for each in found] == (
        [("release-too-old", True)] if first else []
    )
