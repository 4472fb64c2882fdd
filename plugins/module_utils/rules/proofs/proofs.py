"""The proof that a node works: what a probe pod could do there before a restart, a new one must do after it."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import Any, Collection, Iterable, Mapping, Sequence

from ..drains.pods import listing
from ..findings import RERUN, Finding, waive_as, warning

POD_STARTS, REACHES_POD, REACHED_BY_POD = "pod-starts", "reaches-pod", "reached-by-pod"
API_SERVICE, CLUSTER_DNS = "api-service", "cluster-dns"
BETWEEN_NODES = (REACHES_POD, REACHED_BY_POD)
NETWORK = (*BETWEEN_NODES, API_SERVICE, CLUSTER_DNS)
CHECKS = (POD_STARTS, *NETWORK)
PASSED, FAILED, UNCHECKED = "passed", "failed", "not-checked"
NOT_WORKING = "node-not-working"
_ABILITIES = {
    POD_STARTS: "start",
    REACHES_POD: "reach a pod on another node",
    REACHED_BY_POD: "be reached from a pod on another node",
    API_SERVICE: "reach the API's Service",
    CLUSTER_DNS: "get an answer from cluster DNS",
}


@dataclass(frozen=True)
class Outcome:
    """`cause` says why a check failed, or why it could not be made."""

    state: str
    cause: str = ""


@dataclass(frozen=True)
class Order:
    """What a host is to try from inside the probe pod that has this container. Both pods listen on `port`."""

    container: str
    peer_address: str = ""
    port: int = 0
    api_address: str = ""
    api_port: int = 443


@dataclass(frozen=True)
class Proof:
    """`is_alone` means that no other node can run a probe. `deferred` checks need pods that wait for the uncordon."""

    node: str
    outcomes: Mapping[str, Outcome] = field(default_factory=dict)
    is_alone: bool = False
    deferred: Sequence[str] = ()
    has_local_dns: bool = False

    @classmethod
    def from_data(cls, data: Mapping[str, Any]) -> Proof:
        return cls(**{**data, "outcomes": {check: Outcome(**each) for check, each in data["outcomes"].items()}})

    def outcome(self, check: str) -> Outcome:
        return self.outcomes.get(check, Outcome(UNCHECKED, "no probe pod runs"))

    def having(self, state: str) -> list[str]:
        return [check for check in CHECKS if self.outcome(check).state == state]

    def updated(self, outcomes: Mapping[str, Outcome]) -> Proof:
        """A pass stands, as a later try may meet a peer that is broken. So does a failure that is not tried again."""
        rank = {UNCHECKED: 0, FAILED: 1, PASSED: 2}
        news = {check: each for check, each in outcomes.items() if rank[each.state] >= rank[self.outcome(check).state]}
        return replace(self, outcomes={**self.outcomes, **news})

    def lacking(self, required: Collection[str]) -> list[str]:
        done = {*self.having(PASSED), *self.deferred, *(BETWEEN_NODES if self.is_alone else ())}
        if POD_STARTS in self.deferred:
            return []
        return [check for check in CHECKS if check in required and check not in done]

    @property
    def dependable(self) -> list[str]:
        """What a new pod should be able to do again.

        On a node that is cut off from other nodes' pods, DNS answers only while one of its pods happens to run there.
        """
        by_chance = self.has_local_dns and self.outcome(REACHES_POD).state == FAILED
        return [check for check in self.having(PASSED) if not (by_chance and check == CLUSTER_DNS)]


def _evidence(proof: Proof, checks: Iterable[str]) -> str:
    return "; ".join(f"{_ABILITIES[check]} ({proof.outcome(check).cause})" for check in checks)


def judge(proof: Proof, required: Collection[str], waivers: Collection[str] = ()) -> Finding | None:
    """A check that failed shows that the node is broken. One that could not be made only leaves it unproven."""
    lacking, name = proof.lacking(required), proof.node
    failed = [check for check in lacking if proof.outcome(check).state == FAILED]
    if failed:
        problem = f"A new pod on {name} cannot {_evidence(proof, failed)}."
        remedy = f"check the CNI, kube-proxy and the firewall on {name}, fix the cause, then {RERUN}."
        return waive_as(Finding("node-not-working", name, problem, remedy, waivable=True), [name], waivers)
    if not lacking:
        return None
    unknown = [POD_STARTS] if POD_STARTS in lacking else lacking
    problem = f"It could not be checked whether a new pod on {name} can {_evidence(proof, unknown)}."
    found = Finding("node-not-proven", name, problem, f"fix the cause, then {RERUN}.", waivable=True)
    return waive_as(found, [name], waivers)


def notes(proofs: Iterable[Proof]) -> list[Finding]:
    """One warning for each check that failed, or could not be made, on however many nodes."""
    groups: dict[tuple[str, str], list[Proof]] = {}
    for proof in proofs:
        made = CHECKS if POD_STARTS in proof.having(PASSED) else [POD_STARTS]
        for check in [check for check in made if not (proof.is_alone and check in BETWEEN_NODES)]:
            groups.setdefault((check, proof.outcome(check).state), []).append(proof)
    found = []
    for (check, state), alike in groups.items():
        names, evidence = listing([proof.node for proof in alike]), _evidence(alike[0], [check])
        if state == FAILED:
            problem = f"A new pod on {names} cannot {evidence}. No record says that it could, so this is not required."
            found.append(warning("check-failed-before", check, problem))
        elif state == UNCHECKED:
            found.append(warning("check-not-made", check, f"Not checked: whether a new pod on {names} can {evidence}."))
    return found


def summary(proofs: Sequence[Proof]) -> str:
    counts = [(check, sum(check in proof.having(PASSED) for proof in proofs)) for check in CHECKS]
    if len(proofs) == 1:
        passed = ", ".join(proofs[0].having(PASSED)) or "no check"
        others = "".join(f"; {x}: {', '.join(proofs[0].having(x))}" for x in (FAILED, UNCHECKED) if proofs[0].having(x))
        return f"{proofs[0].node}: a probe pod passed {passed}{others}"
    return f"Probe pods on {len(proofs)} nodes passed: {', '.join(f'{check} on {count}' for check, count in counts)}"
