"""Rook-Ceph and CloudNativePG around a node's upgrade: what they had before, and which node answers for what.

A node reserves each Ceph or Postgres cluster that it runs a part of, and waits for that cluster to recover. Other
nodes that run a part of it wait until the node is back. The rest look past that cluster meanwhile.
"""

from __future__ import annotations

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field

from ...module_utils.cluster import ceph, lock, nodes, postgres
from ...module_utils.rules.findings import RERUN, Finding, NotYet, refuse
from ...module_utils.rules.storage import ceph as ceph_rules
from ...module_utils.rules.storage import evidence
from ...module_utils.rules.storage import postgres as postgres_rules
from ...module_utils.rules.storage.ceph import Ceph
from ...module_utils.rules.storage.postgres import Postgres
from ..state.files import exclusive
from ..state.records import OperatorBaselines
from ..task import Task
from . import node_queue


@dataclass
class Verdict:
    findings: list[Finding] = field(default_factory=list)
    progress: dict[str, float] = field(default_factory=dict)


def _closed(task: Task, names: Iterable[str]) -> list[str]:
    found = [nodes.read(item) for name in names if (item := task.api.find(f"/api/v1/nodes/{name}"))]
    return [node.name for node in found if node.cordon or not node.ready]


def _read_all(task: Task) -> tuple[list[Ceph], list[Postgres]]:
    api = task.api
    return ceph.read(api) if ceph.is_installed(api) else [], postgres.read(api) if postgres.is_installed(api) else []


def detect(task: Task) -> tuple[OperatorBaselines, list[Finding]]:
    cephs, databases = _read_all(task)
    unfinished: set[str] = set()
    if cephs or databases:
        unfinished = {*lock.read(task.api).out, *(node.name for node in nodes.every(task.api) if node.marked)}
    closed, baselines, found = _closed(task, unfinished), OperatorBaselines(), []
    for storage in cephs:
        wrong = baselines.ceph[storage.label] = ceph_rules.baseline(storage, unfinished)
        found.append(ceph_rules.foresee(storage, wrong))
    for database in databases:
        had = baselines.postgres[database.label] = postgres_rules.baseline(database, unfinished, closed)
        found.append(postgres_rules.foresee(database, had))
    return baselines, list(filter(None, found))


