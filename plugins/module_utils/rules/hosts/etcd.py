"""Whether etcd can spare a member."""

from __future__ import annotations

from dataclasses import dataclass, field

from ..findings import RERUN, Finding

FEWEST_TO_SPARE_ONE = 3


@dataclass(frozen=True)
class Member:
    """etcd as one member sees it. `voters` is 0 when the member does not answer. `alarms` are by member."""

    problem: str = ""
    voters: int = 0
    voters_in_reach: int = 0
    leads: bool = False
    runs: bool = True
    alarms: dict[str, str] = field(default_factory=dict)
    learners: list[str] = field(default_factory=list)


def unhealthy(node: str, member: Member) -> Finding | None:
    if not member.problem:
        return None
    remedy = f"read the service's journal on {node} and, for RKE2, etcd's log under /var/log/pods; then {RERUN}."
    return Finding("etcd-unhealthy", node, f"The etcd member on {node} is not healthy: {member.problem}.", remedy)


def troubles(node: str, member: Member) -> list[Finding]:
    """An alarm makes every member unhealthy, and a restart would disarm it unseen."""
    found = []
    for name, alarm in member.alarms.items():
        cure = "free space in etcd, compact and defragment it" if alarm == "NOSPACE" else "replace that member"
        remedy = f"{cure}, run `etcdctl alarm disarm`, then {RERUN}."
        found.append(Finding("etcd-alarm", name, f"The etcd member {name} has a {alarm} alarm.", remedy))
    for name in member.learners:
        problem = f"The etcd member {name} is a learner: a server has not finished joining."
        remedy = f"let it finish, or remove it with `etcdctl member remove`; then {RERUN}."
        found.append(Finding("etcd-learner", name, problem, remedy, waivable=True))
    return found if member.alarms else [*found, *filter(None, [unhealthy(node, member)])]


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
        f"etcd cannot spare {node}: {member.voters_in_reach} of the {member.voters - 1} other members are healthy, "
        f"and {quorum} must stay for a quorum."
    )
    return Finding("etcd-quorum", node, problem, f"bring the missing members back, then {RERUN}.")
