"""Looks at the pods that replace those which a drain has evicted."""

from __future__ import annotations

from collections.abc import Collection

from ..rules.drains import replacements
from ..rules.findings import RERUN, Finding
from . import events, workloads
from .api import Api


def not_started(api: Api, node: str, out: Collection[str], *, awaits_scheduling: bool) -> list[Finding]:
    evicted, found = workloads.evicted_from(api, node), []
    others_wait = any(pod.is_unschedulable for workload, __ in evicted for pod in workload.pods)
    for workload, wanted in evicted:
        stuck = replacements.not_started(workload.pods, out, others_wait=others_wait)
        if stuck:
            evidence = f"{stuck[0]} has not started on {stuck[0].node}, as {events.why_not_started(api, stuck[0])}"
        elif awaits_scheduling and not replacements.is_settled(workload.pods, wanted):
            evidence = "none has been scheduled yet"
        else:
            continue
        problem = f"{workload.key} lacks a replacement for its pods from {node}: {evidence}."
        remedy = f"fix the cause, then {RERUN}."
        found.append(Finding("workload-not-ready", workload.key.label, problem, remedy, waivable=True))
    return found
