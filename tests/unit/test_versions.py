import pytest
from hypothesis import given
from hypothesis import strategies as st

from plugins.module_utils.rules.releases.versions import Version, check_step

versions = st.builds(Version, st.just(1), st.integers(25, 40), st.integers(0, 20), st.integers(1, 12))


@pytest.mark.parametrize(
    "text", ["v1.33.4+rke2r1", "1.33.4+rke2r1", " v1.33.4-rke2r1\n", "v1.33.4%2Brke2r1", "1.33.4~rke2r1"]
)
def test_each_spelling_of_a_release_means_the_same(text):
    assert str(Version.parse(text)) == "v1.33.4+rke2r1"


@pytest.mark.parametrize(
    ("text", "hint"),
    [
        ("v1.33.4", r"v1.33.4\+rke2r1"),
        ("v1.33.4+k3sr1", "not a release"),
        ("1.33", "not a release"),
        ("latest", "not a release"),
        ("v1.33.4+rke2r1/../x", "not a release"),
        ("v1.033.4+rke2r1", "not a release"),
    ],
)
def test_a_malformed_version_is_refused_with_a_hint(text, hint):
    with pytest.raises(ValueError, match=hint):
        Version.parse(text)


@pytest.mark.parametrize("text", ["1.33.4+k3s1", "v1.33.4-k3s1 ", "V1.33.4%2bK3S1"])
def test_each_spelling_of_a_k3s_release_means_the_same(text):
    assert str(Version.parse(text)) == Version.parse(text).on_node == "v1.33.4+k3s1"


def test_a_release_of_the_other_distribution_is_refused():
    assert check_step("n", ["v1.32.3+k3s1"], Version.parse("v1.33.4+rke2r1"), server=False).id == "wrong-distribution"


def test_revisions_and_candidates_rank_as_numbers():
    names = ["v1.33.4-rc2+rke2r1", "v1.33.4+rke2r1", "v1.33.4+rke2r2", "v1.33.4+rke2r10", "v1.33.10+rke2r1"]
    assert [str(each) for each in sorted(map(Version.parse, reversed(names)))] == names


def test_a_candidate_is_no_downgrade_from_what_its_own_kubelet_reports():
    target = Version.parse("v1.33.4-rc2+rke2r1")
    assert check_step("n", ["v1.33.4+rke2r1", str(target)], target, server=True) is None


def test_a_release_is_not_replaced_by_its_own_candidate():
    target = Version.parse("v1.33.4-rc2+rke2r1")
    assert check_step("n", ["v1.33.4+rke2r1"], target, server=True).id == "downgrade"


def test_a_skipped_minor_names_every_stop():
    finding = check_step("n", ["v1.31.4+rke2r1"], Version.parse("v1.34.3+rke2r1"), server=True)
    assert finding.remedy.startswith("upgrade to the latest v1.32, then to the latest v1.33, then to v1.34.3+rke2r1.")


@given(versions)
def test_every_spelling_that_we_write_reads_back(version):
    assert Version.parse(str(version)) == Version.parse(version.tag) == Version.find(f"rke2 version {version} (1a)")


@given(st.lists(versions, min_size=1, max_size=3), versions, st.booleans())
def test_a_step_is_allowed_exactly_when_it_goes_up_and_skips_no_minor(shown, target, server):
    safe = all(each <= target and (not server or target.minor - each.minor <= 1) for each in shown)
    assert (check_step("n", [str(each) for each in shown], target, server=server) is None) == safe
