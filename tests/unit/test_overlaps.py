import json
from dataclasses import replace
from types import SimpleNamespace

import pytest

from helpers.clusters import NEW, OLD, found, order, survey, with_node
from plugins.module_utils.cluster import lock
from plugins.module_utils.rules.findings import Failure, NotYet
from plugins.module_utils.rules.inputs import settings
from plugins.module_utils.rules.plans import locks, overlaps, plans
from plugins.module_utils.rules.plans.locks import Lock
from plugins.module_utils.rules.plans.nodes import UPGRADE, Node
from plugins.module_utils.rules.plans.overlaps import Limit
from plugins.module_utils.rules.plans.plans import Entry
from plugins.module_utils.rules.storage.storage import Replica, Storage, StorageNode, Volume

ZONE = "topology.kubernetes.io/zone"
ZONES = {"a": "east", "b": "east", "c": "west"}
WIDE = Limit(3)


def node(name, **fields):
    """The agents d and e have no zone, and s is a server."""
    return Node(name, is_server=name == "s", labels={ZONE: ZONES[name]} if name in ZONES else {}, **fields)


def live(cordoned=""):
    return [node(name, cordon=UPGRADE * (name in cordoned)) for name in "abcdes"]


def out(names, **fields):
    return Lock(**{"holder": "me", "out": list(names), "active": list(names), **fields})


def claim(held, name, limit=WIDE):
    return locks.claim(held, name, live(held.out), [], limit)


@pytest.mark.parametrize(
    ("given", "wish"), [(1, "1"), (" 12 ", "12"), ("03", "3"), ("25 %", "25%"), ("1%", "1%"), ("100%", "100%")]
)
def test_a_window_is_a_count_or_a_percentage(given, wish):
    assert overlaps.read(given) == wish


@pytest.mark.parametrize("given", [0, -1, 1.5, "0%", "101%", "2.5%", "%", "", "all", True, [2], "9" * 10])
def test_what_is_no_window_is_refused(given):
    with pytest.raises(ValueError, match="neither a number of agents"):
        overlaps.read(given)


@pytest.mark.parametrize(
    ("wish", "agents", "width"),
    [("3", 10, 3), ("3", 2, 2), ("3", 0, 1), ("29%", 10, 2), ("1%", 10, 1), ("100%", 7, 7), ("50%", 0, 1)],
)
def test_the_width_is_rounded_down_and_lies_between_one_and_all_agents(wish, agents, width):
    assert overlaps.width(wish, agents) == width


def test_the_default_is_one_at_a_time_whatever_the_labels():
    chosen = settings.read({"version": NEW})
    assert (chosen.max_unavailable, chosen.topology_key) == ("1", "")
    with pytest.raises(NotYet, match="No further node may start beside a"):
        claim(out("a"), "b", None)


def test_both_settings_are_read_and_hold_for_the_whole_run():
    chosen = settings.read({"version": NEW, "max_unavailable": 3, "topology_key": ZONE})
    assert (chosen.max_unavailable, chosen.topology_key) == ("3", ZONE)
    assert {"max_unavailable", "topology_key"} <= set(settings.RUN_WIDE)


@pytest.mark.parametrize(("name", "value"), [("max_unavailable", 0), ("topology_key", "zone=east")])
def test_a_bad_setting_is_refused_by_its_name(name, value):
    with pytest.raises(Failure, match=f"evenkeel_{name}"):
        settings.read({"version": NEW, name: value})


@pytest.mark.parametrize(
    ("label", "names", "is_unknown"),
    [(ZONE, "ad", False), (ZONE, "de", True), ("zone", "ab", True), ("", "de", False), (ZONE, "s", False)],
)
def test_a_label_is_unknown_if_there_are_agents_and_none_has_it(label, names, is_unknown):
    assert bool(overlaps.unknown_label(label, list(map(node, names)))) == is_unknown


def test_the_preflight_refuses_a_label_that_only_servers_have():
    seen = with_node(survey(topology_key=ZONE), "server-1", labels={ZONE: "east"})
    assert found(seen) == ["bad-input:evenkeel_topology_key"]


