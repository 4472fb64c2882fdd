import itertools

import pytest

from plugins.module_utils.rules.findings import Finding, NotYet
from plugins.plugin_utils import waiting

LATE = Finding("late", "it", "It is late.")


@pytest.fixture(autouse=True)
def clock(monkeypatch):
    class Clock:
        now = 1.0

        def monotonic(self):
            return self.now

        def sleep(self, _):
            self.now += 1

    monkeypatch.setattr(waiting, "time", Clock())
    return waiting.time


def timed_out_after(scores):
    def look():
        raise NotYet(LATE, progress=next(scores))

    with pytest.raises(waiting.Timeout) as late:
        waiting.Waiter("it", "").until("waiting", look, 10, cap=100)
    return late.value.seconds


def test_progress_starts_the_deadline_afresh_up_to_the_cap():
    assert timed_out_after({"a": min(n, 20)} for n in itertools.count()) == 30
    assert timed_out_after({"a": n} for n in itertools.count()) == 100


def test_neither_a_rebuild_that_starts_over_nor_a_new_volume_is_progress():
    assert timed_out_after({"a": n % 4} for n in itertools.count()) == 13
    assert timed_out_after({str(n): n} for n in itertools.count()) == 10


def test_a_good_state_must_last_and_a_relapse_starts_that_again(clock):
    def look():
        if clock.now == 4:
            raise NotYet(LATE)
        return clock.now

    assert waiting.Waiter("it", "").until("waiting", waiting.steadily(look, 5, "it"), 4) == 10
