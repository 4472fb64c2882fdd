"""Each file boots a lab of its own, and its tests tell one story, in order."""

import pytest

from helpers import lab


@pytest.fixture(scope="module", autouse=True)
def _lab(request):
    with lab.booted(request.module.SERVERS, request.module.AGENTS, **getattr(request.module, "OPTIONS", {})):
        yield


@pytest.fixture(scope="module")
def runs():
    """What one test of a story leaves for a later one."""
    return {}
