"""Without a version the playbook stops at its input, so these need no host. They still reach on_failure."""

import json
import subprocess
import sys

import pytest

from helpers import hooks
from helpers.clusters import NEW
from helpers.environments import playbook_program

HERE = {"delegate_to": "localhost"}


def fails(folder, playbook="upgrade", **variables):
    given = {"ansible_python_interpreter": sys.executable, **{f"evenkeel_{k}": str(v) for k, v in variables.items()}}
    words = [playbook_program(), "-i", "node,", "-e", json.dumps(given)]
    options = {"stdin": subprocess.DEVNULL, "capture_output": True, "text": True}
    done = subprocess.run([*words, f"evenkeel.cluster.{playbook}"], cwd=folder, check=False, **options)
    assert done.returncode == 2, done.stdout + done.stderr
    return json.loads((folder / "evenkeel-report/report.json").read_text())["failures"]


def test_a_hook_that_would_end_the_playbook_is_refused_and_one_that_imports_its_neighbour_is_not(tmp_path):
    hooks.write(tmp_path, "misspelt", {"ansible.builtin.dbug": {}})
    hooks.write(tmp_path, "fine", {"ansible.builtin.debug": {}})
    (failure,) = fails(
        tmp_path,
        version=NEW,
        hook_patch=hooks.write(tmp_path, "a", {"block": [{"ansible.builtin.debug": {}, "notify": "reload"}]}),
        hook_after_start=hooks.write(tmp_path, "b", {"ansible.builtin.include_tasks": "misspelt.yml"}),
        hook_after_drain=hooks.write(tmp_path, "c", {"ansible.builtin.import_tasks": "fine.yml"}),
    )
    assert [each["object"] for each in failure["findings"]] == ["evenkeel_hook_patch", "evenkeel_hook_after_start"]


@pytest.mark.parametrize(
    ("task", "said"),
    [
        ({"name": "Patch", "packages": {}, **HERE}, "The task 'Patch' of evenkeel_hook_on_failure failed: No room."),
        ({"ansible.builtin.include_tasks": "absent.yml"}, "A task of evenkeel_hook_on_failure failed."),
    ],
)
def test_bad_input_runs_the_hook_on_failure_and_its_failure_is_reported_too(tmp_path, monkeypatch, task, said):
    answer = json.dumps({"failed": True, "msg": "No room.", "results": ["Installed: a"]})
    (tmp_path / "packages").write_text(f"#!/bin/sh\n# WANT_JSON\necho '{answer}'\n")
    monkeypatch.setenv("ANSIBLE_LIBRARY", str(tmp_path))
    failures = fails(tmp_path, hook_on_failure=hooks.write(tmp_path, "hook", task))
    assert [each["step"] for each in failures] == ["check", "hook on_failure"]
    assert failures[1]["findings"][0]["problem"] == said


@pytest.mark.parametrize(
    ("playbook", "variables", "said"),
    [
        ("upgrade", {"version": NEW, "node": "node"}, "The playbook upgrade makes no use of evenkeel_node."),
        ("reboot", {"config_dir": "a"}, "The playbook reboot makes no use of evenkeel_config_dir."),
        ("take_out", {"node": "node"}, "evenkeel_reason is not set, and it has no default."),
    ],
)
def test_a_variable_that_a_playbook_needs_or_would_ignore_stops_it(tmp_path, playbook, variables, said):
    assert [each["problem"] for each in fails(tmp_path, playbook, **variables)[0]["findings"]] == [said]
