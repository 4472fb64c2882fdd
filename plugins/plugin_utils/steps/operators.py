"""Rook-Ceph and CloudNativePG around a node's upgrade: what they had before, and which node answers for what.

A node reserves each Ceph or Postgres cluster that it runs a part of, and waits for that cluster to recover. Other
nodes that run a part of it wait until the node is back. The rest look past that cluster meanwhile.
"""

from __future__ import annotations

from collections.abc import Collection, Iterable
from dataclasses import asdict, dataclass, field
from typing import Any

from ...module_utils.cluster import ceph, lock, nodes, postgres
from ...module_utils.rules.findings import RERUN, Finding, NotYet, refuse
from ...module_utils.rules.storage import ceph as ceph_rules
from ...module_utils.rules.storage import postgres as postgres_rules
from ...module_utils.rules.storage.ceph import Ceph
from ...module_utils.rules.storage.postgres import Postgres
from ..run import Run
from ..task import Task
from . import overlap

BASELINES = "operators"
# By operator and then by cluster, the fields of its Baseline.
Baselines = dict[str, dict[str, Any]]


@dataclass
class Verdict:
    findings: list[Finding] = field(default_factory=list)
    progress: dict[str, float] = field(default_factory=dict)


def _reservation(node: str) -> str:
    return f"reserved by {node}"


def _closed(task: Task, names: Iterable[str]) -> list[str]:
    found = [nodes.read(item) for name in names if (item := task.api.find(f"/api/v1/nodes/{name}"))]
    return [node.name for node in found if node.cordon or not node.ready]


def _read_all(task: Task) -> tuple[list[Ceph], list[Postgres]]:
    api = task.api
    return ceph.read(api) if ceph.is_installed(api) else [], postgres.read(api) if postgres.is_installed(api) else []


def detect(task: Task) -> list[Finding]:
    cephs, databases = _read_all(task)
    unfinished: set[str] = set()
    if cephs or databases:
        unfinished = {*lock.read(task.api).out, *(node.name for node in nodes.every(task.api) if node.marked)}
    closed, found = _closed(task, unfinished), []
    baselines: Baselines = {"ceph": {}, "postgres": {}}
    for storage in cephs:
        wrong = ceph_rules.baseline(storage, unfinished)
        baselines["ceph"][storage.label] = asdict(wrong)
        found.append(ceph_rules.foresee(storage, wrong))
    for database in databases:
        had = postgres_rules.baseline(database, unfinished, closed)
        baselines["postgres"][database.label] = asdict(had)
        found.append(postgres_rules.foresee(database, had))
    task.upgrade.save(BASELINES, baselines)
    return list(filter(None, found))


def is_present(run: Run) -> bool:
    return any(run.load(BASELINES, {}).values())


class Watch:
    """Judges the clusters for one node, or for none. Without a preflight's baselines it demands full health."""

    def __init__(self, task: Task, node: str, waivers: Collection[str]) -> None:
        self._task, self._node, self._waivers = task, node, waivers
        self._baselines: Baselines | None = task.run.load(BASELINES) if task.run else None
        self._databases: list[Postgres] = []
        if self._baselines is None:
            cephs, databases = task.waiter.until("looking for Ceph and Postgres", lambda: _read_all(task))
            self.has_ceph, self.has_postgres = bool(cephs), bool(databases)
        else:
            self.has_ceph, self.has_postgres = bool(self._baselines["ceph"]), bool(self._baselines["postgres"])
            self._baselines["postgres"].update(task.upgrade.load(f"postgres before {node}", {}))

    @property
    def is_needed(self) -> bool:
        return self.has_ceph or self.has_postgres

    def _read(self) -> tuple[list[Ceph], list[Postgres]]:
        api = self._task.api
        self._databases = postgres.read(api) if self.has_postgres else []
        return ceph.read(api) if self.has_ceph else [], self._databases

    def _reserved_by(self, names: Iterable[str]) -> dict[str, str]:
        run = self._task.run
        return {cluster: name for name in names for cluster in run.load(_reservation(name), ())} if run else {}

    def reserve(self) -> None:
        """Raise NotYet while another node that is out has reserved a cluster that this node runs a part of."""
        run, (cephs, databases) = self._task.upgrade, self._read()
        clusters: list[Ceph | Postgres] = [*cephs, *databases]
        local = [str(each) for each in clusters if each.runs_on(self._node)]
        with run.alone():
            taken = self._reserved_by(overlap.companions(self._task, self._node) if local else ())
            for cluster in local:
                if cluster in taken:
                    problem = f"{self._node} and {taken[cluster]} both run a part of the {cluster}."
                    raise NotYet(Finding("node-must-wait", self._node, problem, f"{RERUN}."))
            run.save(_reservation(self._node), local)

    def remember(self) -> None:
        """A Postgres cluster may have got better since the preflight, and must then return to that."""
        local = (each for each in self._databases if each.runs_on(self._node))
        had = {each.label: asdict(postgres_rules.baseline(each)) for each in local}
        self._task.upgrade.save(f"postgres before {self._node}", had)

    def _judge_ceph(self, cluster: Ceph, *, is_own: bool, is_theirs: bool) -> Verdict:
        before = ceph_rules.Baseline(**(self._baselines or {}).get("ceph", {}).get(cluster.label, {}))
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
            before = postgres_rules.Baseline(**self._baselines["postgres"].get(cluster.label, {}))
        finding = postgres_rules.check(cluster, before, self._waivers)
        return Verdict([finding] if finding else [], postgres_rules.progress(cluster))

    def look(self, *, is_leaving: bool = False) -> Verdict:
        if not self.is_needed:
            return Verdict()
        task, node, verdicts = self._task, self._node, []
        # A node may come or go during the read.
        beside, (cephs, databases) = overlap.companions(task, node), self._read()
        beside |= overlap.companions(task, node)
        own, theirs = self._reserved_by([node]), self._reserved_by(beside)
        closed = _closed(task, beside) if any(each.ready < each.wanted for each in databases) else []
        # Nodes that an earlier run left out have reserved nothing. The last of them to come back waits for the rest.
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
