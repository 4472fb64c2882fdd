"""Keeps one pod of each workload ready during a drain, and starts a replacement first where that is needed."""

from __future__ import annotations

import time
from collections.abc import Callable, Collection, Mapping
from dataclasses import replace

from ..rules.drains import interruptions, moves, serving
from ..rules.drains.moves import DrainFacts
from ..rules.drains.pods import DrainOptions, Key, Pod, Sorting, needing_care
from ..rules.drains.workloads import Workload
from ..rules.findings import RERUN, Failure, Finding
from . import owners, released_pods, workloads
from .api import Api, Refused, now
from .drain_order import Holds


class LastPodGuard:
    def __init__(self, api: Api, options: DrainOptions, are_others_in_progress: Callable[[], bool]) -> None:
        self._api, self._options, self._are_others_in_progress = api, options, are_others_in_progress
        self._first_seen: dict[Key, float] = {}
        self._unschedulable_since: dict[Key, float] = {}
        self._ready: dict[Key, set[str]] = {}
        self._interrupted: dict[Key, str] = {}
        self.released: set[str] = set()

    def _unschedulable_seconds(self, workload: Workload) -> float:
        if not serving.is_unschedulable(workload) or self._are_others_in_progress():
            self._unschedulable_since.pop(workload.key, None)
            return 0
        return time.monotonic() - self._unschedulable_since.setdefault(workload.key, time.monotonic())

    def _release(self, pod: Pod) -> None:
        try:
            released_pods.release(self._api, pod)
        except Refused as error:
            key = pod.workload
            problem = f"The replacement of {pod} cannot be started first, as the pod may not change: {error.message}"
            remedy = f"allow that change of its labels, or give {key} a further replica; then {RERUN}."
            raise Failure(Finding("last-serving-pod", key.label, problem, remedy, waivable=True)) from error
        self.released.add(str(pod))

    def _read(self, sorting: Sorting) -> dict[Key, Workload]:
        local = interruptions.by_workload(sorting.going)
        reader = owners.Reader(self._api)
        found = filter(None, (reader.read(key, pods[0].owner_api) for key, pods in local.items()))
        return {workload.key: workload for workload in found}

    def _peers(self, pod: Pod, facts: DrainFacts) -> list[Workload]:
        keys = moves.peers(pod, facts)
        if not (keys and self._are_others_in_progress()):
            return []
        return list(filter(None, map(owners.Reader(self._api).read, keys)))

    def look(
        self,
        holds: Holds,
        sorting: Sorting,
        facts: DrainFacts,
        before: Mapping[Key, int],
        refused: Collection[str],
        doubtful: Collection[Key],
    ) -> None:
        """`before` has the ready counts from before the drain, and `refused` the UIDs that a budget has refused.

        No other workload's replacement is started while it is open whether the `doubtful` ones can leave.
        """
        current = self._read(sorting)
        self._ready = {key: {pod.uid for pod in workload.ready} for key, workload in current.items()}
        for key, local in interruptions.by_workload(needing_care(sorting.going, self._options)).items():
            if key not in current:
                continue
            situation = serving.Situation(
                current[key],
                local,
                before.get(key, 0),
                refused,
                waited_seconds=time.monotonic() - self._first_seen.setdefault(key, time.monotonic()),
                unschedulable_seconds=self._unschedulable_seconds(current[key]),
                peers=self._peers(local[0], facts),
                others_go_first=bool(doubtful) and key not in doubtful,
            )
            decision = serving.decide(situation, replace(facts, workloads=current), self._options)
            if decision.reason and decision.must_stop:
                raise Failure(decision.reason)
            if decision.stay:
                holds.add([decision.stay], [decision.reason] if decision.reason else [])
            if decision.release:
                self._release(decision.release)
            if decision.release or serving.lacks_a_node(current[key]):
                holds.undecided.add(key)

    def note_removal(self, pod: Pod) -> None:
        ready = self._ready.get(pod.workload, set())
        if ready == {pod.uid}:
            self._interrupted[pod.workload] = now()
        ready.discard(pod.uid)

    def record_interruptions(self, node: str) -> None:
        if self._interrupted:
            workloads.note_interruptions(self._api, node, self._interrupted)
            self._interrupted = {}
