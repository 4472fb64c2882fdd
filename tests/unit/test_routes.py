"""The hops to a target, the plan for each, and what the preflight says of the whole route."""

from dataclasses import replace

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from helpers.clusters import NEW, OLD, found, inspected, limited, survey, with_host, with_node
from plugins.module_utils.rules.hosts import disks
from plugins.module_utils.rules.hosts.backups import Backup
from plugins.module_utils.rules.hosts.hosts import Host
from plugins.module_utils.rules.plans import hops, plans, preflight, rollbacks
from plugins.module_utils.rules.releases import known_problems, routes, targets
from plugins.module_utils.rules.releases.routes import Hop
from plugins.module_utils.rules.releases.versions import Version, check_step
from tools.reference import ROOT

OLDER = "v1.31.4+rke2r1"
releases = st.builds(Version, st.just(1), st.integers(26, 38), st.integers(0, 14), st.integers(1, 3))


def v(text):
    return Version.parse(text if "+" in text else f"v1.{text}+rke2r1")


def route(servers, target, folder=(), via=(), *, has_etcd=True):
    offered = list(map(v, folder))
    choices = routes.Choices(list(map(v, via)), lambda: offered, lambda x: targets.of_channel(x, offered))
    return routes.make(list(map(v, servers)), v(target), choices, has_etcd=has_etcd)


def short(found_hops):
    return " ".join(hop.name.removeprefix("v1.").removesuffix("+rke2r1") for hop in found_hops)


@pytest.mark.parametrize(
    ("servers", "target", "folder", "taken"),
    [
        (["32.3"], "33.4", [], "33.4"),
        (["33.4"], "33.4", [], "33.4"),
        (["31.4"], "33.4", ["32.2", "32.3"], "32.3 33.4"),
        (["31.4"], "33.4", [], "32 33.4"),
        (["31.4"], "35.7", [], "32 33.7+rke2r3 34 35.7"),
        (["31.4"], "33.13", [], "32.11+rke2r3 33.13"),
        # The stop takes the place of its minor version's release.
        (["32.3"], "34.3", [], "33.7+rke2r3 34.3"),
        (["32.3"], "34.3", ["33.4"], "33.7+rke2r3 34.3"),
        (["32.3"], "34.3", ["33.13"], "33.7+rke2r3 34.3"),
        (["31.4"], "33.13", ["32.3"], "32.11+rke2r3 33.13"),
        (["33.4"], "35.7", [], "33.7+rke2r3 34 35.7"),
        # Any release at hand that has the right etcd will do.
        (["33.4"], "34.3", ["33.10"], "33.10 34.3"),
        (["31.4"], "33.13", ["32.3", "33.8"], "32.3 33.8 33.13"),
        # A hop that a server has taken is finished, whatever has arrived in the folder since.
        (["31.4", "32.2"], "33.4", ["32.3"], "32.2 33.4"),
        (["32.3", "33.9"], "34.3", ["33.10"], "33.9 34.3"),
        (["32.3", "33.8"], "33.13", [], "33.8 33.13"),
        (["31.4", "31.9"], "33.4", ["32.3"], "32.3 33.4"),
        # The preflight refuses these.
        (["33.4"], "31.4", [], "31.4"),
        (["31.4"], "v1.33.4+k3s1", [], "33.4+k3s1"),
    ],
)
def test_the_servers_take_each_minor_version_and_each_required_stop(servers, target, folder, taken):
    assert short(route(servers, target, folder)) == taken


def test_only_embedded_etcd_needs_the_stop():
    assert short(route(["32.3"], "34.3", ["33.4"], has_etcd=False)) == "33.4 34.3"
    assert short(route(["v1.32.3+k3s1"], "v1.34.3+k3s1")) == "33.7+k3s3 34.3+k3s1"
    assert "etcd would go from below 3.5.26" in route(["33.4"], "34.3")[0].reason


