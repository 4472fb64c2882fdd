import pytest

from plugins.module_utils.rules.plans.node_states import NOTHING, REVERT, UNCORDON, NodeState, describe, what_to_undo


@pytest.mark.parametrize(
    ("state", "cause", "can_revert", "undo"),
    [
        (NodeState(), "eviction-refused", True, UNCORDON),
        (NodeState(may_have_changed=True), "not-started", True, REVERT),
        (NodeState(may_have_changed=True), "node-not-working", True, REVERT),
        (NodeState(may_have_changed=True), "hook-failed", True, NOTHING),
        (NodeState(may_have_changed=True), "host-unreachable", True, NOTHING),
        (NodeState(may_have_changed=True), "not-started", False, NOTHING),
        (NodeState(may_have_changed=True, was_opened=True), "node-not-working", True, NOTHING),
    ],
)
def test_only_a_broken_node_that_is_still_empty_is_reverted(state, cause, can_revert, undo):
    assert what_to_undo(state, cause, can_revert=can_revert) == undo


@pytest.mark.parametrize(
    ("state", "said"),
    [
        (NodeState(undo=UNCORDON, is_released=True, lost_our_cordon=True), "unchanged on v1 and has been uncordoned."),
        (NodeState(undo=UNCORDON, is_released=True, started_vms=["a/b"]), "have started again: a/b."),
        (NodeState(undo=UNCORDON), "may have left it cordoned"),
        (NodeState(undo=REVERT, reverted_to="v1", is_released=True), "reverted to v1, and is in service again."),
        (NodeState(undo=REVERT, reverted_to="v1"), "reverted to v1, but it is unfinished"),
        (NodeState(undo=REVERT, why_not_reverted="It wrote to etcd."), "after that. It wrote to etcd."),
    ],
)
def test_a_node_is_said_to_be_in_service_only_once_it_is_released(state, said):
    assert said in describe("a", state, "v1")