class Watch:
    """Judges the clusters for one node, or for none. Without a claim's baselines it demands full health."""

    def __init__(self, task: Task, node: str, waivers: Collection[str]) -> None:
        self._task, self._node, self._waivers = task, node, waivers
        self._baselines = task.run.plan.read().operators if task.has_run else None
        self._cephs: list[Ceph] = []
        self._databases: list[Postgres] = []
        if self._baselines is None:
            cephs, databases = task.waiter.until("looking for Ceph and Postgres", lambda: _read_all(task))
            self.has_ceph, self.has_postgres = bool(cephs), bool(databases)
        else:
            self.has_ceph, self.has_postgres = bool(self._baselines.ceph), bool(self._baselines.postgres)
            self._baselines.postgres.update(task.run.node(node).postgres_before)

    @property
    def is_needed(self) -> bool:
        return self.has_ceph or self.has_postgres

    def _read(self) -> tuple[list[Ceph], list[Postgres]]:
        api = self._task.api
        self._databases = postgres.read(api) if self.has_postgres else []
        self._cephs = ceph.read(api) if self.has_ceph else []
        return self._cephs, self._databases

    def evidence(self) -> dict[str, str]:
        """As last read, for each cluster that runs on the node."""
        cephs = {str(each): evidence.of_ceph(each) for each in self._cephs if each.runs_on(self._node)}
        return cephs | {str(each): evidence.of_postgres(each) for each in self._databases if each.runs_on(self._node)}

    def _reserved_by(self, names: Iterable[str]) -> dict[str, str]:
        task = self._task
        return {cluster: name for name in names for cluster in task.run.node(name).reserved} if task.has_run else {}

    def reserve(self) -> None:
        """Raise NotYet while another node under way has reserved a cluster that this node runs a part of."""
        run, (cephs, databases) = self._task.run, self._read()
        clusters: list[Ceph | Postgres] = [*cephs, *databases]
        local = [str(each) for each in clusters if each.runs_on(self._node)]
        with exclusive(run.folder / "queue"):
            taken = self._reserved_by(node_queue.companions(self._task, self._node) if local else ())
            for cluster in local:
                if cluster in taken:
                    problem = f"{self._node} and {taken[cluster]} both run a part of the {cluster}."
                    raise NotYet(Finding("node-must-wait", self._node, problem, f"{RERUN}."))
            with run.edit_node(self._node) as state:
                state.reserved = local

    def remember(self) -> None:
        """A Postgres cluster may have got better since the preflight, and must then return to that."""
        local = (each for each in self._databases if each.runs_on(self._node))
        with self._task.run.edit_node(self._node) as state:
            state.postgres_before = {each.label: postgres_rules.baseline(each) for each in local}

    def _judge_ceph(self, cluster: Ceph, *, is_own: bool, is_theirs: bool) -> Verdict:
        before = (self._baselines or OperatorBaselines()).ceph.get(cluster.label, ceph_rules.Baseline())
        missing = ceph_rules.missing(cluster, before, self._waivers)
        if is_theirs:
            missing = {daemon: finding for daemon, finding in missing.items() if daemon.node == self._node}
        refuse(finding for daemon, finding in missing.items() if daemon.is_stranded)
        if is_theirs:
            return Verdict(list(missing.values()))
        is_affected = (
            is_own or self._baselines is None or (cluster.runs_on(self._node) and not self._task.settings.keep_pods)
        )
        found = ceph_rules.check(cluster, before, self._waivers, is_affected=is_affected)
        return Verdict(found, ceph_rules.progress(cluster, before))

    def _judge_postgres(self, cluster: Postgres, *, is_theirs: bool) -> Verdict:
        if is_theirs and not any(pod.node == self._node for pod in cluster.down):
            return Verdict()
        before = postgres_rules.in_full(cluster)
        if self._baselines is not None:
            before = self._baselines.postgres.get(cluster.label, postgres_rules.Baseline())
        finding = postgres_rules.check(cluster, before, self._waivers)
        return Verdict([finding] if finding else [], postgres_rules.progress(cluster))

    def look(self, *, is_leaving: bool = False) -> Verdict:
        if not self.is_needed:
            return Verdict()
        task, node, verdicts = self._task, self._node, []
        # A node may come or go during the read.
        beside, (cephs, databases) = node_queue.companions(task, node), self._read()
        beside |= node_queue.companions(task, node)
        own, theirs = self._reserved_by([node]), self._reserved_by(beside)
        closed = _closed(task, beside) if any(each.ready < each.wanted for each in databases) else []
        # Nodes that an earlier run left unfinished have reserved nothing. The last to come back waits for the rest.
        for storage in cephs:
            is_theirs = str(storage) in theirs or any(each.node in beside for each in storage.down)
            is_own = str(storage) in own
            verdicts.append(self._judge_ceph(storage, is_own=is_own, is_theirs=is_theirs and not is_own))
            if is_leaving and (finding := ceph_rules.quorum(storage, node, self._waivers)):
                verdicts.append(Verdict([finding]))
        for database in databases:
            if is_leaving:
                refuse([postgres_rules.suspended(database, node, self._waivers)])
            is_theirs = str(database) in theirs or bool(postgres_rules.lost_to(database, beside, closed))
            verdicts.append(self._judge_postgres(database, is_theirs=is_theirs and str(database) not in own))
        # A cluster that nobody waits for must not keep the wait for another alive.
        awaited = [each for each in verdicts if any(finding.blocks for finding in each.findings)]
        progress = {key: score for each in awaited for key, score in each.progress.items()}
        return Verdict([finding for each in awaited for finding in each.findings], progress)
