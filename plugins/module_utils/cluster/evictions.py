"""Evicts one pod, and explains a refusal."""

from __future__ import annotations

from http import HTTPStatus

from ..rules.drains.budgets import Budget
from ..rules.drains.pods import Pod
from ..rules.findings import RERUN, Failure, Finding
from . import budgets, pods
from .api import Api, Busy, Refused

HELM_SECONDS = 600


def remove(api: Api, pod: Pod, *, evict: bool, dry: bool = False) -> str:
    """Return why the API will not have it yet, if that is so."""
    options: dict[str, object] = {"preconditions": {"uid": pod.uid}}
    if pod.chart:
        # Its status lags, so Helm may have just begun. That ignores SIGTERM, and must not be killed half-way.
        options["gracePeriodSeconds"] = HELM_SECONDS
    metadata = {"name": pod.name, "namespace": pod.namespace}
    eviction = {"apiVersion": "policy/v1", "kind": "Eviction", "metadata": metadata, "deleteOptions": options}
    query = "?dryRun=All" if dry else ""
    try:
        if evict:
            api.request("POST", f"{pods.path_of(pod)}/eviction{query}", eviction)
        elif not dry:
            api.request("DELETE", pods.path_of(pod), options)
    except Busy as error:
        return error.message
    except Refused as error:
        if error.status == HTTPStatus.FORBIDDEN and "being terminated" in error.message:
            return error.message
        # A webhook that has side effects refuses every dry run.
        if error.status == HTTPStatus.NOT_FOUND or (dry and "does not support dry run" in error.message):
            return ""
        raise Failure(refused(pod, error.message)) from error
    return ""


def is_by_budget(refusal: str) -> bool:
    return "disruption budget" in refusal


def is_by_overlap(refusal: str) -> bool:
    return "more than one PodDisruptionBudget" in refusal


def refused(pod: Pod, refusal: str) -> Finding:
    problem = f"{pod} cannot be evicted: {refusal}"
    return Finding("eviction-refused", str(pod), problem, f"fix the cause, then {RERUN}.")


def _budgets(api: Api, pod: Pod) -> list[Budget]:
    found = map(budgets.read, api.items(f"/apis/policy/v1/namespaces/{pod.namespace}/poddisruptionbudgets"))
    return [budget for budget in found if budget and budget.covers(pod)]


def _overlap(pod: Pod, budget: Budget) -> Finding:
    problem = f"{pod} cannot be evicted: more than one PodDisruptionBudget covers it, among them {budget}."
    return Finding("pdb-overlap", str(budget), problem, f"leave it one budget, then {RERUN}.")


def _spent(api: Api, pod: Pod, budget: Budget) -> Finding:
    ailing = [other for other in pods.selected_by(api, pod.namespace, budget.selector) if not other.ready]
    evidence = [f"{budget.healthy} healthy, {budget.needed} needed", *(f"{x} is {x.status}" for x in ailing[:3])]
    problem = f"{pod} cannot be evicted: PodDisruptionBudget {budget} allows 0 disruptions ({'; '.join(evidence)})."
    remedy = (
        f"fix {ailing[0]}" if ailing else "add a replica, relax the budget, or name the pod in evenkeel_delete_pods"
    )
    return Finding("pdb-blocks-drain", str(budget), problem, f"{remedy}, then {RERUN}.")


def explain(api: Api, pod: Pod) -> list[Finding]:
    """The budgets behind the API's bare refusal."""
    found = _budgets(api, pod)
    if len(found) > 1:
        return [_overlap(pod, budget) for budget in found]
    return [_spent(api, pod, budget) for budget in found if not budget.allowed]
