"""What the gates see beyond Ready."""

from dataclasses import replace

import pytest

from helpers.clusters import NEW, found, survey, with_host, with_node
from plugins.module_utils.cluster import nodes as node_objects
from plugins.module_utils.cluster import pods as pod_objects
from plugins.module_utils.rules.drains import pods, replacements
from plugins.module_utils.rules.drains.pods import DrainOptions, Pod
from plugins.module_utils.rules.hosts import services
from plugins.module_utils.rules.plans import final_check, nodes, plans


def node_with(kind, status):
    conditions = [{"type": "Ready", "status": "True"}, {"type": kind, "status": status}]
    return node_objects.read({"metadata": {"name": "b"}, "spec": {}, "status": {"conditions": conditions}})


@pytest.mark.parametrize("kind", ["NetworkUnavailable", "DiskPressure", "MemoryPressure", "PIDPressure"])
def test_a_node_with_a_bad_condition_holds_the_gate_and_is_no_refuge_once_waived(kind):
    bad, waivers = node_with(kind, "True"), ["node-condition:b"]
    tolerant = Pod("ns", "app", node="a", tolerations=[{"operator": "Exists"}])
    assert [each.key for each in nodes.gate("a", [bad], [], [])] == waivers
    assert nodes.gate("a", [bad], [], waivers) == nodes.gate("a", [node_with(kind, "False")], [], []) == []
    assert not pods.has_refuge(tolerant, [nodes.lasting(bad, waivers)])
    assert pods.has_refuge(tolerant, [nodes.lasting(bad, [])])


def test_a_bad_condition_blocks_the_preflight_unless_that_node_goes_first():
    assert found(with_node(survey(), "agent-2", conditions=["DiskPressure"])) == ["node-condition:agent-2"]
    assert found(with_node(survey(), "server-1", conditions=["DiskPressure"])) == []


def test_verify_names_a_bad_condition_and_a_service_that_keeps_crashing():
    seen = with_node(survey(running=NEW), "agent-1", conditions=["NetworkUnavailable"])
    seen = with_host(seen, "agent-2", crashes=4, up_seconds=3)
    keys = [each.key for each in final_check.audit(seen, final_check.as_plan(seen))]
    assert keys == ["node-condition:agent-1", "not-upgraded:agent-2"]


@pytest.mark.parametrize(
    ("crashes", "up_seconds", "is_up"),
    [(0, 0, True), (1, 5, False), (1, 31, True), (2, 45, False), (50, 119, False), (50, 86400, True)],
)
def test_the_more_a_service_has_crashed_the_longer_it_must_stay_up(crashes, up_seconds, is_up):
    assert (services.crashing("k3s", "active", crashes, up_seconds) == "") == is_up
    blockers = found(with_host(survey(), "agent-1", crashes=crashes, up_seconds=up_seconds))
    assert blockers == ([] if is_up else ["service-not-running:agent-1"])


def test_a_node_that_failed_its_proof_is_restarted_again():
    seen = with_host(survey(running=NEW), "agent-1", restart_unfinished=True)
    assert plans.make(seen)[0].action == plans.FINISH
    assert plans.make(with_host(seen, "agent-1", failed_proof=True))[0].action == plans.UPGRADE
    rebooted = replace(seen.hosts[0], round="r", rebooted=True)
    assert (rebooted.is_through("r"), replace(rebooted, failed_proof=True).is_through("r")) == (True, False)


def test_a_drain_ignores_a_probe_pod():
    sorting = pods.sort([Pod("kube-system", "probe", labels={pods.PROBE_LABEL: "x"})], [], DrainOptions())
    assert sorting == pods.Sorting()


def waiting(reason, restarts=0):
    return {"state": {"waiting": {"reason": reason}}, "restartCount": restarts}


RUNNING, INITIALISING = {"state": {"running": {}}}, waiting("PodInitializing")


def replacement(main, initial=(), node="b"):
    status = {"phase": "Pending", "containerStatuses": main, "initContainerStatuses": initial}
    metadata = {"namespace": "ns", "name": "app", "uid": "1"}
    return pod_objects.read({"metadata": metadata, "spec": {"nodeName": node, "containers": []}, "status": status})


@pytest.mark.parametrize(
    ("pod", "is_stuck"),
    [
        (replacement([]), True),
        (replacement([waiting("ContainerCreating")]), True),
        (replacement([RUNNING, waiting("ImagePullBackOff")]), True),
        (replacement([INITIALISING], [waiting("ErrImagePull")]), True),
        (replacement([waiting("CrashLoopBackOff", 2)]), True),
        (replacement([{**RUNNING, "restartCount": 1}]), True),
        (replacement([RUNNING]), False),
        (replacement([INITIALISING], [RUNNING]), False),
        (replacement([], node=""), False),
        (replacement([], node="a"), False),
    ],
)
def test_a_replacement_that_is_scheduled_elsewhere_must_have_started(pod, is_stuck):
    assert replacements.not_started([pod], {"a"}, others_wait=False) == ([pod] if is_stuck else [])


def test_a_replacement_may_crash_while_another_pod_waits_for_the_drained_node():
    crashing, imageless = replacement([waiting("CrashLoopBackOff", 2)]), replacement([waiting("ErrImagePull")])
    assert replacements.not_started([crashing, imageless], {"a"}, others_wait=True) == [imageless]


def test_replacements_are_settled_once_the_scheduler_has_judged_each():
    new = Pod("ns", "new")
    assert not replacements.is_settled([new], 1)
    assert not replacements.is_settled([replace(new, node="a", terminating=True)], 1)
    assert replacements.is_settled([replace(new, is_unschedulable=True), replace(new, node="b")], 2)
