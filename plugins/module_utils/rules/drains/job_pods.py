"""Pods that run to completion, and whether their work would be retried after an eviction."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Collection, Iterable, Mapping, Sequence

from .pods import Pod

# A container ends on SIGTERM, or on SIGKILL when its grace period is over. Which of them cannot be foreseen.
EXIT_CODES = (143, 137)


@dataclass(frozen=True)
class FailureRule:
    """One rule of a podFailurePolicy."""

    action: str
    on_disruption: bool = False
    # Those of EXIT_CODES that it matches.
    exit_codes: Collection[int] = ()
    is_for_init_container: bool = False

    def matches(self, pod: Pod, exit_code: int) -> bool:
        # Once the pod runs, its init containers have exited with 0, which matches no rule.
        is_stopped = pod.is_pending or not self.is_for_init_container
        return self.on_disruption or (is_stopped and exit_code in self.exit_codes)


@dataclass(frozen=True)
class Job:
    backoff_limit: int = 6
    # Failed pods only. Container restarts are held against the limit separately, and an eviction adds none.
    failures: int = 0
    failure_rules: Sequence[FailureRule] = ()
    backoff_limit_per_index: int | None = None
    # By the UID of each pod: how often its index failed before.
    index_failures: Mapping[str, int] = field(default_factory=dict)
    # A Job without `completions` starts no more pods once one has succeeded.
    starts_pods: bool = True
    is_protected: bool = False


def _is_at_work(pod: Pod) -> bool:
    # A pod counts as failing when it has not been ready for long, and a slow init container is enough for that.
    is_stuck = pod.is_pending and pod.is_failing and not pod.has_started
    return not (pod.finished or pod.terminating or is_stuck)


def unfinished(pods: Iterable[Pod]) -> list[Pod]:
    """Those that are at work, or about to be, and that no other check looks after."""
    return [
        pod
        for pod in pods
        if pod.runs_to_completion
        and _is_at_work(pod)
        and not (pod.chart or pod.has_own_checks or pod.mirror or pod.owner_kind in ("", "DaemonSet", "Node"))
    ]


def _action(pod: Pod, job: Job, exit_code: int) -> str:
    return next((rule.action for rule in job.failure_rules if rule.matches(pod, exit_code)), "Count")


def _over_limit(pod: Pod, job: Job, evicted_together: int) -> str:
    per_index, limit = job.backoff_limit_per_index, job.backoff_limit
    if per_index is not None and job.index_failures.get(pod.uid, 0) >= per_index:
        if per_index == 0:
            return "its backoffLimitPerIndex is 0"
        return f"the pod's index has used up its backoffLimitPerIndex of {per_index}"
    if job.failures + max(evicted_together, 1) <= limit:
        return ""
    if limit == 0:
        return "its backoffLimit is 0"
    if job.failures >= limit:
        return f"it has used up its backoffLimit of {limit}"
    return f"{evicted_together} of its pods would be evicted, and its backoffLimit allows {limit - job.failures} more"


def why_no_retry(pod: Pod, job: Job | None, evicted_together: int) -> str:
    """Empty if the pod's work would only be retried. `evicted_together` counts the Job's pods, this one included."""
    if pod.is_protected or (job and job.is_protected):
        return "it is marked not to be disrupted"
    if job is None:
        return ""
    actions = {_action(pod, job, exit_code) for exit_code in EXIT_CODES}
    if "FailJob" in actions:
        return "its podFailurePolicy fails the Job when a pod is evicted"
    if "FailIndex" in actions:
        return "its podFailurePolicy fails the index of a pod that is evicted"
    if not job.starts_pods:
        return "one of its pods has succeeded, so it starts no more"
    return "" if actions == {"Ignore"} else _over_limit(pod, job, evicted_together)
