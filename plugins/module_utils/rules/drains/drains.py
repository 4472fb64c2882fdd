"""What a node's drain would do to the applications. The preflight and the drain itself ask alike."""

from __future__ import annotations

from collections import Counter
from dataclasses import replace
from typing import Collection, Iterator, Mapping, Sequence

from ..findings import RERUN, Finding, waive
from . import budgets, interruptions, job_pods, moves, webhooks
from .interruptions import Interruption
from .moves import DrainFacts
from .pods import DrainOptions, Key, Pod, Sorting, is_named, needing_care


def _budgets(evicted: Sequence[Pod], facts: DrainFacts) -> Iterator[Finding | None]:
    users = Counter(claim for pod in evicted for claim in moves.exclusive_claims(pod, facts))

    def is_pinned(pod: Pod) -> bool:
        """A volume that several pods share cannot move until the last of them has gone."""
        return bool(moves.why_pinned(pod, facts)) or any(users[claim] > 1 for claim in pod.claims)

    ask = budgets.PodQuestions(
        can_surge=lambda pod: moves.can_surge(pod, facts),
        is_pinned=is_pinned,
        has_others=lambda pod: len(facts.workload_of(pod).pods) > 1 or moves.has_peers(pod, facts),
    )
    # Longhorn and KubeVirt lift their budgets as the volumes and VMs leave, and a Job's pod is waited for.
    guarded = [pod for pod in evicted if not (pod.has_own_checks or pod.runs_to_completion)]
    for namespace in sorted({pod.namespace for pod in guarded}):
        local = [pod for pod in guarded if pod.namespace == namespace]
        yield from (budgets.foresee(budget, local, ask) for budget in facts.budgets.get(namespace, ()))


def jobs_to_finish(sorting: Sorting, facts: DrainFacts, options: DrainOptions) -> list[tuple[Pod, Finding]]:
    """Each pod whose eviction would fail its Job. The finding is waived if the user accepts that."""
    running = job_pods.unfinished(needing_care(sorting.going, options))
    together, found = Counter(pod.workload for pod in running), []
    for pod in running:
        reason = job_pods.why_no_retry(pod, facts.jobs.get(pod.workload), together[pod.workload])
        if reason:
            problem = f"{pod.workload} is running on {pod.node}, and an eviction would fail it: {reason}."
            remedy = f"let it finish, then {RERUN}; or raise evenkeel_drain_timeout."
            finding = Finding("job-running", pod.workload.label, problem, remedy, waivable=True)
            found.append((pod, waive([finding], options.waivers)[0]))
    return found


def not_yet(going: Sequence[Pod], doubtful: Collection[Key], pinned: Collection[str], facts: DrainFacts) -> list[Pod]:
    """The pods that let others go first.

    No pod goes while it is open whether the `doubtful` workloads can leave at all. The `pinned` UIDs are down from
    their eviction on, so they go after those that move. Last go the webhooks that other pods' evictions need.
    """
    webhook_pods = webhooks.serving(facts.webhooks)

    def rank(pod: Pod) -> int:
        if pod.workload in doubtful:
            return 0
        is_last_of_webhook = pod.uid in webhook_pods and not moves.can_surge(pod, facts)
        return 3 if is_last_of_webhook else 2 if pod.uid in pinned else 1

    # Longhorn's pods wait for the others' volumes, so none of those may wait for them.
    ranks = {pod.uid: rank(pod) for pod in going if not (pod.has_own_checks or pod.finished)}
    first = min(ranks.values(), default=1)
    # A released pod goes as soon as its replacement is ready: another replacement may need its share of a quota.
    return [pod for pod in going if not (pod.finished or pod.is_released) and ranks.get(pod.uid, 1) > first]


def foresee(
    node: str, sorting: Sorting, interrupted: Sequence[Interruption], facts: DrainFacts, options: DrainOptions
) -> list[Finding]:
    """What would keep the drain from ending, or its workloads from coming back."""
    found = list(_budgets(needing_care(sorting.evict, options), facts))
    for pods in interruptions.by_workload(needing_care(sorting.going, options)).values():
        found.append(interruptions.cannot_start_again(pods, facts))
    gap = {
        pod.uid: each.stays_down for each in interrupted for pod in each.pods if not is_named(pod, options.leave_pods)
    }
    found += webhooks.for_drain(facts.webhooks, node, gap)
    return waive(filter(None, found), options.waivers)


def at_start(
    node: str,
    sorting: Sorting,
    facts: DrainFacts,
    options: DrainOptions,
    before: Mapping[Key, int],
    *,
    others_in_progress: bool,
) -> list[Finding]:
    """As the drain itself sees it. `before` has the workloads' ready counts from before the drains under way."""
    # A workload that a drain has left short gets its pod back first, and then this node's is not the last.
    short = {key for key, each in facts.workloads.items() if each.at_most(before.get(key, 0)) > len(each.ready)}
    groups = {facts.workloads[key].group for key in short} - {""}
    short |= {key for key, each in facts.workloads.items() if each.group in groups}
    interrupted = [
        # A pod that tolerates the cordon comes straight back.
        replace(each, stays_down=each.stays_down and not moves.tolerates_cordon(each.pods[0]))
        for each in interruptions.foresee(sorting, facts, options)
        if each.key not in short
    ]
    # Another drain's evictions can make a budget look hopeless. No pod goes while such a budget refuses.
    found = foresee(node, sorting, interrupted, facts, options)
    found = [each for each in found if not (others_in_progress and each.id.startswith("pdb-"))]
    return [interruptions.finding(each, options) for each in interrupted] + found