@pytest.mark.parametrize(
    ("servers", "via", "taken"),
    [
        (["31.4"], ["32.2"], "32.2 33.4"),
        (["31.4"], ["31.9", "32.2", "33.4"], "31.9 32.2 33.4"),
        (["32.2"], ["32.2"], "33.4"),
        (["31.4", "32.2"], ["32.9"], "32.9 33.4"),
    ],
)
def test_a_named_release_is_a_hop_until_the_servers_are_past_it(servers, via, taken):
    assert short(route(servers, "33.4", ["32.3"], via)) == taken


def test_a_named_release_beyond_the_target_is_refused():
    named = [v("32.2"), v("33.5"), v("v1.32.3+k3s1")]
    assert [each.problem.split()[2] for each in routes.not_on_the_way(named, v("33.4"))] == [f"{x}," for x in named[1:]]


def test_a_target_one_hop_away_needs_neither_the_folder_nor_a_channel():
    assert short(routes.make([v("32.3")], v("33.4"), routes.Choices((), None, None), has_etcd=True)) == "33.4"


@given(releases, releases, st.lists(releases, max_size=12))
def test_every_hop_is_safe_and_a_rerun_from_any_hop_takes_the_same_way(one, other, folder):
    now, target = sorted([one, other])
    choices = routes.Choices((), lambda: folder, lambda channel: targets.of_channel(channel, folder))
    whole, was_settled = routes.make([now], target, choices, has_etcd=True), True
    for number, hop in enumerate(whole):
        assert hop.release.minor - now.minor in (0, 1)
        assert known_problems.stop_between(now, hop.release) is None
        if hop.is_settled and was_settled:
            assert check_step("n", [str(now)], hop.release, server=True) is None
            assert short(routes.make([now, hop.release], target, choices, has_etcd=True)) == short(whole[number:])
        now, was_settled = hop.release if hop.is_settled else replace(hop.release, patch=0), hop.is_settled
    assert now == target


@given(st.integers(26, 37), st.integers(0, 11), st.lists(st.integers(0, 3), min_size=1, max_size=4))
def test_no_agent_ever_lags_by_more_than_three_and_none_restarts_early_without_need(minor, distance, lags):
    servers, agents = v(f"{minor}.1"), {f"agent-{n}": v(f"{minor - lag}.1") for n, lag in enumerate(lags)}
    whole = routes.make([servers], v(f"{minor + distance}.2"), routes.Choices(), has_etcd=False)
    can_wait = {name for name, each in agents.items() if minor + distance - each.minor <= 3}
    for hop in routes.with_agents(whole, servers, agents):
        assert all(0 <= hop.release.minor - each.minor <= 3 for each in agents.values())
        assert not can_wait.intersection(hop.agents)
        agents = {**agents, **dict.fromkeys(hop.agents, hop.release)}


def test_agents_move_as_late_as_they_can():
    whole = routes.with_agents(route(["26.15"], "35.1", has_etcd=False), v("26.15"), {"agent": v("26.15")})
    assert short(hop for hop in whole if hop.agents) == "29 32"


def test_the_playbook_has_a_play_for_each_time_that_the_agents_move():
    plays = yaml.safe_load((ROOT / "playbooks/upgrade.yml").read_text())
    assert sum(x.get("ansible.builtin.import_playbook") == "_further_hops.yml" for x in plays) + 1 == routes.AGENT_HOPS


@pytest.mark.parametrize(
    ("servers", "backup", "taken"),
    [
        (["32.3"], (OLD, NEW), "32.3 33.4"),
        (["32.3"], (NEW, NEW), "33.4"),
        (["32.3"], (OLD, OLD), "33.4"),
        (["32.3"], (OLD, ""), "33.4"),
        (["31.4", "32.3"], (OLD, NEW), "32.3 33.4"),
        (["32.3"], None, "33.4"),
    ],
)
def test_a_hop_stays_open_until_the_next_has_its_backup(servers, backup, taken):
    newest = backup and Backup("id", "noon", backup[0], {}, destination=backup[1])
    assert short(routes.with_begun_hop(route(servers, "33.4"), list(map(v, servers)), newest)) == taken


