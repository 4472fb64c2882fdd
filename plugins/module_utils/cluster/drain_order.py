"""Which pods of a drain must wait for Helm, or for their volumes."""

from __future__ import annotations

import time
from dataclasses import dataclass, field, replace

from ..rules.drains import chart_jobs
from ..rules.drains.pods import DrainOptions, Key, Pod, Sorting, is_named, needing_care
from ..rules.findings import RERUN, Finding, blockers, refuse
from ..rules.storage import attachments as attachment_rules
from ..rules.storage import storage_drains, storage_health
from ..rules.storage.storage import Storage
from . import attachments, longhorn
from .api import Api


@dataclass
class Holds:
    """The pods that must wait, and why. One that only waits for other pods needs no reason."""

    held: set[str] = field(default_factory=set)
    reasons: list[Finding] = field(default_factory=list)
    despite_budget: set[str] = field(default_factory=set)
    progress: dict[str, float] = field(default_factory=dict)
    # The workloads whose replacement has been ordered, and has no node yet.
    undecided: set[Key] = field(default_factory=set)

    def add(self, pods: list[Pod], reasons: list[Finding]) -> None:
        self.held.update(pod.uid for pod in pods)
        self.reasons += reasons


class Order:
    def __init__(self, api: Api, node: str, options: DrainOptions) -> None:
        self._api, self._node, self._options = api, node, options
        self._claims: set[str] = set()
        self._idle_since: dict[tuple[str, ...], float] = {}

    def _storage(self) -> Storage:
        base = longhorn.root(self._api)
        return longhorn.read(self._api, base, self._node) if base else Storage()

    def _replicas(self, storage: Storage) -> list[Finding]:
        options = self._options
        return storage_drains.replicas(storage, self._node, options.waivers, allow_downtime=options.allow_downtime)

    def foresee(self, sorting: Sorting) -> None:
        """Refuse a drain that Longhorn would never let end."""
        if any(pod.is_instance_manager for pod in needing_care(sorting.going, self._options)):
            storage, staying = self._storage(), attachment_rules.claims_of(sorting.leave)
            fixed = storage_drains.fixed_engines(storage, self._node, staying, self._options.waivers)
            refuse(self._replicas(storage) + fixed)

    def _charts(self, holds: Holds, sorting: Sorting) -> None:
        # A Job's pod that tolerates the cordon comes back and is left, but the node's restart would kill it.
        returned = [pod for pod in sorting.leave if not is_named(pod, self._options.leave_pods)]
        for pod in needing_care(sorting.going + returned, self._options):
            if pod.chart and pod.owner_kind == "Job":
                reason = chart_jobs.in_the_way(pod, self._idle_seconds(pod))
                if reason:
                    holds.add([pod], [reason])

    def _idle_seconds(self, pod: Pod) -> float:
        """Each try has a container of its own, so one that ran between two looks starts the count afresh too."""
        if pod.runs:
            return 0
        now = time.monotonic()
        return now - self._idle_since.setdefault((pod.uid, *pod.containers), now)

    def _stranded(self, holds: Holds, pods: list[Pod], *, users_remain: bool) -> None:
        """With no other node, the CSI driver's own pods are among these, and nothing detaches without them."""
        found = [] if users_remain or not pods else attachments.on_nodes(self._api, [self._node])
        due = [each for each in found if each.detaching or each.claim in self._claims]
        reasons = blockers(attachment_rules.unreleased(each, self._options.waivers) for each in due)
        if users_remain or reasons:
            holds.add(pods, reasons)

    def _instance_managers(self, holds: Holds, pods: list[Pod]) -> None:
        storage = self._storage()
        found = self._replicas(storage) + storage_drains.engines(storage, self._node, self._options.waivers)
        remedy = f"see the volume's replicas in Longhorn, then {RERUN}."
        moving = [replace(each, severity="blocker", remedy=remedy) for each in found if each.id == "volume-moving"]
        if moving or blockers(found):
            holds.add(pods, blockers(found) + moving)
            holds.progress = storage_health.progress(storage) if moving else {}
        elif any(each.severity == "waived" for each in found):
            # Longhorn would keep its budget for the sake of the very volumes that the user has waived.
            holds.despite_budget.update(pod.uid for pod in pods)

    def look(self, sorting: Sorting) -> Holds:
        holds, pods = Holds(), needing_care(sorting.going, self._options)
        self._claims = (self._claims | attachment_rules.claims_of(sorting.going)) - attachment_rules.claims_of(
            sorting.leave
        )
        users_remain = bool(attachment_rules.claims_of(sorting.going))
        self._charts(holds, sorting)
        self._stranded(
            holds,
            [pod for pod in needing_care(sorting.delete, self._options) if not pod.claims],
            users_remain=users_remain,
        )
        managers = [pod for pod in pods if pod.is_instance_manager]
        if users_remain:
            # A client cannot unmount an NFS share whose server has gone.
            holds.add([pod for pod in pods if pod.is_share_manager] + managers, [])
        elif managers:
            self._instance_managers(holds, managers)
        return holds
