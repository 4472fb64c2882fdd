"""Which of a workload's pods may leave a node now."""

from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from helpers.workloads import DEPLOYMENT, pod_of, stateful
from plugins.module_utils.rules.drains import pods, serving
from plugins.module_utils.rules.drains.moves import DrainFacts
from plugins.module_utils.rules.drains.pods import DrainOptions, Pod
from plugins.module_utils.rules.drains.serving import Decision, Situation
from plugins.module_utils.rules.drains.workloads import Workload
from plugins.module_utils.rules.plans.nodes import Node

NODES = [Node("agent-1"), Node("agent-2")]
WEB, DB = pod_of("web-1"), stateful("db-0")
RELEASED = replace(WEB, is_released=True)
STARTING = {"node": "agent-2", "ready": False, "status": "ContainerCreating"}
PENDING = {"node": "", "ready": False, "is_unschedulable": True, "status": "Pending: 0/2 nodes are available"}


def decide(*members, replicas=None, options=(), failure="", **more):
    key = members[0].workload
    spec = DEPLOYMENT if key.kind == "Deployment" else {}
    count = sum(not pod.is_released for pod in members) if replicas is None else replicas
    workload = Workload(key, members, count, spec, failure)
    local = [pod for pod in members if pod.ready and pod.node == "agent-1"]
    facts = DrainFacts(NODES, {key: workload})
    return serving.decide(Situation(workload, local, **more), facts, DrainOptions(**dict(options)))


def test_every_pod_goes_while_one_serves_on_another_node():
    assert decide(WEB, pod_of("web-2"), pod_of("web-3", node="agent-2"), ready_before=3) == Decision()


def test_no_replacement_is_started_while_another_workload_may_not_leave():
    assert decide(WEB, ready_before=1).release == WEB
    assert decide(WEB, ready_before=1, others_go_first=True) == Decision(stay=WEB)


@pytest.mark.parametrize("make", [pod_of, stateful])
def test_of_two_pods_on_the_node_one_stays_until_the_others_replacement_is_ready(make):
    first, second = make("app-1"), make("app-2")
    assert decide(first, second, ready_before=2).stay == first
    waiting = decide(first, make("app-3", **STARTING), ready_before=2)
    assert (waiting.stay, waiting.release) == (first, None)
    assert decide(first, make("app-3", node="agent-2"), ready_before=2) == Decision()


def test_the_last_pod_stays_while_its_operator_has_not_yet_made_the_other_again():
    assert decide(DB, replicas=2, ready_before=2).stay == DB


def test_a_scale_down_during_the_drain_is_followed():
    assert decide(DB, replicas=1, ready_before=2) == Decision()


def test_a_deployments_only_pod_is_released_once_and_stays_until_its_replacement_is_ready():
    first = decide(WEB, ready_before=1)
    assert (first.stay, first.release) == (WEB, WEB)
    second = decide(RELEASED, pod_of("web-2", **STARTING), ready_before=1)
    assert (second.stay, second.release) == (RELEASED, None)
    assert decide(RELEASED, pod_of("web-2", node="agent-2"), ready_before=1) == Decision()


def test_a_replacement_that_cannot_be_created_is_explained_and_no_consent_to_downtime_covers_it():
    failure = 'failed calling webhook "policy.example"'
    waiting = decide(RELEASED, replicas=1, failure=failure, options={"allow_downtime": True}, waited_seconds=999)
    assert waiting.stay == RELEASED
    assert f"ReplicaFailure: {failure}" in waiting.reason.problem


def test_a_replacement_that_no_node_takes_stops_the_drain_unless_downtime_is_accepted():
    members = RELEASED, pod_of("web-2", **PENDING)
    assert not decide(*members, unschedulable_seconds=1).must_stop
    stopped = decide(*members, unschedulable_seconds=31)
    assert stopped.must_stop
    assert "0/2 nodes are available" in stopped.reason.problem
    assert decide(*members, unschedulable_seconds=31, options={"allow_downtime": True}) == Decision()


def test_consent_to_downtime_does_not_take_the_last_pod_while_another_node_has_the_other():
    pinned = replace(DB, node_selector={"no": "other"})
    waiting = decide(pinned, stateful("db-1", **PENDING), ready_before=2, options={"allow_downtime": True})
    assert (waiting.stay, waiting.reason.id) == (pinned, "last-serving-pod")


def test_of_two_pods_the_one_that_cannot_move_stays():
    pinned = stateful("db-1", node_selector={"no": "other"})
    assert decide(DB, pinned, ready_before=2).stay == pinned


def test_a_standby_that_never_becomes_ready_holds_the_drain_only_for_a_time():
    members = DB, stateful("db-1", **STARTING)
    assert decide(*members, ready_before=1).stay == DB
    assert decide(*members, ready_before=1, waited_seconds=61) == Decision()


def test_a_budget_with_no_margin_gets_one_further_pod_at_a_time():
    second, elsewhere = pod_of("web-2"), pod_of("web-3", node="agent-2")
    refused = {"refused": ["web-1", "web-2"], "replicas": 3}
    assert decide(WEB, second, elsewhere, **refused).release == WEB
    assert decide(RELEASED, second, elsewhere, **refused).release is None
    assert decide(second, elsewhere, pod_of("web-4", **STARTING), **refused).release is None


def test_a_released_pod_goes_once_its_deployment_is_scaled_to_zero():
    assert decide(RELEASED, replicas=0, ready_before=1) == Decision()


def test_a_system_service_that_the_plan_did_not_name_is_not_taken_down_without_consent():
    members = [replace(pod, namespace="kube-system") for pod in (RELEASED, pod_of("web-2", **PENDING))]
    assert decide(*members, unschedulable_seconds=31).must_stop


def test_an_operators_last_replica_stays_while_another_drain_has_taken_its_peer():
    def peer(**state):
        pod = stateful("other-0", **state)
        return [Workload(pod.workload, [pod], 1)]

    assert decide(DB, peers=peer(**PENDING)).stay == DB
    assert decide(DB, peers=peer(node="agent-2")) == Decision()


@pytest.mark.parametrize("waiver", serving.WAITS)
def test_the_waiver_that_a_message_names_lets_the_last_pod_go(waiver):
    assert decide(WEB, options={"waivers": [f"{waiver}:shop/web"]}) == Decision()


@given(
    st.lists(
        st.sampled_from([{}, {"node": "agent-2"}, STARTING, PENDING, {**STARTING, "is_failing": True}]), max_size=4
    ),
    st.integers(0, 5),
    st.floats(0, 999),
    st.floats(0, 999),
)
def test_a_deployment_that_can_move_never_loses_its_last_ready_pod(others, before, waited, unschedulable):
    members = [WEB, *(pod_of(f"web-{n}", **state) for n, state in enumerate(others, 2))]
    seconds = unschedulable if serving.is_unschedulable(Workload(WEB.workload, members)) else 0
    decision = decide(*members, ready_before=before, waited_seconds=waited, unschedulable_seconds=seconds)
    assert decision.stay or any(pod.ready and pod.node != "agent-1" for pod in members)


def test_the_helper_pod_of_local_path_is_waited_for_and_not_refused():
    helper = Pod("kube-system", "helper-pod-delete-pvc-1", node="agent-1")
    sorting = pods.sort([helper, replace(helper, finished=True)], NODES, DrainOptions())
    assert (sorting.wait_for, sorting.going, sorting.findings) == ([helper], [], [])
