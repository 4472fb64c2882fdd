"""Taking a node out for repair, and bringing it back."""

import pytest

from helpers.clusters import OLD, found, limited, survey, with_host, with_node
from plugins.module_utils.rules.findings import Failure
from plugins.module_utils.rules.plans import final_check, nodes, plans, preflight, repairs
from plugins.module_utils.rules.plans.job_kinds import PLAYBOOKS
from plugins.module_utils.rules.plans.taken_out import TakenOut

OUT = TakenOut("agent-1", "agent-1", "root@desk", "2026-12-26T02:00:00Z", "new disk")


def with_one_out(**settings):
    return with_node(survey(**settings), "agent-1", taken_out=OUT, cordon=nodes.UPGRADE)


def planned(seen, playbook):
    plan = repairs.make(seen, takes_out=playbook == "take_out")
    blockers = [each.key for each in preflight.check_same_release(seen, plan, PLAYBOOKS[playbook]) if each.blocks]
    return {entry.node: entry.action for entry in plan if entry.due}, blockers


def test_only_the_named_node_is_taken():
    assert planned(survey(version=OLD, node="agent-2"), "take_out") == ({"agent-2": plans.TAKE_OUT}, [])


def test_no_other_run_finishes_it_or_takes_a_second_node():
    assert "taken-out:agent-1" in found(with_one_out())
    assert planned(with_one_out(version=OLD, node="agent-2"), "take_out")[1] == ["taken-out:agent-1"]


def test_the_gate_holds_even_after_someone_has_uncordoned_it():
    seen = with_node(with_one_out(), "agent-1", cordon="")
    assert [each.problem for each in nodes.gate("agent-2", seen.nodes, [], [])] == [
        "agent-1 was taken out by root@desk at 2026-12-26T02:00:00Z: new disk."
    ]


def test_verify_fails_while_it_is_out():
    seen = with_one_out(version=OLD)
    assert [each.id for each in final_check.audit(seen, final_check.as_plan(seen))] == ["taken-out"]


def test_a_server_is_not_taken_out_if_etcd_cannot_spare_it():
    assert planned(survey(2, 1, version=OLD, node="server-2"), "take_out")[1] == ["api-downtime:etcd"]


def test_a_node_that_is_not_ready_cannot_be_drained():
    seen = with_node(survey(version=OLD, node="agent-1"), "agent-1", problem="gone")
    assert "cannot-drain:agent-1" in planned(seen, "take_out")[1]


@pytest.mark.parametrize(("state", "action"), [("active", plans.FINISH), ("inactive", plans.RESTART)])
def test_it_comes_back_with_a_restart_only_if_it_needs_one(state, action):
    seen = with_host(with_one_out(version=OLD, node="agent-1"), "agent-1", service_state=state)
    assert planned(seen, "bring_back") == ({"agent-1": action}, [])


@pytest.mark.parametrize(("name", "said"), [("agnet-1", "did you mean agent-1"), ("agent-2", "--limit leaves out")])
def test_a_name_that_cannot_be_taken_is_refused(name, said):
    seen = limited(survey(), "agent-1")
    with pytest.raises(Failure, match=said):
        repairs.named_host(seen.hosts, list(seen.selected), name)
