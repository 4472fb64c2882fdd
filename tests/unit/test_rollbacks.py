from dataclasses import replace

import pytest

from helpers.clusters import NEW, OLD, inspected, survey, with_host
from plugins.module_utils.rules.findings import Failure
from plugins.module_utils.rules.hosts.backups import Backup
from plugins.module_utils.rules.hosts.hosts import Rollback
from plugins.module_utils.rules.plans import rollbacks

BACKUP = Backup(
    "b1", "noon", NEW, dict.fromkeys(["server-1", "server-2", "server-3", "agent-1"], OLD), {"server-1": ["10.0.0.1"]}
)
JOURNAL = Rollback("r", "b1", "server-3", OLD, "agent", Rollback.STOPPED)


def upgraded(*joins, backup=BACKUP, newer=(), running=NEW, **settings):
    """`joins` gives each server's `server:` host."""
    seen = survey(3, 1, running=running, **{"confirm_rollback": "b1", **settings})
    for number, name in enumerate(joins or ("", "server-1", "server-1"), 1):
        told = {"server": f"https://{name}:9345"} if name else {}
        seen = inspected(seen, f"server-{number}", settings=told, backups=[*newer, backup], kept=[OLD])
    return inspected(seen, "agent-1", kept=[OLD])


def order(seen):
    return [entry.node for entry in rollbacks.make(rollbacks.choose(seen.hosts), seen.hosts) if entry.due]


def blockers(seen, longhorn=False):
    way = rollbacks.choose(seen.hosts, seen.settings.confirm_rollback)
    found = rollbacks.check(way, seen.hosts, [], seen.settings, longhorn=longhorn)
    return [each.key for each in found if each.blocks]


@pytest.mark.parametrize(
    ("joins", "numbers"),
    [
        (("server-2", "", "server-2"), "213"),
        (("", "server-3", "server-1"), "132"),
        (("server-3.example", "server-3", "server-3"), "312"),
        (("balancer",) * 3, "123"),
    ],
)
def test_the_server_that_the_others_join_restores_and_starts_first(joins, numbers):
    assert order(upgraded(*joins)) == [*(f"server-{number}" for number in numbers), "agent-1"]


def test_a_k3s_server_without_a_token_could_not_rejoin():
    seen = with_host(upgraded(), "server-2", flavor="k3s")
    assert blockers(seen) == ["rollback-no-way:server-2"]
    assert blockers(with_host(seen, "server-2", inspection=replace(seen.hosts[1].inspection, has_token=True))) == []


def test_a_backup_of_another_kind_of_datastore_is_refused_before_anything_stops():
    assert blockers(upgraded(backup=replace(BACKUP, datastore="sqlite"))) == ["rollback-no-way:server-1"]


def test_a_resumed_rollback_keeps_its_restorer():
    assert order(with_host(upgraded(*["balancer"] * 3), "agent-1", rollback=JOURNAL))[0] == "server-3"


def test_a_server_that_would_found_an_empty_cluster_is_never_emptied():
    with pytest.raises(Failure, match="server-1 and server-2 have no `server:`"):
        order(upgraded("", "", "server-1"))
    with pytest.raises(Failure, match="no backup to restore on server-1"):
        order(inspected(upgraded(), "server-1"))


def test_nothing_is_restored_twice_or_without_need():
    starting = with_host(upgraded(running=OLD), "agent-1", running="")
    assert (order(upgraded(running=OLD)), len(order(starting))) == ([], 4)
    assert order(with_host(starting, "server-1", rollback=replace(JOURNAL, state=Rollback.DONE))) == []


def test_the_confirmation_names_the_backup():
    assert (blockers(upgraded()), blockers(upgraded(confirm_rollback="true"))) == ([], ["rollback-unconfirmed:b1"])


def test_longhorn_needs_a_waiver_even_when_only_the_backup_knows_of_it():
    key = "rollback-longhorn:longhorn"
    assert blockers(upgraded(), longhorn=True) == blockers(upgraded(backup=replace(BACKUP, longhorn=True))) == [key]
    assert blockers(upgraded(waivers=[key]), longhorn=True) == []


