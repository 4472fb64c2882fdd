"""Empties a node so that its applications keep serving, and says what stands in the way."""

from __future__ import annotations

import time
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace

from ..rules.drains import drains, empty_dirs, moves
from ..rules.drains import job_pods as job_rules
from ..rules.drains import pods as pod_rules
from ..rules.drains.empty_dirs import Contents
from ..rules.drains.moves import DrainFacts
from ..rules.drains.pods import DrainOptions, Key, Pod, Sorting, needing_care
from ..rules.findings import RERUN, Failure, Finding, NotYet, hold, refuse, warning
from ..rules.plans.nodes import lasting
from . import drain_facts, evictions, job_pods, nodes, pods, workloads
from .api import Api, Object
from .drain_order import Holds, Order
from .serving import LastPodGuard
from .vms import Mover

# The kubelet needs a moment after the grace period to kill the pod and report it.
CLEAN_UP_SECONDS = 30
# How long a Job that can retry gets to finish.
JOB_SECONDS = 30
# Rook makes a new budget before it deletes the old ones.
OVERLAP_SECONDS = 30


@dataclass
class Forecast:
    sorting: Sorting
    migrated_vms: list[str]
    stopped_vms: list[str]
    warnings: list[Finding]


@dataclass
class _Attempt:
    """What is known since the cordon. Without the cordon, the evicted workloads may come back."""

    began: float = field(default_factory=time.monotonic)
    # The deadline counts from here.
    since: float = field(default_factory=time.monotonic)
    # By the pod's UID: when it should be gone, since when two budgets cover it, and the API's last refusal.
    due: dict[str, float] = field(default_factory=dict)
    overlap_since: dict[str, float] = field(default_factory=dict)
    refusals: dict[str, str] = field(default_factory=dict)
    # The workloads that a dry run could not evict, and those of which a pod has gone.
    doubtful: set[Key] = field(default_factory=set)
    emptied: set[Key] = field(default_factory=set)
    first_pods: set[str] = field(default_factory=set)


