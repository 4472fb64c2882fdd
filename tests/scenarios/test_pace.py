"""One upgrade of K3s in several runs, each of which stops as planned."""

import json
import re
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

from helpers import hooks, lab
from helpers.lab import K3S_NEW, K3S_OLD
from helpers.playbook import Playbook
from labkit import kube
from labkit.commands import Command
from labkit.places import CHECKOUT, INVENTORY
from labkit.support import until

SERVERS, AGENTS, OPTIONS = 1, 5, {"version": K3S_OLD}
ZONE = ZoneInfo("Asia/Kathmandu")


def upgrade(folder, *flags, **variables):
    return Playbook(folder, *flags, version=K3S_NEW, **variables)


def window(start, end):
    return f"{start:%a %H:%M}-{end:%H:%M} {ZONE}"


def upgraded():
    return sorted(name for name, version in lab.versions().items() if version == K3S_NEW)


def paused(run, reason):
    assert run.succeeds().report["status"] == "paused"
    assert reason in run.report["pause"]
    assert "Complete" not in run.output
    assert lab.traces() == []
    return [name for name, result in run.results().items() if result == "upgraded"]


def own_cluster(inventory):
    variables = {"EVENKEEL_INVENTORY": inventory, "EVENKEEL_VERSION": K3S_NEW}
    return Command(["molecule", "test", "--scenario-name=own_cluster"], CHECKOUT, variables)


def test_outside_the_window_nothing_is_changed(tmp_path):
    soon = datetime.now(ZONE) + timedelta(hours=2)
    run = upgrade(tmp_path, window=window(soon, soon + timedelta(hours=1)))
    assert paused(run, f"closed until {soon:%a %Y-%m-%d %H:%M} {ZONE}") == []
    assert not run.report["changed"]


def test_a_selector_that_matches_nothing_is_refused(tmp_path):
    upgrade(tmp_path, node_selector="canary=yes").fails("No Node has the labels")


def test_staging_goes_on_past_what_only_blocks_a_turn(tmp_path):
    kube.kubectl("cordon", "agent-1")
    run = upgrade(tmp_path, name="stage").succeeds()
    kube.kubectl("uncordon", "agent-1")
    assert "node-cordoned:agent-1" in run.warnings()
    assert (set(run.results().values()), upgraded(), lab.traces()) == ({"staged"}, [], [])


def test_labels_choose_the_canaries_and_the_run_reads_well(tmp_path):
    kube.kubectl("label", "node", "server-1", "agent-3", "canary=yes")
    run = upgrade(tmp_path, node_selector="canary in (yes, true)")
    assert paused(run, "evenkeel_node_selector") == ["server-1", "agent-3"]
    assert re.findall(r"^\S+ (Node .*?:)", run.output, re.MULTILINE) == ["Node 1 of 2:", "Node 2 of 2:"]
    assert lab.story("agent-3") == ["Started", "Drained", "Ready", "Finished"]


def test_a_canary_that_took_the_add_ons_with_it_has_timed_them_for_the_next_plan():
    record = kube.get("/api/v1/namespaces/kube-system/configmaps/evenkeel-durations")["data"]["durations.json"]
    assert json.loads(record)["jobs"]["upgrade"]["after"] is not None


def test_no_node_starts_that_would_not_end_within_the_window(tmp_path):
    end = datetime.now(ZONE) + timedelta(minutes=20)
    run = upgrade(tmp_path, window=window(end - timedelta(hours=2), end), soak="30m")
    assert (paused(run, "agent-1 is expected to take 30m"), run.report["changed"]) == ([], False)
    run = upgrade(tmp_path, window=window(end - timedelta(minutes=25), end), soak="30m")
    assert run.fails().blockers() == {"window-too-short:window"}