@pytest.mark.parametrize("name", "ads")
def test_a_node_that_goes_alone_has_no_conflict(name):
    assert Limit(1, ZONE, {"b": "pvc-1"}).conflicts(node(name), []) == []


def test_every_conflict_is_named():
    conflicts = Limit(1, ZONE, {"c": "pvc-1"}).conflicts(node("a"), [node("c")])
    assert [each.problem for each in conflicts] == [
        "No further node may start beside c.",
        f"a does not share its {ZONE} with c.",
        "a and c both hold a replica of the volume pvc-1.",
    ]


def test_a_full_window_slides_when_a_node_is_given_back():
    full = claim(claim(claim(out(""), "a"), "b"), "c")
    assert full == out("abc")
    with pytest.raises(NotYet, match="No further node"):
        claim(full, "d")
    assert claim(locks.give_back(full, "b"), "d") == out("acd")


def test_a_claim_counts_before_its_cordon_shows():
    with pytest.raises(NotYet, match="No further node"):
        locks.claim(out("abc"), "d", live(), [], WIDE)


def test_a_node_in_a_full_window_passes_the_gate_again():
    assert claim(out("abc"), "b") == out("abc")


@pytest.mark.parametrize(("first", "second"), ["as", "sa"])
def test_a_server_is_never_out_beside_an_agent(first, second):
    with pytest.raises(NotYet, match=f"No further node may start beside {first}"):
        claim(out(first), second)


@pytest.mark.parametrize(("first", "second"), ["ac", "ad", "da", "de"])
def test_another_zone_or_none_must_wait(first, second):
    with pytest.raises(NotYet, match="does not share its"):
        claim(out(first), second, Limit(3, ZONE))
    assert claim(out(first), second).out == sorted([first, second])


def test_agents_of_one_zone_go_together():
    assert claim(out("a"), "b", Limit(3, ZONE)) == out("ab")


@pytest.mark.parametrize("names", ["a", "ab"], ids=["newcomer", "already out"])
def test_a_shared_volume_holds_a_node_only_while_the_other_holder_is_out(names):
    with pytest.raises(NotYet, match="b and a both hold a replica of the volume pvc-1"):
        claim(out(names), "b", Limit(3, shared={"a": "pvc-1"}))
    assert claim(out(names), "b", Limit(3, shared={"c": "pvc-1"})) == out("ab")


def test_a_window_with_room_does_not_excuse_a_node_that_is_down_for_other_reasons():
    with pytest.raises(NotYet, match="node-not-ready:c"):
        locks.claim(out("a"), "b", [node("a", problem="restarting"), node("b"), node("c", problem="gone")], [], WIDE)


def test_the_first_failure_bars_newcomers_but_not_the_nodes_that_are_out():
    failed = locks.fail(locks.fail(out("ab"), "a: drain failed"), "b: start failed")
    with pytest.raises(Failure, match="No further node starts after a: drain failed"):
        claim(failed, "c")
    assert claim(failed, "b") == failed
    assert claim(replace(failed, active=["a"]), "b") == failed


def test_a_takeover_keeps_who_is_out_and_forgets_the_claims_and_the_failure():
    dead = out("ab", failed="a: drain failed")
    taken = locks.take(dead, "next", "v", "noon", dead.heartbeat)
    assert (taken.out, taken.active, taken.failed) == (["a", "b"], [], "")


def test_agents_that_were_left_out_together_do_not_wait_for_each_other_whatever_the_window():
    first = claim(out("ac", active=[]), "c", Limit(1, ZONE))
    assert first == out("ac", active=["c"])
    assert claim(first, "a", Limit(1, ZONE)) == out("ac")


def test_a_newcomer_waits_for_an_agent_that_was_left_out_though_there_is_room():
    with pytest.raises(NotYet, match="a is unfinished"):
        claim(out("a", active=[]), "b")


