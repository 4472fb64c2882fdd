from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from helpers.clusters import NEW, found, order, survey, with_host, with_node
from plugins.module_utils.rules import labels
from plugins.module_utils.rules.findings import Failure
from plugins.module_utils.rules.inputs import settings, windows
from plugins.module_utils.rules.plans import locks, plans, preflight
from plugins.module_utils.rules.plans.locks import Lock
from plugins.module_utils.rules.plans.nodes import FOREIGN, UPGRADE


def is_open(text, moment):
    return not windows.closed(windows.read(text), datetime.fromisoformat(moment))


@pytest.mark.parametrize(
    ("moment", "opens"),
    [
        ("2026-12-25T21:59+01:00", False),
        ("2026-12-25T22:00+01:00", True),
        ("2026-12-25T21:00Z", True),
        ("2026-12-26T04:59+01:00", True),
        ("2026-12-26T05:00+01:00", False),
        ("2026-12-26T23:00+01:00", False),
        ("2026-12-28T02:00+01:00", False),
        ("2026-07-03T20:00Z", True),
    ],
)
def test_a_window_over_midnight_belongs_to_the_day_on_which_it_opens(moment, opens):
    assert is_open("Mon-Fri 22:00-05:00 Europe/Berlin", moment) is opens


@pytest.mark.parametrize(
    "text",
    [
        "Sat 10:00-14:00 UTC",
        " saturday\t10:00 - 14:00  UTC\r\n",
        "Fri - Mon 9:00-24:00 UTC",
        "Tue, Sat 00:00-24:00 UTC",
        "11:00-13:00 UTC",
        "Tues\u2013Sat 11:00\u201313:00 utc",
        "Thurs. \u2014 Su 12:30 \u2212 13:30 europe/berlin",
        "Weds, Saturdays 11:00-13:00 Etc/UTC",
        "Mon 01:00-02:00 UTC; Sat 20:30-21:30 Asia/Tokyo;",
        ["Mon 01:00-02:00 UTC", "Sat 12:00-12:01 UTC"],
        [],
    ],
)
def test_a_window_is_read_as_people_write_it(text):
    assert is_open(text, "2026-12-26T12:00Z")


@pytest.mark.parametrize(
    "text",
    [
        "Sat",
        ";",
        "Sat 22:00-04:00",
        "Sat 22-04 UTC",
        "Sat 22:00-22:00 UTC",
        "Sat 25:00-04:00 UTC",
        "Sam 22:00-04:00 UTC",
        "S 22:00-04:00 UTC",
        "Sat- 22:00-04:00 UTC",
        "Sat 22:00-04:00 Europe",
        "Sat 22:00-04:00 Mars/Olympus",
        "Sat 22:00-04:00 ../../etc/passwd",
        {"days": "Sat"},
    ],
)
def test_what_is_no_window_is_refused_and_never_taken_for_none(text):
    with pytest.raises(Failure, match="evenkeel_window is not valid"):
        settings.read({"version": NEW, "window": text})


@pytest.mark.parametrize(
    ("zone", "meant"),
    [("EST", "America/New_York"), ("pdt", "America/Los_Angeles"), ("GMT", "Europe/London"), ("CET", "Europe/Berlin")],
)
def test_an_abbreviation_is_refused_with_the_zone_to_use(zone, meant):
    with pytest.raises(ValueError, match=f"summer time applies; write {meant}"):
        windows.read(f"Sat 22:00-04:00 {zone}")


@given(st.datetimes(datetime(2026, 1, 1), datetime(2028, 1, 1), timezones=st.just(UTC)))
def test_a_closed_window_names_the_moment_at_which_it_opens(moment):
    (text,) = windows.read("Wed,Sun 23:30-01:00 America/New_York")
    why = windows.closed([text], moment)
    if why:
        opening = datetime.fromisoformat(" ".join(why.split()[-3:-1])).replace(tzinfo=windows.ZoneInfo(why.split()[-1]))
        assert timedelta() < opening - moment < timedelta(days=4)
        assert not windows.closed([text], opening)
        assert windows.closed([text], opening - timedelta(seconds=1))


@pytest.mark.parametrize(
    ("text", "matches"),
    [
        ("zone=a", True),
        ("zone == a, example.com/gpu", True),
        ("zone!=a", False),
        ("other!=a", True),
        ("zone in (b, a),!other", True),
        ("zone notin (a,b)", False),
        ("example.com/gpu=", True),
        ("!zone", False),
    ],
)
def test_a_selector_means_what_it_means_to_kubectl(text, matches):
    assert labels.matches({"zone": "a", "example.com/gpu": ""}, labels.selector(text)) is matches


@pytest.mark.parametrize(
    ("name", "value"),
    [
        *(("node_selector", each) for each in ("zone=a,", "zone: a", "zone in a", "zone in ()", "a=b c=d", {"a": "b"})),
        *(("stop_after", each) for each in (0, "0", -1, "1.5", "one", "20%", True)),
        ("reboot", "sometimes"),
        ("hook_patch", [{"ansible.builtin.ping": {}}]),
    ],
)
def test_a_bad_value_is_refused_by_name(name, value):
    with pytest.raises(Failure, match=f"evenkeel_{name} is not valid"):
        settings.read({"version": NEW, name: value})


def test_what_a_run_hands_out_is_not_taken_for_a_misspelt_variable():
    assert settings.unknown_variables(["evenkeel_result", "evenkeel_hook"]) == []


def test_labels_choose_nodes_and_no_agent_goes_before_a_server_that_they_leave_out():
    seen = with_node(survey(node_selector="canary"), "agent-2", labels={"canary": "1"})
    assert order(seen) == ["agent-2"]
    assert "servers-first:server-1" in found(seen)
    assert found(survey(node_selector="canary")) == ["bad-input:evenkeel_node_selector"]


def test_no_planned_stop_leaves_a_node_that_is_out():
    seen = with_node(survey(node_selector="canary"), "server-2", cordon=UPGRADE)
    plan = plans.cut(plans.make(with_node(seen, "server-1", labels={"canary": ""})), 0, "why")
    assert [entry.node for entry in plan if entry.due] == ["server-2"]
    assert all(entry.later and entry.staged for entry in plan if not entry.due)


def test_staging_is_refused_only_for_what_bears_on_it():
    seen = with_host(with_node(survey(), "agent-1", cordon=FOREIGN), "agent-2", machine_id="other")
    seen = with_node(seen, "agent-2", machine_id="own")
    severities = {
        each.id: each.severity for each in preflight.merged(preflight.checks(seen, plans.make(seen), only_stages=True))
    }
    assert severities == {"host-not-a-node": "blocker", "node-cordoned": "warning"}


@pytest.mark.parametrize(("old", "stops"), [(None, True), ("", False), ("last night", True)])
def test_a_stop_holds_unless_it_was_there_before_the_run(old, stops):
    assert bool(locks.stop_asked(locks.take(Lock(stop=""), "me", NEW, "now", "", old))) is stops
