"""Whether etcd can spare a member."""

from __future__ import annotations

from dataclasses import dataclass

from .findings import RERUN, Finding

FEWEST_TO_SPARE_ONE = 3


@dataclass(frozen=True)
class Member:
    """etcd as one member sees it. `voters` is 0 when the member does not answer."""

    problem: str = ""
    voters: int = 0
    voters_in_reach: int = 0
    leads: bool = False
    runs: bool = True


def unhealthy(node: str, member: Member) -> Finding | None:
    if not member.problem:
        return None
    remedy = f"read `journalctl -u rke2-server` and etcd's log under /var/log/pods on {node}, then {RERUN}."
    return Finding("etcd-unhealthy", node, f"The etcd member on {node} is not healthy: {member.problem}.", remedy)


def cannot_spare(node: str, member: Member) -> Finding | None:
    """Explain why stopping this member would cost the quorum, if that is so.

    A member that is already down costs nothing more, but one that is merely silent may still be voting. One or two
    members lose the quorum in any restart, which the plan says and the user accepts.
    """
    if member.runs and not member.voters:
        return unhealthy(node, member)
    quorum = member.voters // 2 + 1
    if member.voters < FEWEST_TO_SPARE_ONE or member.voters_in_reach >= quorum:
        return None
    problem = (
        f"etcd cannot spare {node}: it reaches {member.voters_in_reach} of the {member.voters - 1} other members, "
        f"and {quorum} must stay for a quorum."
    )
    return Finding("etcd-quorum", node, problem, f"bring the missing members back, then {RERUN}.")
