import threading
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest

from plugins.plugin_utils.steps import staging

TASK = SimpleNamespace(waiter=SimpleNamespace(doing=lambda _: None))


@pytest.mark.parametrize(("members", "meet"), [((True, True), False), ((True, False), True), ((False, False), True)])
def test_two_hosts_are_staged_at_once_unless_both_are_members_of_etcd(members, meet):
    both = threading.Barrier(2)

    def stage(is_member):
        with staging._one_etcd_member_at_a_time(TASK, SimpleNamespace(etcd=is_member)):
            try:
                both.wait(timeout=30 if meet else 0.3)
            except threading.BrokenBarrierError:
                return False
        return True

    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(stage, members)) == [meet, meet]