def test_a_lease_of_the_previous_release_opens_whole():
    record = json.dumps({"format": 1, "target": NEW, "out": ["a"]})
    lease = {
        "metadata": {"annotations": {"evenkeel.cluster/lock": record, "evenkeel.cluster/stop": "lunch"}},
        "spec": {"holderIdentity": "old", "acquireTime": "noon", "renewTime": "12:01", "leaseDurationSeconds": 20},
    }
    api = SimpleNamespace(find={lock.PATH: lease}.get)
    assert lock.read(api) == Lock("old", NEW, "noon", "12:01", ["a"], "lunch", active=[], failed="")


@pytest.mark.parametrize(
    ("turns", "width", "batches"),
    [
        ("stabc", 1, "s t a b c"),
        ("stabc", 2, "s t abc"),
        ("ABcd", 1, "AB c d"),
        ("ABcd", 3, "AB cd"),
        ("ABstcd", 3, "AB s t cd"),
        ("STa", 3, "S T a"),
        ("", 3, ""),
    ],
)
def test_servers_go_alone_and_unfinished_agents_go_together(turns, width, batches):
    """A capital is an unfinished node, and s and t are servers."""
    entries = [Entry(x, x, "server" if x in "stST" else "agent", OLD, plans.UPGRADE, "", x.isupper()) for x in turns]
    assert ["".join(each.node for each in batch) for batch in plans.batches(entries, width)] == batches.split()


@pytest.mark.parametrize(
    ("key", "unfinished", "agents"), [("", "", "1234"), (ZONE, "", "2413"), (ZONE, "agent-3", "3241")]
)
def test_agents_go_zone_by_zone_after_any_that_is_unfinished(key, unfinished, agents):
    seen = with_node(survey(servers=0, agents=4, topology_key=key), unfinished, cordon=UPGRADE)
    for number, zone in enumerate(["west", "east"] * 2, 1):
        seen = with_node(seen, f"agent-{number}", labels={ZONE: zone})
    assert order(seen) == [f"agent-{number}" for number in agents]


def test_zones_do_not_reorder_servers():
    seen = with_node(survey(servers=2, agents=0, topology_key=ZONE), "server-1", labels={ZONE: "west"})
    assert order(with_node(seen, "server-2", labels={ZONE: "east"})) == ["server-1", "server-2"]


@pytest.mark.parametrize(
    ("holders", "engines", "is_own"),
    [("ac", "", True), ("ab", "", True), ("ac", "b", True), ("cd", "c", True), ("bc", "a", False), ("cd", "b", False)],
)
def test_a_volume_is_left_to_a_companion_that_disturbs_it_unless_this_node_has_a_replica(holders, engines, is_own):
    storage = Storage([Volume("pvc-1", replicas=list(map(Replica, holders)), engines=list(engines))])
    assert bool(storage.apart_from("a", {"b"}).volumes) == is_own
    assert storage.apart_from("a", ()) == storage


def test_only_a_companions_cordon_is_looked_past():
    storage = Storage(nodes={name: StorageNode(name, cordoned=True) for name in "abc"})
    own = storage.apart_from("a", {"b", "unknown to Longhorn"})
    assert {name: each.cordoned for name, each in own.nodes.items()} == {"a": True, "b": False, "c": True}


@pytest.mark.parametrize(("cordoned", "winner", "loser"), [("", "a", "b"), ("b", "b", "a")])
def test_of_two_claimed_nodes_that_have_come_to_share_a_volume_one_goes_on(cordoned, winner, loser):
    locks.claim(out("ab"), winner, live(cordoned), [], Limit(3, shared={loser: "data"}))
    with pytest.raises(NotYet, match="both hold a replica"):
        locks.claim(out("ab"), loser, live(cordoned), [], Limit(3, shared={winner: "data"}))


def test_of_two_nodes_left_out_with_one_volume_the_one_that_is_down_goes_first():
    nodes, left = [node("a", cordon=UPGRADE), node("b", cordon=UPGRADE, problem="down")], out("ab", active=[])
    with pytest.raises(NotYet, match="both hold a replica"):
        locks.claim(left, "a", nodes, [], Limit(3, shared={"b": "data"}))
    assert locks.claim(left, "b", nodes, [], Limit(3, shared={"a": "data"})).active == ["b"]