def far(agents=2, target=NEW, **settings):
    seen = survey(3, agents, OLDER, version=target, **settings)
    whole = route(["31.4"], target, ["32.3", "33.8", "34.3"])
    names = {f"agent-{n + 1}": v("31.4") for n in range(agents)}
    return replace(seen, route=routes.with_agents(whole, v("31.4"), names))


def actions(seen):
    return [entry.action for entry in hops.make(seen, seen.route)]


def test_in_a_hop_on_the_way_the_agents_wait_and_get_its_images():
    seen = far()
    first = hops.make(seen, seen.route)
    assert (found(seen), actions(seen)) == ([], ["upgrade"] * 3 + ["wait"] * 2)
    assert {host: short(x) for host, x in hops.to_stage(seen.route, first, plans.make(seen)).items()} == {
        host.name: "32.3 33.4" for host in seen.hosts
    }
    assert plans.to_back_up(hops.aimed_at(seen, seen.route[0]), first) == ["server-1", "server-2", "server-3"]


def test_the_next_hop_needs_every_server_but_no_agent_that_can_wait():
    def is_done(seen, *finished):
        return hops.is_done(seen.route[0], hops.make(seen, seen.route), finished)

    servers = ("server-1", "server-2", "server-3")
    assert is_done(far(), *servers)
    assert is_done(limited(far(), *servers), *servers)
    assert not is_done(far(), *servers[:2])
    assert not is_done(limited(far(), "server-1"), "server-1")


def test_an_agent_that_must_follow_and_is_left_out_blocks_the_route():
    assert found(far(target="v1.35.1+rke2r1")) == []
    assert found(far(target="v1.35.1+rke2r1", exclude_nodes=["agent-2"])) == ["version-skew:agent-2"]
    assert found(far(target="v1.34.3+rke2r1", exclude_nodes=["agent-2"])) == []


def test_a_selector_pauses_the_route_where_an_agent_outside_it_would_have_to_follow():
    seen = far(target="v1.35.1+rke2r1", node_selector="canary=yes")
    for name in ("server-1", "server-2", "server-3"):
        seen = with_node(seen, name, labels={"canary": "yes"})
    finished = [node.name for node in seen.nodes]
    assert found(seen) == []
    done = [hops.is_done(seen.route[n], hops.make(seen, seen.route[n:]), finished) for n in range(3)]
    assert done == [True, True, False]


def test_the_route_ends_where_an_agent_that_has_to_follow_is_down():
    seen = with_node(far(target="v1.35.1+rke2r1"), "agent-1", problem="Its kubelet is silent.")
    assert not hops.is_done(seen.route[2], hops.make(seen, seen.route[2:]), [node.name for node in seen.nodes])


@pytest.mark.parametrize("reason", [routes.BEGUN, routes.SKEW])
def test_an_external_datastore_needs_the_users_word_although_the_first_hop_restarts_no_server(reason):
    seen = with_host(survey(1, 1), "server-1", datastore="external", etcd=None)
    seen = with_node(with_host(seen, "agent-1", on_disk=OLDER, running=OLDER), "agent-1", version=OLDER)
    seen = replace(seen, route=[Hop(v(OLD), reason, agents=["agent-1"]), Hop(v(NEW))])
    assert (found(seen), "backup-missing:datastore" in found(seen, "warning")) == (["backup-yours:datastore"], False)


def test_a_named_release_replaces_a_hop_that_cannot_be_finished():
    backup = Backup("id", "noon", OLD, {}, destination=NEW)
    assert short(routes.with_begun_hop(route(["32.3"], "33.4", via=["32.4"]), [v("32.3")], backup)) == "32.4 33.4"


