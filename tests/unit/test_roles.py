"""Real runs of playbooks that a user has built from the roles and modules. Each stops before it needs a host."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from helpers import hooks, reports
from helpers.clusters import NEW
from helpers.environments import playbook_program

PREPARE = {"hosts": "all", "gather_facts": False, "roles": ["evenkeel.cluster.prepare"]}
LATER = {"hosts": "all", "gather_facts": False, "tasks": [{"name": "Later", "debug": {}}]}


@pytest.fixture(autouse=True)
def _folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def fails(*plays, statuses=(2,), **variables):
    """No host can be reached: ssh is told to connect through a command that fails."""
    Path("site.yml").write_text(yaml.safe_dump(list(plays)))
    given = json.dumps({"ansible_python_interpreter": sys.executable, **variables}, default=str)
    words = [playbook_program(), "-i", "a,b,c", "--ssh-common-args=-oProxyCommand=false", "-e", given, "site.yml"]
    done = subprocess.run(words, stdin=subprocess.DEVNULL, capture_output=True, text=True, check=False, timeout=120)
    assert done.returncode in statuses, done.stdout + done.stderr
    return " ".join((done.stdout + done.stderr).split())


def failures():
    return reports.checked(json.loads(Path("evenkeel-report/report.json").read_text()))["failures"]


def test_a_failed_prepare_names_every_host_writes_the_report_and_ends_the_playbook():
    said = fails(PREPARE, LATER, evenkeel_version=NEW)
    assert sorted((x["subject"], x["findings"][0]["id"]) for x in failures()) == [
        (x, "host-unreachable") for x in "abc"
    ]
    assert ("Later" in said, said.count("Report: ")) == (False, 1)


def test_blank_and_null_values_pass_the_argument_specs_as_the_defaults():
    blank = {
        "evenkeel_allow_downtime": "",
        "evenkeel_waivers": None,
        "evenkeel_stop_after": None,
        "evenkeel_gates": "[]",
    }
    fails(PREPARE, evenkeel_version=NEW, **blank)
    assert {each["findings"][0]["id"] for each in failures()} == {"host-unreachable"}


def test_the_argument_specs_refuse_a_job_that_the_role_does_not_do():
    assert "value of evenkeel_job must be one of" in fails({**PREPARE, "vars": {"evenkeel_job": "rollback"}})


def test_an_extra_variable_cannot_turn_a_preflight_into_a_reboot():
    fails({"import_playbook": "evenkeel.cluster.preflight"}, evenkeel_job="reboot")
    assert [each["object"] for each in failures()[0]["findings"]] == ["evenkeel_job"]


@pytest.mark.parametrize("keywords", [{"serial": 1}, {"strategy": "free"}])
def test_prepare_refuses_a_play_that_does_not_take_all_hosts_at_once(keywords):
    assert "needs all hosts at once" in fails({**PREPARE, **keywords}, evenkeel_version=NEW)


@pytest.mark.parametrize("role", ["node", "finish"])
def test_the_other_roles_say_that_prepare_must_come_first(role):
    said = fails({**PREPARE, "serial": 1, "roles": [f"evenkeel.cluster.{role}"]})
    assert "apply the role evenkeel.cluster.prepare in an earlier play" in said


@pytest.mark.parametrize("claim", [{}, "", None, {"node": "a", "run": "over"}])
def test_a_module_with_an_empty_or_old_claim_does_not_act_as_if_it_had_none(claim):
    task = {"evenkeel.cluster.swap_rke2_binary": {"claim": claim, "version": NEW}}
    assert "the claim is empty, or has been released" in fails({**LATER, "tasks": [task]})


def test_a_module_in_a_hook_fails_as_it_does_alone(tmp_path):
    """This is the hook on_failure of a run with bad input, which has not looked at the cluster."""
    wait = {"evenkeel.cluster.wait_volumes_healthy": {"kubeconfig": "absent"}, "failed_when": False, "register": "out"}
    keep = {"copy": {"content": "{{ out.findings | to_json }}", "dest": f"{tmp_path}/out"}, "delegate_to": "localhost"}
    fails(PREPARE, evenkeel_hook_on_failure=hooks.write(tmp_path, "hook", wait, keep))
    assert [each["subject"] for each in failures()] == ["input"]
    assert [each["id"] for each in json.loads(Path("out").read_text())] == ["kubeconfig-unusable"]


def test_the_last_hook_runs_on_a_host_of_the_cluster_and_ends_the_playbook_even_if_it_loses_that_host(tmp_path):
    hook = hooks.write(tmp_path, "hook", {"raw": "true"})
    said = fails(
        PREPARE, LATER, statuses=(2, 4), evenkeel_version=NEW, evenkeel_exclude_nodes="a", evenkeel_hook_on_failure=hook
    )
    assert ("[a]: UNREACHABLE" in said, "[b]: UNREACHABLE" in said, "Later" in said) == (False, True, False)
    assert failures()[-1]["step"] == "hook on_failure"