def test_no_node_starts_whose_gate_opens_only_after_the_window(tmp_path):
    end = (datetime.now(ZONE) + timedelta(seconds=130)).replace(second=0, microsecond=0)
    gate = {"kind": "Node", "name": "{node}", "condition": "metadata.labels.go == 'yes'", "timeout": "5m"}
    run = upgrade(tmp_path, "-e", json.dumps({"evenkeel_gates": [gate]}), window=window(end - timedelta(hours=1), end))
    run.says("agent-1: waiting for the gate")
    until("the window to close", lambda: datetime.now(ZONE) > end, 180)
    kube.kubectl("label", "node", "agent-1", "go=yes")
    assert paused(run, "the window is closed") == []


def test_a_window_that_closes_lets_the_node_finish_and_starts_no_other(tmp_path):
    end = (datetime.now(ZONE) + timedelta(seconds=130)).replace(second=0, microsecond=0)
    run = upgrade(tmp_path, window=window(end - timedelta(hours=1), end), hook_after_drain=hooks.holding(tmp_path))
    run.says("HELD")
    until("the window to close", lambda: datetime.now(ZONE) > end, 180)
    (tmp_path / "go").touch()
    assert paused(run, "the window is closed") == ["agent-1"]
    assert lab.story("agent-2") == ["Paused"]


def test_a_node_that_fails_in_its_soak_stops_the_run(tmp_path):
    run = upgrade(tmp_path, soak="1h")
    run.says("agent-2: soaking")
    lab.ssh("agent-2", "systemctl stop k3s-agent")
    run.fails("[soak-failed]", "agent-2 is unfinished")
    assert "no hosts matched" not in run.output.partition("agent-2: soaking")[2]
    assert (upgraded(), lab.story("agent-2")[-1]) == (["agent-1", "agent-2", "agent-3", "server-1"], "Failed")
    lab.ssh("agent-2", "systemctl start k3s-agent")


def test_the_annotation_stops_a_run_after_its_node_and_ends_the_soak(tmp_path):
    run = upgrade(tmp_path, soak="1h")
    run.says("agent-2: soaking")
    kube.kubectl("--namespace=kube-system", "annotate", "lease/evenkeel", "evenkeel.cluster/stop=INC-7")
    assert paused(run, "evenkeel.cluster/stop=INC-7") == ["agent-2"]


def test_the_scenario_for_real_machines_fails_on_a_mixed_cluster_and_without_an_inventory(tmp_path):
    for inventory, finding in ((INVENTORY, "[not-upgraded]"), (tmp_path / "absent", "[no-hosts]")):
        scenario = own_cluster(inventory)
        assert scenario.wait() != 0
        assert finding in scenario.output


def test_an_annotation_for_a_killed_run_does_not_stop_the_next_and_a_count_that_is_not_reached_is_no_pause(tmp_path):
    run = upgrade(tmp_path, hook_before_drain=hooks.holding(tmp_path))
    run.says("HELD")
    kube.kubectl("--namespace=kube-system", "annotate", "lease/evenkeel", "evenkeel.cluster/stop=now")
    hooks.kill_held(run, tmp_path)
    assert upgrade(tmp_path, stop_after=2).succeeds().report["status"] == "complete"
    assert (len(upgraded()), lab.traces()) == (6, [])


def test_the_scenario_for_real_machines_passes_on_the_upgraded_cluster():
    scenario = own_cluster(INVENTORY)
    assert scenario.wait() == 0, scenario.output
    assert "Verified: 6 of 6 nodes" in scenario.output


def test_the_drift_check_names_a_swapped_binary_and_a_changed_add_on_and_mends_neither(tmp_path):
    lab.ssh("agent-1", "mv /usr/local/bin/k3s /root/k3s; cp /bin/true /usr/local/bin/k3s")
    kube.kubectl("--namespace=kube-system", "set", "image", "deployment/coredns", "*=lab.invalid/absent:1")
    run = Playbook(tmp_path, name="verify", version=None, artifacts=None).fails("Not verified")
    assert {each.partition(":")[2] for each in run.blockers()} >= {"agent-1", "coredns"}
    assert (run.report["changed"], lab.traces()) == (False, [])
