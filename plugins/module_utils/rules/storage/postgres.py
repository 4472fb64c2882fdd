"""Whether a CloudNativePG cluster has what it had before."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Collection, Sequence

from ..drains.pods import Pod, listing
from ..findings import RERUN, Finding, waive_as, warning

HEALTHY = "Cluster in healthy state"
# In the last two, every instance serves, and an update waits for the user or for its time.
SETTLED_PHASES = (HEALTHY, "Waiting for user action", "Cluster upgrade delayed")


@dataclass(frozen=True)
class Postgres:
    """`instances` are its pods. Their count in the status is stale while the operator's own pod is moving."""

    namespace: str
    name: str
    size: int = 3
    instances: Sequence[Pod] = ()
    phase: str = HEALTHY
    primary: str = ""
    target_primary: str = ""
    fenced: Collection[str] = ()
    is_hibernated: bool = False
    is_suspended: bool = False

    @property
    def label(self) -> str:
        return f"{self.namespace}/{self.name}"

    @property
    def wanted(self) -> int:
        """A fenced instance is never ready."""
        return 0 if self.is_hibernated or "*" in self.fenced else max(0, self.size - len(self.fenced))

    @property
    def ready(self) -> int:
        return sum(pod.ready for pod in self.instances)

    @property
    def down(self) -> list[Pod]:
        return [pod for pod in self.instances if not pod.ready and pod.name not in self.fenced]

    @property
    def has_primary(self) -> bool:
        serves = any(pod.ready and pod.name == self.primary for pod in self.instances)
        return serves and self.primary == self.target_primary

    def runs_on(self, node: str) -> bool:
        return any(pod.node == node for pod in self.instances)

    def __str__(self) -> str:
        return f"Postgres cluster {self.label}"


@dataclass(frozen=True)
class Baseline:
    """What it must return to. The default demands nothing."""

    ready: int = 0
    has_primary: bool = False
    phase: str = ""


def in_full(cluster: Postgres) -> Baseline:
    return Baseline(cluster.wanted, has_primary=True)


def lost_to(cluster: Postgres, nodes: Collection[str], closed: Collection[str]) -> int:
    """How many instances may be down because of these nodes. An instance with no node may wait for a closed one."""
    unplaced = cluster.size - sum(bool(pod.node) for pod in cluster.instances)
    return sum(pod.node in nodes for pod in cluster.down) + max(0, min(unplaced, len(closed)))


def baseline(cluster: Postgres, unfinished: Collection[str] = (), closed: Collection[str] = ()) -> Baseline:
    """What our own unfinished nodes took must come back too. `closed` are those that take no pods."""
    lost = lost_to(cluster, unfinished, closed) if cluster.wanted else 0
    if lost:
        return Baseline(cluster.ready + lost, has_primary=True)
    return Baseline(cluster.ready, cluster.has_primary, cluster.phase)


def _shortfall(cluster: Postgres, before: Baseline) -> str:
    needed = min(before.ready, cluster.wanted)
    # Nothing replaces the instances of a suspended cluster, so there is nothing to wait for.
    if not needed or cluster.is_suspended:
        return ""
    if cluster.ready < needed:
        why = listing([f"{pod.name} is {pod.status}" for pod in cluster.down]) or "a pod is missing"
        return f"has {cluster.ready} of {needed} instances ready: {why}"
    if before.has_primary and not cluster.has_primary and cluster.primary not in cluster.fenced:
        return f"has no settled primary: {cluster.phase or 'no status yet'}"
    if needed == cluster.size and cluster.phase not in (*SETTLED_PHASES, before.phase):
        return f"is in the phase '{cluster.phase}'"
    return ""


def foresee(cluster: Postgres, before: Baseline) -> Finding | None:
    if cluster.is_suspended and cluster.instances:
        return warning("postgres-suspended", cluster.label, f"{_suspension(cluster)} No node that has one is drained.")
    shortfall = _shortfall(cluster, in_full(cluster))
    # A shortfall that our own unfinished node explains is not the cluster's.
    if not shortfall or before.ready >= cluster.wanted > cluster.ready:
        return None
    problem = f"The {cluster} is unhealthy already, and must only return to what it has now. It {shortfall}."
    return warning("postgres-unhealthy", cluster.label, problem)


def check(cluster: Postgres, before: Baseline, waivers: Collection[str]) -> Finding | None:
    shortfall = _shortfall(cluster, before)
    if not shortfall:
        return None
    remedy = f"see `kubectl describe clusters.postgresql.cnpg.io -n {cluster.namespace} {cluster.name}`, then {RERUN}."
    finding = Finding("postgres-not-recovered", cluster.label, f"The {cluster} {shortfall}.", remedy, waivable=True)
    return waive_as(finding, [cluster.label], waivers)


def _suspension(cluster: Postgres) -> str:
    return f"The {cluster} has its reconciliation disabled, so nothing would replace an evicted instance."


def suspended(cluster: Postgres, node: str, waivers: Collection[str]) -> Finding | None:
    if not (cluster.is_suspended and cluster.runs_on(node)):
        return None
    remedy = f"remove its annotation cnpg.io/reconciliationLoop, then {RERUN}."
    finding = Finding("postgres-suspended", cluster.label, _suspension(cluster), remedy, waivable=True)
    return waive_as(finding, [cluster.label], waivers)


def progress(cluster: Postgres) -> dict[str, float]:
    return {str(cluster): cluster.ready + cluster.has_primary + sum(pod.has_started for pod in cluster.instances)}