def test_every_node_of_the_backup_needs_a_host_with_its_old_release():
    assert blockers(inspected(upgraded(), "agent-1")) == ["rollback-no-way:agent-1"]
    assert blockers(with_host(upgraded(), "agent-1", node="new")) == [
        "rollback-no-way:new",
        "node-not-in-inventory:agent-1",
    ]


def without_first(seen):
    return replace(seen, hosts=seen.hosts[1:], settings=replace(seen.settings, exclude_nodes=["server-1"]))


def test_a_node_that_comes_back_on_the_new_release_does_not_cause_a_second_restore():
    seen = with_host(upgraded(running=OLD), "server-1", rollback=replace(JOURNAL, state=Rollback.DONE))
    assert blockers(with_host(seen, "agent-1", on_disk=NEW)) == ["restored-already:b1"]


def test_a_lost_restorer_is_replaced_unless_a_server_has_joined_it():
    lost, seen = replace(JOURNAL, restorer="server-1"), without_first(upgraded(*["balancer"] * 3, running=OLD))
    assert order(with_host(seen, "server-3", rollback=lost))[0] == "server-2"
    with pytest.raises(Failure, match="server-1 has restored the backup"):
        order(with_host(seen, "server-3", rollback=replace(lost, state=Rollback.STARTED)))


@pytest.mark.parametrize("name", ["server-1", "10.0.0.1"])
def test_no_server_is_emptied_that_could_rejoin_only_through_one_that_is_gone(name):
    assert blockers(without_first(upgraded("", name, name))) == ["rollback-no-way:server-3"]


def journals(seen, journal, *names):
    for name in names:
        seen = with_host(seen, name, rollback=journal)
    return seen


@pytest.mark.parametrize("number", [1, 2])
def test_a_lost_restorer_that_comes_back_does_not_restore_again(number):
    done = replace(JOURNAL, id="second", restorer="server-2", state=Rollback.DONE, number=number)
    seen = journals(upgraded(*["balancer"] * 3, running=OLD), done, "server-1", "server-2", "agent-1")
    with pytest.raises(Failure, match=r"server-3 was left out of a rollback(.|\n)*move server/db aside"):
        order(journals(seen, JOURNAL, "server-3"))


def test_a_node_that_was_left_out_is_finished_unless_the_others_have_been_upgraded_since():
    def straggler(running):
        seen = upgraded(*["balancer"] * 3, running=running)
        seen = journals(seen, replace(JOURNAL, state=Rollback.DONE), "server-1", "server-2", "server-3")
        return journals(seen, JOURNAL, "agent-1")

    assert rollbacks.choose(straggler(OLD).hosts).journal.id == JOURNAL.id
    with pytest.raises(Failure, match=r"agent-1 was left out(.|\n)*delete /var/lib/evenkeel/rollback.json"):
        order(straggler(NEW))


def test_a_second_rollback_that_has_reached_one_host_is_resumed():
    seen = journals(upgraded(*["balancer"] * 3), replace(JOURNAL, state=Rollback.DONE), "server-1", "server-2")
    second = replace(JOURNAL, id="second", state=Rollback.BEGUN, number=rollbacks.next_number(seen.hosts))
    assert rollbacks.choose(journals(seen, second, "server-3").hosts).journal == second


def test_a_founder_that_comes_back_into_anothers_rollback_is_not_emptied():
    seen = journals(upgraded("", "server-3", "server-3"), JOURNAL, "agent-1")
    assert blockers(seen) == ["rollback-no-way:server-1"]


def test_an_older_backup_can_be_named_and_needs_a_waiver():
    later = [replace(BACKUP, id="b2", releases=dict.fromkeys(BACKUP.releases, NEW))]
    assert blockers(upgraded(newer=later)) == ["backup-older:b1"]
    assert blockers(upgraded(newer=later, waivers=["backup-older:b1"])) == []
    assert blockers(upgraded(newer=later, confirm_rollback="b0")) == ["backup-missing:datastore"]


def test_a_restorer_that_missed_the_last_backup_does_not_pass_its_own_off_as_the_newest():
    def seen(name):
        newer = upgraded(newer=[replace(BACKUP, id="b2")], confirm_rollback=name)
        return inspected(newer, "server-1", backups=[BACKUP], kept=[OLD])

    assert blockers(seen("b1")) == ["backup-older:b1"]
    with pytest.raises(Failure, match="no backup b2 to restore on server-1"):
        blockers(seen("b2"))
