"""Each file boots a lab of its own, and its tests tell one story, in order."""

import pytest

from helpers import lab
from labkit import prerequisites


@pytest.fixture(scope="module", autouse=True)
def _lab(request):
    # Nothing can be downloaded from the lab's network.
    prerequisites.ensure()
    for download in getattr(request.module, "DOWNLOADS", ()):
        download()
    with lab.booted(request.module.SERVERS, request.module.AGENTS, **getattr(request.module, "OPTIONS", {})):
        yield


@pytest.fixture(scope="module")
def runs():
    """What one test of a story leaves for a later one."""
    return {}
