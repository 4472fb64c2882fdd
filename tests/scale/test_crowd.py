"""The scale benchmark on small crowds, for what must hold at any size."""

import pytest

from labkit import scale


def test_neither_the_lock_nor_what_a_host_is_sent_grows_with_the_cluster():
    small, large = scale.compare((10, 50))
    for key in ("the lock (bytes)", "most sent to a host by a task (kB)"):
        assert 0 < large[key] == pytest.approx(small[key], abs=0.1 if "kB" in key else 10)
