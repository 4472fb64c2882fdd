import math
from datetime import UTC, datetime

import pytest

from plugins.module_utils.rules.inputs import windows
from plugins.module_utils.rules.plans import estimates, plans
from plugins.module_utils.rules.plans.estimates import Durations, NodeTime
from plugins.module_utils.rules.plans.plans import Entry
from plugins.module_utils.rules.releases.routes import Hop
from plugins.module_utils.rules.releases.versions import Version

KNOWN = Durations(
    "2026-03-14T02:00:00Z", {"server": {"server-1": 100}, "agent": {"agent-1": 20, "agent-2": 40}}, 50, 7, 3
)


def entries(*names):
    return [Entry(name, name, name.partition("-")[0], "old", plans.UPGRADE) for name in names]


def test_a_node_takes_what_it_took_last_or_else_what_its_role_did():
    assert KNOWN.of_nodes(entries("agent-2", "agent-9", "server-9")) == [40, 30, 100]


def test_a_first_run_rests_on_a_guess_and_says_so():
    plan = entries("server-1", "agent-1")
    assert estimates.of_run(Durations(), [plan], 1, 0, 1) == 60 + 180 + 300 + 180 + 120
    assert estimates.basis(Durations(), plan, 1).startswith("a guess of 5m for each server and 3m for each agent")
    assert estimates.basis(KNOWN, plan, 1).startswith("this cluster's runs up to 2026-03-14, which took 1m40s for")


@pytest.mark.parametrize(
    ("width", "soak", "to_stage", "seconds"),
    [(1, 0, 0, 7 + 100 + 60 + 3), (1, 0, 1, 220), (2, 0, 0, 7 + 100 + 40 + 3), (1, 600, 0, 170 + 2 * 600)],
)
def test_the_estimate_counts_staging_a_window_and_every_soak_but_the_last(width, soak, to_stage, seconds):
    assert estimates.of_run(KNOWN, [entries("server-1", "agent-1", "agent-2")], width, soak, to_stage) == seconds


def test_on_a_route_a_server_counts_in_each_hop_and_an_agent_in_its_own():
    first, last = (Hop(Version.parse(each)) for each in ("v1.32.3+rke2r1", "v1.33.4+rke2r1"))
    hops = estimates.later_restarts([first, last], entries("server-1", "agent-1"), math.inf)
    assert hops == [entries("server-1"), entries("server-1", "agent-1")]
    assert estimates.later_restarts([first, last], entries("server-1", "agent-1"), 1) == [entries("server-1")]


def test_one_slow_night_keeps_no_node_out_of_every_window():
    known = Durations(nodes={"agent": {"agent-1": 100, "agent-2": 4000, "agent-3": 200}})
    assert [known.within(entries("agent-2"), longest) for longest in (5000, 3600)] == [[4000], [200]]


def test_a_role_that_no_run_has_measured_is_called_a_guess():
    known = Durations("2026-03-14", {"server": {"server-1": 600}})
    assert estimates.basis(known, entries("server-1", "agent-1"), 0).endswith(
        "server, and a guess of 10m for each agent"
    )


def test_the_record_leaves_out_a_soak_and_forgets_nodes_that_are_gone():
    found = estimates.with_nodes(KNOWN, [NodeTime("agent-1", "agent", 1000, 1625, soak=600)], {"agent-1", "server-1"})
    assert found.nodes == {"server": {"server-1": 100}, "agent": {"agent-1": 25}}


def test_time_in_which_several_nodes_were_under_way_counts_once():
    assert estimates.covered([(0, 10), (5, 8), (9, 12), (20, 21)]) == 13


@pytest.mark.parametrize(
    ("texts", "moment", "hours"),
    [
        (["Sat 22:00-04:00 UTC"], "2026-03-14T23:30", 4.5),
        (["Sat 22:00-04:00 UTC"], "2026-03-15T03:00", 1),
        (["Sat 22:00-04:00 UTC"], "2026-03-15T04:00", 0),
        (["Sat 22:00-24:00 UTC", "Sun 00:00-06:00 UTC"], "2026-03-14T23:00", 7),
        (["Sat 22:00-05:00 Europe/Berlin"], "2026-03-28T21:00", 6),
        (["Sat 22:00-05:00 Europe/Berlin"], "2026-10-24T20:00", 8),
        (["00:00-24:00 UTC"], "2026-03-14T23:00", math.inf),
        ([], "2026-03-14T23:00", math.inf),
    ],
)
def test_a_window_lasts_through_the_next_one_and_follows_summer_time(texts, moment, hours):
    assert windows.seconds_left(texts, datetime.fromisoformat(moment).replace(tzinfo=UTC)) == hours * 3600


def test_the_longest_window_may_be_on_any_day():
    texts = ["Mon-Fri 02:00-03:00 UTC", "Sun 01:00-05:00 UTC"]
    assert windows.longest(texts, datetime(2026, 3, 16, 2, 30, tzinfo=UTC)) == 4 * 3600
