"""How far a run has got with one node, and what can be undone if a step fails."""

from __future__ import annotations

from dataclasses import dataclass, field

from ..hosts import services
from ..proofs import proofs
from ..storage import postgres

# With one of these findings, the node itself does not work.
BROKEN = (services.NOT_STARTED, services.REVERTED, proofs.NOT_WORKING)
REVERT, UNCORDON, NOTHING = "revert", "uncordon", "nothing"
UNFINISHED = "is unfinished, and the next run takes it first. No other node was started after that."


@dataclass
class NodeState:
    # In the queue of agents. One that cannot join the others lets later ones pass, until those others change.
    has_left_queue: bool = False
    has_slot: bool = False
    held_by: list[str] | None = None

    # When its next start was last checked, during the wait for the node before it. By the monotonic clock.
    was_startable_at: float | None = None
    # When it passed its gates, in seconds since 1970, and how much of the time since then was its soak.
    began: float = 0
    soaked: float = 0
    is_claimed: bool = False
    has_passed_gates: bool = False
    # What it is to run now. Empty means any release.
    release: str = ""
    # The Ceph and Postgres clusters that it answers for, and what the latter had just before its drain.
    reserved: list[str] = field(default_factory=list)
    postgres_before: dict[str, postgres.Baseline] = field(default_factory=dict)

    is_cordoned: bool = False
    is_draining: bool = False
    drain_is_stuck: bool = False
    is_drained: bool = False
    # A restart or a patch has begun, in this run or in an earlier one.
    may_have_changed: bool = False
    # The report's word for its restart.
    restart: str = ""
    was_ready: bool = False
    # A part of its proof has to wait for the uncordon.
    owes_proof: bool = False
    was_opened: bool = False
    lost_our_cordon: bool = False
    started_vms: list[str] = field(default_factory=list)
    is_released: bool = False
    is_finished: bool = False

    # After a failure.
    undo: str = ""
    reverted_to: str = ""
    why_not_reverted: str = ""
    left_as: str = ""


def what_to_undo(state: NodeState, cause: str, *, can_revert: bool) -> str:
    """A revert runs killall, so it is out of the question once pods may have come back."""
    if not state.may_have_changed:
        return UNCORDON
    return REVERT if cause in BROKEN and can_revert and not state.was_opened else NOTHING


def describe(name: str, state: NodeState, before: str) -> str:
    """In what state a failure has left the node."""
    if state.reverted_to:
        outcome = "and is in service again." if state.is_released else f"but it {UNFINISHED}"
        return f"{name} was reverted to {state.reverted_to}, {outcome}"
    if state.undo != UNCORDON:
        return f"{name} {UNFINISHED} {state.why_not_reverted}".strip()
    if not state.is_released:
        left = "may have left it cordoned, or its VMs stopped"
        return f"This run did not restart {name}, and {left}. The next run takes it first."
    text = f"{name} is unchanged on {before}{' and has been uncordoned' if state.lost_our_cordon else ''}."
    return (
        f"{text} Check that its VMs have started again: {', '.join(state.started_vms)}." if state.started_vms else text
    )
