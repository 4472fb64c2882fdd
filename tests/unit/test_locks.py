from dataclasses import replace

import pytest

from plugins.module_utils.rules.findings import Failure, NotYet
from plugins.module_utils.rules.plans import locks
from plugins.module_utils.rules.plans.locks import Lock
from plugins.module_utils.rules.plans.nodes import Node

HELD = Lock("first", "v", "noon", "12:01", ["a"])
A, B = Node("a"), Node("b")


def test_a_lock_is_taken_over_only_if_its_pulse_stood_still():
    with pytest.raises(Failure, match="first has been upgrading"):
        locks.take(locks.renew(HELD, "first", "12:02"), "second", "v", "12:03", HELD.heartbeat)
    taken = locks.take(HELD, "second", "v", "12:03", HELD.heartbeat)
    assert (taken.holder, taken.out) == ("second", ["a"])


@pytest.mark.parametrize("holder", ["second", ""])
def test_a_former_holder_cannot_renew(holder):
    with pytest.raises(Failure, match="lock-lost"):
        locks.renew(replace(HELD, holder=holder), "first", "12:05")


@pytest.mark.parametrize("state", [{"problem": "gone"}, {"cordon": "upgrade"}, {"awaits_workloads": True}])
def test_a_listed_node_is_out_until_it_has_recovered_whatever_is_waived(state):
    waivers = ["node-not-ready:a", "node-cordoned:a", "node-unfinished:a"]
    with pytest.raises(NotYet, match="node-unfinished"):
        locks.claim(HELD, "b", [replace(A, **state), B], waivers)


@pytest.mark.parametrize("live", [[A, B], [B]], ids=["recovered", "deleted"])
def test_a_listed_node_that_is_back_or_gone_is_dropped(live):
    assert locks.claim(HELD, "b", live, []).out == ["b"]


@pytest.mark.parametrize(
    ("state", "key"), [({"problem": "x"}, "node-not-ready:a"), ({"cordon": "foreign"}, "node-cordoned:a")]
)
def test_a_node_that_is_out_for_other_reasons_holds_the_gate_unless_waived(state, key):
    with pytest.raises(NotYet, match=key):
        locks.claim(Lock(), "b", [replace(A, **state), B], [])
    assert locks.claim(Lock(), "b", [replace(A, **state), B], [key]).out == ["b"]


def test_two_of_our_cordons_do_not_wait_for_each_other():
    live = [replace(A, cordon="upgrade"), replace(B, cordon="upgrade")]
    assert locks.claim(HELD, "a", live, []).out == ["a"]
    with pytest.raises(NotYet):
        locks.claim(HELD, "b", live, [])