def test_the_preflight_judges_every_hop():
    pinned = with_host(far(), "server-2", pinned={"kube-apiserver-image": "mirror/kubernetes:v1.33.4"})
    assert found(pinned) == ["component-pinned:server-2"]
    assert found(with_host(far(), "agent-1", pinned={"kube-proxy-image": "mirror/kubernetes:v1.33.4"})) == []
    assert found(inspected(far(), "server-1", deprecated={"old/v1": "1.33"}), "warning") == ["api-removed:old/v1"]


def test_the_preflight_judges_a_route_whose_first_release_is_unknown_too():
    seen = replace(far(), route=route(["31.4"], "33.4"))
    assert (short(seen.route), found(seen), actions(seen)) == ("32 33.4", [], ["upgrade"] * 3 + ["wait"] * 2)


def test_a_playbook_with_one_hop_still_refuses_a_far_target():
    assert found(survey(1, 0, OLDER)) == ["skipped-minor:server-1"]


def test_the_disk_must_hold_every_hop_but_only_one_program():
    host, sizes = Host("n", "server", image_sets=["rke2-images"]), {"rke2.linux-amd64.tar.gz": 10}
    one = disks.needs(host, v("32.3"), {**sizes, "rke2-images.linux-amd64.tar.zst": 100}, backs_up=False)
    assert disks.together([one, one]) == {**{use: 2 * size for use, size in one.items()}, disks.PROGRAMS: 30}


@pytest.mark.parametrize(
    ("software", "running", "blockers"),
    [
        ({"kubevirt": "v1.5.2"}, OLD, ["kubernetes-unsupported:kubevirt"]),
        ({"kubevirt": "v1.6.0", "longhorn": "v1.8.2"}, OLD, []),
        ({"longhorn": "v1.7.3"}, OLD, ["kubernetes-unsupported:longhorn"]),
        ({"longhorn": "v1.4.4"}, OLD, ["kubernetes-unsupported:longhorn"]),
        ({"kubevirt": "1.4.0-150600.5.15.1"}, OLD, ["kubernetes-unsupported:kubevirt"]),
        # Nothing is known of these.
        ({"kubevirt": "v1.42.0", "longhorn": "master-head"}, OLD, []),
        ({"kubevirt": "sha256:1a2b"}, OLD, []),
        # The cluster has that minor version already.
        ({"longhorn": "v1.7.3"}, "v1.33.1+rke2r1", []),
    ],
)
def test_longhorn_and_kubevirt_are_not_taken_past_what_they_support(software, running, blockers):
    assert found(replace(survey(running=running), software=software)) == blockers
    assert found(replace(survey(running=running, waivers=blockers), software=software)) == []


def test_the_refusal_names_the_last_version_that_is_supported_and_its_source():
    seen = replace(far(), software={"kubevirt": "v1.5.0"})
    (finding,) = [each for each in preflight.merged(preflight.checks(seen, plans.make(seen))) if each.blocks]
    assert finding.remedy == "go to v1.32 first, and then upgrade KubeVirt."
    assert "k8s-support-matrix.md" in finding.problem


def test_a_rollback_says_which_hop_it_returns_to_and_how_to_go_further_back():
    first, second = Backup("1", "noon", OLD, {}, destination=NEW), Backup("2", "one", NEW, {}, destination=NEW)
    hosts = inspected(survey(), "server-1", backups=[second, first]).hosts
    assert f"before the hop to {NEW} of the upgrade to {NEW}." in rollbacks.losses(second, hosts)
    (further,) = rollbacks.further_back(second, hosts)
    assert f"before the hop to {OLD} instead, confirm 1 and waive backup-older:1." in further
    assert rollbacks.further_back(first, hosts) == []
    assert f"before the upgrade to {NEW}." in rollbacks.losses(second, [])


def test_a_hop_whose_release_is_unknown_goes_by_its_channel():
    assert (routes.unsettled("v1.32", v("31.4")).name, Hop(v("32.3"), channel="v1.32").name) == ("v1.32", OLD)
