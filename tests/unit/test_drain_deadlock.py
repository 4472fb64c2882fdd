"""Drains that budgets block, on a clock of the test's own."""

from types import SimpleNamespace

import pytest

from plugins.module_utils.rules.findings import Finding, NotYet
from plugins.module_utils.rules.plans.plans import Entry
from plugins.plugin_utils import waiting
from plugins.plugin_utils.state.run import Run
from plugins.plugin_utils.steps import drain_deadlock

TIMEOUT, REFUSED, LINGERING = 600, "eviction-refused", "pod-terminating"


@pytest.fixture
def clock(monkeypatch):
    def sleep(_):
        made.now += 5
        assert made.now < 10 * TIMEOUT, "It waits for ever."

    made = SimpleNamespace(now=1, monotonic=lambda: made.now, sleep=sleep)
    for module in (waiting, drain_deadlock):
        monkeypatch.setattr(module, "time", made)
    return made


@pytest.fixture
def run(tmp_path):
    made = Run(tmp_path)
    with made.plan.edit() as plan:
        plan.entries = [Entry(name, name, "agent", "", "upgrade") for name in "ab"]
    for name in "ab":
        with made.edit_node(name) as state:
            state.has_slot = state.is_cordoned = True
    return made


def drain(run, name):
    return drain_deadlock.DeadlockBreaker(SimpleNamespace(run=run), name)


def judged(one, *ids):
    trouble = NotYet(*(Finding(each, "pod", "It stays.") for each in ids))
    one.judge(trouble)
    return trouble


def times_out(clock, look):
    def fail():
        raise look()

    with pytest.raises(waiting.Timeout):
        waiting.Waiter("node", "").until("draining", fail, TIMEOUT)
    return clock.now


def test_the_node_that_was_given_way_to_still_has_its_deadline(run, clock):
    first, second = drain(run, "a"), drain(run, "b")

    def look():
        try:
            if run.node("b").is_cordoned:
                judged(second, REFUSED)
        except drain_deadlock.GiveWay:
            with run.edit_node("b") as state:
                state.is_cordoned = state.drain_is_stuck = False
        return judged(first, REFUSED)

    assert times_out(clock, look) < TIMEOUT + 10
    assert run.nodes_where(lambda state: state.is_cordoned) == ["a"]


def test_two_drains_do_not_extend_each_others_deadlines(run, clock):
    first, second = drain(run, "a"), drain(run, "b")
    assert (
        times_out(clock, lambda: judged(second, REFUSED, LINGERING) and judged(first, REFUSED, LINGERING))
        < TIMEOUT + 10
    )


def test_the_wait_for_a_budget_that_a_drained_node_has_spent_is_not_counted(run, clock):
    first = drain(run, "a")

    def look():
        with run.edit_node("b") as state:
            state.is_drained, state.has_slot = True, clock.now < 2 * TIMEOUT
        return judged(first, REFUSED)

    assert times_out(clock, look) == pytest.approx(3 * TIMEOUT, abs=10)
