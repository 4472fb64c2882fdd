"""The status of several clusters."""

from dataclasses import replace

import pytest

from helpers.clusters import NEW, OLD, inspected, survey, with_host
from plugins.module_utils.rules.hosts.backups import Backup
from plugins.module_utils.rules.hosts.hosts import Host
from plugins.module_utils.rules.releases.versions import Version
from plugins.module_utils.rules.reports import fleets

GROUPS = {
    "all": ["a1", "a2", "b1", "b2", "c1", "c2", "stray"],
    "ungrouped": ["stray"],
    "k8s_cluster": ["a1", "a2", "b1", "b2", "c1", "c2"],
    "servers": ["a1", "b1", "c1"],
    "prod": ["a1", "a2"],
    "staging": ["b1", "b2"],
    "edge": ["c1", "c2"],
    "edge_servers": ["c1"],
}


def divided(read, members=None, **names):
    hosts = [Host(name, "server", name, authority=name[0]) for name in read.split()]
    clusters = fleets.divide(members or GROUPS["k8s_cluster"], hosts, GROUPS, names)
    return {each.name: " ".join(each.members) for each in clusters}


@pytest.mark.parametrize("read", ["a1 a2 b1 b2 c1 c2", "a1 a2 b1 b2", "a1 b1", "a2", "a1 a2"])
def test_a_host_that_cannot_be_read_is_counted_to_its_group(read):
    found = {name: " ".join(sorted(x.split())) for name, x in divided(read).items()}
    assert found == {"edge": "c1 c2", "prod": "a1 a2", "staging": "b1 b2"}


@pytest.mark.parametrize(
    ("groups", "clusters"),
    [
        ({"servers": ["a1"], "agents": ["a2"]}, {"a1": ["a1", "a2"]}),
        (
            {"rke2_cluster": ["a1", "a2", "c1"], "prod_servers": ["a1"], "prod_agents": ["a2"], "edge": ["c1"]},
            {"prod": ["a1", "a2"], "edge": ["c1"]},
        ),
    ],
)
def test_a_group_of_one_role_is_no_cluster(groups, clusters):
    members = sorted({name for names in groups.values() for name in names})
    found = fleets.divide(members, [Host("a1", "server", "a1", authority="a")], groups, {})
    assert {each.name: each.members for each in found} == clusters


def test_a_given_name_outranks_the_groups():
    assert divided("a1", ["a1", "b1", "c1"], a1="One", b1="One", c1="Two") == {"One": "a1 b1", "Two": "c1"}


def test_a_host_without_a_group_belongs_to_the_only_cluster_or_else_stands_alone():
    assert divided("a1 a2", ["a1", "a2", "stray"]) == {"prod": "a1 a2 stray"}
    assert divided("a1 b1", ["a1", "b1", "stray"]) == {"prod": "a1", "staging": "b1", "stray": "stray"}


def row(seen, wanted=""):
    cluster = fleets.Cluster("prod", [host.name for host in seen.hosts], list(seen.hosts))
    newest = max(Version.parse(host.running) for host in seen.hosts)
    return fleets.row(cluster, fleets.goal(wanted, newest) if wanted else None)


@pytest.mark.parametrize(
    ("running", "wanted", "behind", "hop"),
    [
        ("v1.31.4+rke2r1", NEW, "2 minor versions", "v1.32"),
        (OLD, NEW, "1 minor version", NEW),
        ("v1.33.1+rke2r1", NEW, "a patch release", NEW),
        (NEW, NEW, "no", None),
        ("v1.34.1+rke2r1", NEW, "no", None),
        (NEW, "v1.34.3", "1 minor version", "v1.33.7+rke2r3"),
        ("v1.32.3+k3s1", NEW, "1 minor version", "v1.33.4+k3s1"),
        ("v1.33.4+k3s2", "v1.33.4", "no", None),
        ("v1.30.1+rke2r1", "v1.31", "1 minor version", "v1.31"),
        (NEW, "v1.33", "no minor version", None),
        (OLD, "", None, None),
    ],
)
def test_a_row_says_how_far_the_target_is_and_what_comes_next(running, wanted, behind, hop):
    found = row(survey(running=running), wanted)
    assert (found["behind"], found["next_hop"]) == (behind, hop)


def test_agents_that_lag_count_as_behind():
    found = row(with_host(survey(running=NEW), "agent-1", running=OLD, on_disk=OLD), NEW)
    assert (found["versions"], found["behind"], found["next_hop"]) == ({OLD: 1, NEW: 4}, "1 minor version", NEW)


def test_a_row_has_the_first_certificate_to_expire():
    seen = inspected(inspected(survey(), "server-1", certificates={"/a": 200.5}), "agent-2", certificates={"/b": -1.5})
    assert row(seen)["first_certificate"] == {"node": "agent-2", "path": "/b", "days": -2}
    assert "EXPIRED 2 days ago" in fleets.text([row(seen)])


def test_a_paused_route_and_a_restart_are_unfinished_but_a_release_that_is_only_staged_is_not():
    seen = with_host(survey(), "server-1", staged=["v1.33.4-rke2r1"])
    assert row(seen)["unfinished"] == []
    seen = inspected(seen, "server-1", backups=[Backup("1", "noon", OLD, {}, destination=NEW)])
    assert row(seen)["unfinished"] == [f"the upgrade to {NEW}"]
    seen = with_host(seen, "server-2", restart_unfinished=True, restart_target=OLD, restart_state="started")
    assert row(seen)["unfinished"] == [f"the upgrade to {NEW}", f"server-2: the restart into {OLD} is at 'started'"]


def test_a_cluster_that_cannot_be_read_is_never_shown_as_well():
    lost = fleets.row(fleets.Cluster("edge", ["c1", "c2"]), None)
    assert fleets.text([lost]).splitlines()[2].split() == [
        "edge",
        "0",
        "of",
        "2",
        "read",
        "unknown",
        "-",
        "-",
        "unknown",
        "unknown",
    ]
    seen = survey()
    partly = fleets.row(replace(fleets.Cluster("prod", ["lost", "server-1"]), hosts=list(seen.hosts[:1])), None)
    assert fleets.text([partly]).split()[-1] == "unknown"
