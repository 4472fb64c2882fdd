from dataclasses import asdict
from pathlib import Path

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from plugins.module_utils.rules import durations, formats
from plugins.module_utils.rules.findings import Failure
from plugins.module_utils.rules.inputs import settings
from tools import reference

ROOT = Path(__file__).parents[2]
VERSION = {"version": "v1.33.4+rke2r1"}


@pytest.mark.parametrize(
    ("text", "seconds"),
    [
        *[(90, 90), ("90", 90), (1.5, 1.5), (" 10m ", 600), ("1h30m", 5400), ("1H 5S", 3605)],
        *[("10min", 600), ("10\u00a0minutes", 600), ("1d", 86400), ("2 hrs 30 sec", 7230), ("1w", 604800)],
    ],
)
def test_a_duration_is_seconds_or_has_units(text, seconds):
    assert durations.parse(text) == seconds


@pytest.mark.parametrize("text", ["0", -5, "soon", "1 month", "366d", "1,5h", "1m30", "5ms", "inf", "nan", True, [10]])
def test_what_is_no_duration_is_refused(text):
    with pytest.raises(ValueError, match=r"duration|no time"):
        durations.parse(text)


@given(st.integers(1, 10**6))
def test_a_shown_duration_reads_back(seconds):
    assert durations.parse(durations.show(seconds)) == seconds


@pytest.mark.parametrize("value", [["a", "b"], "a,b", " a, b ", "a\r\nb\r\n", '["a", "b"]', "[a, b]", ["a,b"]])
def test_a_list_may_be_a_string(value):
    assert settings.read({**VERSION, "exclude_nodes": value}).exclude_nodes == ["a", "b"]


@pytest.mark.parametrize(
    ("value", "meant"), [("false", False), ("No", False), ("true", True), (True, True), ("", False)]
)
def test_consent_is_read_from_the_word_and_not_from_its_presence(value, meant):
    assert settings.read({**VERSION, "allow_downtime": value}).allow_downtime is meant


@pytest.mark.parametrize(("yes", "no"), [(" TRUE ", "False\n"), ("Yes", "nO"), ("on", "OFF"), ("1", "0"), (1, 0)])
def test_a_boolean_may_have_any_case_and_surrounding_spaces(yes, no):
    assert [settings.read({**VERSION, "keep_pods": each}).keep_pods for each in (yes, no)] == [True, False]


@pytest.mark.parametrize("value", ["maybe", "yes\nno", 2, ["yes"], {"yes": True}])
def test_a_bad_boolean_is_refused_in_one_line(value):
    __, [finding] = settings.read_values({"keep_pods": value})
    assert finding.problem == f"keep_pods is not valid: {value!r} is neither true nor false."


def test_all_bad_variables_are_named_at_once():
    with pytest.raises(Failure) as caught:
        settings.read({"drain_timeout": "soon", "allow_downtime": "maybe", "leave_pods": "web", "waivers": "all"})
    names = {each.object.removeprefix("evenkeel_") for each in caught.value.findings}
    assert names == {"version", "drain_timeout", "allow_downtime", "leave_pods", "waivers"}


@given(st.dictionaries(st.sampled_from(settings.NAMES), st.text() | st.integers() | st.lists(st.none() | st.text())))
def test_any_input_is_read_or_refused_by_name(given_values):
    try:
        settings.read({**VERSION, **given_values})
    except Failure as failure:
        assert all(each.object.removeprefix("evenkeel_") in given_values for each in failure.findings)  # noqa: PT017


def test_hosts_may_differ_in_timeouts_but_not_in_the_target():
    run = settings.read(VERSION)
    own = settings.read({"version": "v1.33.5+rke2r1", "drain_timeout": "1h"})
    assert [each.object for each in settings.disagreements("h", own, run)] == ["evenkeel_version"]


@pytest.mark.parametrize(
    ("prepared", "own", "refused"),
    [
        ({"waivers": "a:b", "reboot": "always"}, {"hook_patch": "x.yml"}, []),
        ({"waivers": "a:b", "soak": "1m"}, {"waivers": "a:b", "soak": "2m"}, []),
        ({"leave_pods": "a/b"}, {}, ["evenkeel_leave_pods"]),
        ({}, {"waivers": "a:b"}, ["evenkeel_waivers"]),
    ],
)
def test_a_variable_is_refused_if_the_role_that_needs_it_was_not_given_it(prepared, own, refused):
    found = settings.in_one_play_only(*(settings.read({**VERSION, **each}) for each in (prepared, own, {})))
    assert [each.object for each in found] == refused


@pytest.mark.parametrize("role", ["prepare", "node"])
def test_a_roles_defaults_agree_with_its_specs_and_with_the_code(role):
    defaults = yaml.safe_load((ROOT / "roles" / role / "defaults/main.yml").read_text())
    told = {name: reference.split_default(option)[1] for name, option in reference.options_of(role).items()}
    assert {name: x for name, x in told.items() if x} == {
        name: str(x).lower() for name, x in defaults.items() if x not in ("", [])
    }
    values = {name: defaults[f"evenkeel_{name}"] for name in settings.NAMES if f"evenkeel_{name}" in defaults}
    assert asdict(settings.read({**VERSION, **values})) == asdict(settings.Settings(**VERSION))


def test_every_variable_is_specified_by_the_role_that_uses_it_and_is_documented():
    for_the_run = {*settings.RUN_WIDE, "hosts", "job", "report_dir"}
    for role, names in (("prepare", for_the_run), ("node", set(settings.NAMES) - for_the_run)):
        assert set(reference.options_of(role)) == {f"evenkeel_{name}" for name in names}
    assert reference.PAGE.read_text() == reference.page(), "run `make docs`"


def test_a_record_of_a_newer_format_is_refused():
    assert formats.load('{"format":1,"out":["a"]}', "it") == {"out": ["a"]}
    with pytest.raises(Failure, match="record-too-new"):
        formats.load('{"format":2,"out":["a"]}', "it")


@pytest.mark.parametrize("text", ["", "{", "[]", "{}", "3", '{"format":"new"}'])
def test_a_damaged_record_is_refused(text):
    with pytest.raises(Failure, match="record-unreadable"):
        formats.load(text, "it")
