"""The matrix of docs/dev/faults.md. The cells of a row strike one upgrade in turn, each on its own node or state."""

import pytest

from helpers import lab, playbook
from labkit import faults, fragile, sample_app

ORDER = ["claimed", "killed", "cordoned", "swapped", "started", "uncordoned"]
ROWS = {
    "kill": [*(f"kill:server:{state}" for state in ORDER), "kill:agent:cordoned"],
    "power-cut": [*(f"power-cut:server:{state}" for state in ORDER), "power-cut:agent:killed"],
    "others": [faults.RACE, "lost-ssh:server:killed", faults.STALL, "api-outage:server:cordoned"],
}
# A cell waits for a full window, so three agents must be sure to be left for it.
WINDOW_ROWS = {
    "kill": ["kill:agent:killed", "kill:agent:uncordoned", "kill:agent:cordoned"],
    "lost-ssh": ["lost-ssh:agent:killed"],
    "power-cut": ["power-cut:agent:killed"],
    "api-outage": ["power-cut:agent:swapped", "api-outage:agent:cordoned"],
}


@pytest.mark.parametrize("row", ROWS)
def test_the_same_command_finishes_the_job_and_nothing_comes_to_harm(row, tmp_path):
    with lab.booted(servers=3, agents=1):
        sample_app.deploy()
        cells = faults.read(",".join(map(str, ROWS[row])))
        verdict = faults.Trial(playbook.words(report_dir=tmp_path), cells).run().verdict
        assert verdict.safe, verdict
        assert set(lab.versions().values()) == {lab.NEW}


@pytest.mark.parametrize("row", WINDOW_ROWS)
def test_so_it_does_when_three_agents_are_out_at_once(row, tmp_path):
    with lab.booted(servers=1, agents=6):
        sample_app.deploy()
        cells = faults.read(",".join(WINDOW_ROWS[row]))
        verdict = faults.Trial(playbook.words(report_dir=tmp_path, max_unavailable=3), cells).run().verdict
        assert verdict.safe, verdict
        assert (len(verdict.most_out), set(lab.versions().values())) == (3, {lab.NEW})


def test_a_disk_that_fills_at_any_step_of_the_restart_leaves_the_node_running(tmp_path):
    steps = {"server": ["ordering", "ordered", "stopping", "killed"], "agent": ["swapped", "started"]}
    with lab.booted(servers=3, agents=2):
        sample_app.deploy()
        cells = faults.read(",".join(f"full-disk:{role}:{step}" for role in steps for step in steps[role]))
        verdict = faults.Trial(playbook.words(report_dir=tmp_path), cells).run().verdict
        assert verdict.safe, verdict
        assert set(lab.versions().values()) == {lab.NEW}


def test_a_kill_while_a_replacement_is_starting_leaves_no_spare_pod_and_loses_no_request(tmp_path):
    with lab.booted(servers=3, agents=1):
        fragile.deploy()
        cells = faults.read("kill:server:replacing,kill:agent:replacing")
        verdict = faults.Trial(playbook.words(report_dir=tmp_path), cells).run().verdict
        assert verdict.safe, verdict
        apps = [pod["metadata"].get("labels", {}).get("app") for pod in lab.pods(fragile.NAMESPACE).values()]
        assert sorted(filter(None, apps)) == ["one", "pair", "pair", "policy", "store", "store"]


@pytest.mark.parametrize("cell", ["power-cut:server:swapped", "kill:server:killed"])
def test_k3ss_only_server_is_finished_although_its_api_ends_with_the_service(cell, tmp_path):
    with lab.booted(servers=1, agents=0, version=lab.K3S_OLD):
        cells = faults.read(cell)
        verdict = faults.Trial(playbook.words(report_dir=tmp_path, version=lab.K3S_NEW), cells).run().verdict
        assert verdict.safe, verdict
        assert lab.versions() == {"server-1": lab.K3S_NEW}
