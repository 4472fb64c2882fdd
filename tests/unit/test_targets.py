"""Channels, bare versions, and agents that lag."""

import pytest

from helpers.clusters import NEW, OLD, found, inspected, survey, with_host, with_node
from plugins.module_utils.rules.findings import Failure
from plugins.module_utils.rules.inputs import settings
from plugins.module_utils.rules.releases import targets
from plugins.module_utils.rules.releases.distributions import K3S, RKE2
from plugins.module_utils.rules.releases.versions import Version

OFFERED = {Version.parse(each) for each in (OLD, NEW, "v1.33.4+rke2r2", "v1.33.5-rc1+rke2r1", "v1.9.9+rke2r1")}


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
    ("lagging", "blockers"), [("v1.30.1+rke2r1", []), ("v1.29.9+rke2r1", ["version-skew:agent-1"])]
)
def test_an_agent_may_lag_as_far_as_the_new_apiservers_bear(lagging, blockers):
    def behind(seen):
        return with_node(with_host(seen, "agent-1", on_disk=lagging, running=lagging), "agent-1", version=lagging)

    assert found(behind(survey())) == blockers
    assert found(behind(survey(version=OLD))) == []
