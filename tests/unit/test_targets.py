"""Channels, bare versions, and the way to a target that is far."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from helpers.clusters import NEW, OLD, found, inspected, survey, with_host, with_node
from plugins.module_utils.rules.findings import Failure
from plugins.module_utils.rules.hosts.hosts import Host
from plugins.module_utils.rules.inputs import settings
from plugins.module_utils.rules.releases import known_problems, targets
from plugins.module_utils.rules.releases.distributions import K3S, RKE2
from plugins.module_utils.rules.releases.versions import Version, check_step

OFFERED = {Version.parse(each) for each in (OLD, NEW, "v1.33.4+rke2r2", "v1.33.5-rc1+rke2r1", "v1.9.9+rke2r1")}
releases = st.builds(Version, st.just(1), st.integers(29, 38), st.integers(0, 14), st.integers(1, 3))


@pytest.mark.parametrize(
    ("typed", "read"),
    [(" Stable", "stable"), ("1.34", "v1.34"), ("1.33.4", "v1.33.4"), ("1.33.4-k3s1", "v1.33.4+k3s1")],
)
def test_the_variable_takes_a_channel_or_a_bare_version(typed, read):
    assert settings.read({"version": typed}).version == read


def test_a_number_that_may_have_lost_a_zero_is_refused():
    with pytest.raises(Failure, match=r"write a channel as v1\.30"):
        settings.read({"version": 1.30})


def test_a_module_takes_no_channel_which_could_differ_from_host_to_host():
    assert [each.id for each in settings.read_values({"version": "stable"})[1]] == ["bad-input"]


def test_a_folder_answers_a_channel_with_its_newest_final_release():
    assert [str(targets.newest(each, OFFERED)) for each in ("latest", "v1.32")] == ["v1.33.4+rke2r2", OLD]
    with pytest.raises(Failure, match=r"no release for the channel v1\.34"):
        targets.newest("v1.34", OFFERED)


def test_a_bare_version_is_completed_only_if_one_release_fits():
    assert str(targets.complete("v1.32.3", RKE2, OFFERED)) == OLD
    with pytest.raises(Failure, match=r"write v1\.33\.4\+rke2r1 or v1\.33\.4\+rke2r2"):
        targets.complete("v1.33.4", RKE2, OFFERED)
    with pytest.raises(Failure, match=r"write v1\.33\.4\+k3s1"):
        targets.complete("v1.33.4", K3S, set())


def test_a_channel_keeps_what_was_staged_for_it_until_the_cluster_is_past_that():
    seen = inspected(survey(), "agent-2", channels={"stable": NEW})
    assert (str(targets.kept("stable", seen.hosts)), targets.kept("latest", seen.hosts)) == (NEW, None)
    assert targets.kept("stable", with_host(seen, "server-1", running="v1.33.5+rke2r1").hosts) is None


@pytest.mark.parametrize(
    ("running", "target", "datastore", "hops"),
    [
        ([OLD], "v1.34.3+rke2r1", "etcd", ["v1.33.7+rke2r3"]),
        ([OLD], "v1.34.3+rke2r1", "external", ["v1.33"]),
        (["v1.31.4+rke2r1"], "v1.35.7+rke2r1", "etcd", ["v1.32", "v1.33", "v1.34"]),
        ([NEW], "v1.35.7+rke2r1", "etcd", ["v1.33.7+rke2r3", "v1.34"]),
        ([OLD, "v1.33.9+rke2r1"], "v1.34.3+rke2r1", "etcd", ["v1.33.9+rke2r1"]),
        (["v1.32.3+k3s1"], "v1.34.3+k3s1", "etcd", ["v1.33.7+k3s3"]),
        (["v1.32.3+k3s1"], "v1.34.3+k3s1", "sqlite", ["v1.33"]),
    ],
)
def test_the_hops_include_the_required_stops(running, target, datastore, hops):
    assert known_problems.hops([Version.parse(x) for x in running], Version.parse(target), [datastore]) == [
        *hops,
        target,
    ]


@given(releases, releases)
def test_the_preflight_lets_every_hop_pass(one, other):
    now, target = sorted([one, other])
    for hop in known_problems.hops([now], target, ["etcd"]):
        step = Version.find(hop) or Version.parse(f"{hop}.99+rke2r1")
        assert check_step("n", [str(now)], step, server=True) is None
        assert list(known_problems.check(Host("n", "server", running=str(now), datastore="etcd"), step)) == []
        now = step
    assert now == target


def test_the_way_is_told_once_for_all_servers():
    assert found(survey(version="v1.34.3+rke2r1")) == ["skipped-minor:server-1"]


@pytest.mark.parametrize(
    ("lagging", "blockers"), [("v1.30.1+rke2r1", []), ("v1.29.9+rke2r1", ["version-skew:agent-1"])]
)
def test_an_agent_may_lag_as_far_as_the_new_apiservers_bear(lagging, blockers):
    def behind(seen):
        return with_node(with_host(seen, "agent-1", on_disk=lagging, running=lagging), "agent-1", version=lagging)

    assert found(behind(survey())) == blockers
    assert found(behind(survey(version=OLD))) == []