class Drain:
    """`beside` names the run's other nodes that are in progress. `contents` looks into pods' emptyDirs."""

    def __init__(
        self,
        api: Api,
        name: str,
        options: DrainOptions,
        run: str,
        beside: Callable[[], Collection[str]],
        contents: Callable[[Sequence[Pod]], Contents],
    ) -> None:
        self._api, self._name, self.options, self._beside, self._contents = api, name, options, beside, contents
        self._order, self.vms = Order(api, name, options), Mover(api, name, options, run)
        self.guard = LastPodGuard(api, options, lambda: bool(self._others_in_progress()))
        self._facts, self._attempt = DrainFacts(), _Attempt()
        self._ready_before: Mapping[Key, int] = {}
        self._met: set[str] = set()
        self._blocked: list[Pod] = []
        self.removed: dict[str, str] = {}
        self.evicted_jobs: set[Key] = set()

    def restart_clock(self) -> None:
        self._attempt.since = time.monotonic()

    def _others_in_progress(self) -> list[Object]:
        return workloads.others_in_progress(self._api, self._name, self._beside())

    def foresee(self) -> Forecast:
        """What would happen to each pod and VM. Refuses before anything has happened."""
        own, self._attempt = nodes.fetch(self._api, self._name), _Attempt()
        # Read once: a node that falters during the drain is no reason to stop honouring budgets.
        spares = [lasting(node, self.options.waivers) for node in nodes.every(self._api)]
        local = pods.on_node(self._api, self._name)
        self._facts = drain_facts.for_node(self._api, spares, local)
        self._met.update(pod.uid for pod in local)
        sorting = self._sort(local)
        self._order.foresee(sorting)
        migrated, stopped = self.vms.foresee(sorting)
        others = self._others_in_progress()
        before = workloads.ready_before([*others, own] if nodes.read(own).cordon else others)
        found = drains.at_start(self._name, sorting, self._facts, self.options, before, others_in_progress=bool(others))
        refuse(found)
        return Forecast(sorting, migrated, stopped, [each for each in found if each.severity == "warning"])

    def check_empty_dirs(self, sorting: Sorting) -> None:
        at_risk = empty_dirs.unwaived(needing_care(sorting.going, self.options), self.options.waivers)
        if at_risk:
            refuse(empty_dirs.check(at_risk, self._contents(at_risk), self.options.waivers))

    def _sort(self, found: Sequence[Pod]) -> Sorting:
        new = [pod for pod in found if pod.uid not in self._met]
        # A workload that tolerates the cordon may come straight back. Evicting its successors would never end.
        staying = [pod for pod in new if pod.owner_kind and pod.workload in self._attempt.emptied]
        sorting = pod_rules.sort([pod for pod in found if pod not in staying], self._facts.nodes, self.options)
        sorting.leave += staying
        # A pod with no controller that lands despite the cordon is some program's errand, and ends by itself.
        errands = [pod for pod in needing_care(sorting.going, self.options) if pod in new and not pod.owner_kind]
        sorting.evict, sorting.delete = (
            [x for x in each if x not in errands] for each in (sorting.evict, sorting.delete)
        )
        sorting.wait_for += errands
        self._met.update(pod.uid for pod in sorting.going)
        refuse(each for each in sorting.findings if each.object not in map(str, errands))
        return sorting

    def sort(self) -> Sorting:
        """List afresh each time: a pod can land on the node just after the cordon, and a name can be reused."""
        return self._sort(pods.on_node(self._api, self._name))

    def _jobs_to_finish(self, sorting: Sorting) -> list[tuple[Pod, Finding]]:
        jobs = job_pods.owners(self._api, job_rules.unfinished(sorting.going))
        return drains.jobs_to_finish(sorting, replace(self._facts, jobs=jobs), self.options)

    def look_at_jobs(self) -> Sorting:
        """Wait for the Jobs that an eviction would fail."""
        sorting = self.sort()
        hold(finding for __, finding in self._jobs_to_finish(sorting))
        return sorting

    def record(self, sorting: Sorting, last_restart: str | None) -> list[Finding]:
        found = workloads.record(self._api, self._name, sorting, self._others_in_progress(), last_restart)
        self._ready_before = workloads.ready_before([nodes.fetch(self._api, self._name)])
        return found

    def dry_run(self, sorting: Sorting) -> None:
        """Ask for each eviction before the first is made. Longhorn and KubeVirt agree only once their work has left."""
        attempt = self._attempt = _Attempt(first_pods={pod.uid for pod in sorting.going})
        for pod in needing_care(sorting.evict, self.options):
            refusal = "" if pod.has_own_checks else evictions.remove(self._api, pod, evict=True, dry=True)
            if refusal:
                attempt.refusals[pod.uid] = refusal
                attempt.doubtful.add(pod.workload)

    def _hold_jobs(self, holds: Holds, sorting: Sorting, timeout: float) -> None:
        must_finish = {pod.uid: finding for pod, finding in self._jobs_to_finish(sorting)}
        is_early = time.monotonic() < self._attempt.began + min(JOB_SECONDS, timeout / 2)
        for pod in job_rules.unfinished(needing_care(sorting.going, self.options)):
            finding = must_finish.get(pod.uid)
            if finding and finding.blocks:
                holds.add([pod], [finding])
            elif is_early and not finding:
                problem = f"{pod.workload} is running on {pod.node}, and gets a short time to finish."
                holds.add([pod], [Finding("job-running", pod.workload.label, problem)])

    def _holds(self, sorting: Sorting, timeout: float) -> Holds:
        attempt, holds = self._attempt, self._order.look(sorting)
        waits_for_volumes = set(holds.held)
        self._hold_jobs(holds, sorting, timeout)
        refused = [uid for uid, refusal in attempt.refusals.items() if evictions.is_by_budget(refusal)]
        attempt.doubtful -= {pod.workload for pod in sorting.going if pod.is_released}
        going = [pod for pod in sorting.going if pod.uid not in waits_for_volumes]
        doubtful = attempt.doubtful & {pod.workload for pod in going if not pod.finished}
        self.guard.look(holds, sorting, self._facts, self._ready_before, refused, doubtful)
        pinned = {pod.uid for pod in going if pod.is_replica and moves.why_pinned(pod, self._facts)}
        holds.add(drains.not_yet(going, attempt.doubtful | holds.undecided, pinned, self._facts), [])
        return holds

    def look(self, timeout: float) -> Sorting:
        attempt = self._attempt
        in_time = not attempt.due or time.monotonic() < attempt.since + timeout
        sorting = self.sort()
        self.vms.look(sorting)
        holds = self._holds(sorting, timeout)
        self._blocked, waiting = [], holds.reasons + list(map(_errand, sorting.wait_for))
        for pod in [pod for pod in sorting.going if pod.terminating or pod.uid not in holds.held]:
            evict = pod in sorting.evict and pod.uid not in holds.despite_budget
            refusal = "" if pod.terminating else self._remove(pod, evict=evict)
            if refusal:
                self._blocked.append(pod)
                waiting.append(evictions.refused(pod, refusal))
            else:
                # Pods that begin to stop after the deadline do not extend it, or a stream of them would for ever.
                grace = pod.grace_period + CLEAN_UP_SECONDS if in_time or pod.uid in attempt.first_pods else 0
                attempt.due.setdefault(pod.uid, time.monotonic() + grace)
                waiting.append(_lingering(pod))
        self.guard.record_interruptions(self._name)
        if waiting or sorting.going:
            gone = len(attempt.first_pods - {pod.uid for pod in sorting.going})
            trouble = NotYet(*waiting or map(_lingering, sorting.going), progress={**holds.progress, "pods": gone})
            trouble.outlasts_deadline = any(attempt.due.get(pod.uid, 0) > time.monotonic() for pod in sorting.going)
            raise trouble
        return sorting

    def _remove(self, pod: Pod, *, evict: bool) -> str:
        attempt = self._attempt
        was_refused = bool(attempt.refusals.get(pod.uid))
        refusal = attempt.refusals[pod.uid] = evictions.remove(self._api, pod, evict=evict)
        if not evictions.is_by_overlap(refusal):
            attempt.overlap_since.pop(pod.uid, None)
        elif time.monotonic() > attempt.overlap_since.setdefault(pod.uid, time.monotonic()) + OVERLAP_SECONDS:
            raise Failure(*evictions.explain(self._api, pod) or [evictions.refused(pod, refusal)])
        if was_refused and not refusal:
            attempt.doubtful.discard(pod.workload)
        if not refusal:
            attempt.emptied.add(pod.workload)
            self.removed[str(pod)] = "evicted" if evict else "deleted"
            self.evicted_jobs.update(each.workload for each in job_rules.unfinished([pod]))
            self.guard.note_removal(pod)
        return refusal

    def explain(self, findings: list[Finding]) -> list[Finding]:
        """Replace the API's bare refusals with the budgets behind them. That costs requests, so it is done once."""
        budgets = {str(pod): evictions.explain(self._api, pod) for pod in self._blocked}
        return list(dict.fromkeys(better for each in findings for better in budgets.get(each.object) or [each]))

    def job_warnings(self) -> list[Finding]:
        return [
            warning("job-evicted", key.label, f"{key} was still running on {self._name}, and its pod was evicted.")
            for key in sorted(self.evicted_jobs)
        ]


def _errand(pod: Pod) -> Finding:
    finding = pod_rules.without_controller(pod)
    return replace(finding, problem=f"{pod} on {pod.node} has no controller, and has not ended by itself.")


def _lingering(pod: Pod) -> Finding:
    held = f", held by the finalizer {', '.join(pod.finalizers)}" if pod.finalizers else ""
    remedy = f"see `kubectl describe pod -n {pod.namespace} {pod.name}`; when it is gone, {RERUN}."
    return Finding("pod-terminating", str(pod), f"{pod} is still terminating{held}.", remedy)
