"""Empties a node the way kubectl does, and says what stands in the way."""

from __future__ import annotations

import time
from http import HTTPStatus

from ..rules import pods as pod_rules
from ..rules.findings import RERUN, Failure, Finding, NotYet, refuse
from ..rules.nodes import Node, lasting
from ..rules.pods import Pod, Sorting, Wishes
from . import nodes, pods
from .api import Api, Busy, Refused
from .drain_order import Order
from .vms import Mover

# The kubelet needs a moment after the grace period to kill the pod and report it.
CLEAN_UP_SECONDS = 30
HELM_SECONDS = 600


class Drain:
    def __init__(self, api: Api, name: str, wishes: Wishes, run: str) -> None:
        self._api, self._name, self._wishes = api, name, wishes
        self._order, self.vms = Order(api, name, wishes), Mover(api, name, wishes, run)
        self._since = 0.0
        self._due: dict[str, float] = {}
        self._others: list[Node] = []
        self._met: set[str] = set()
        self._emptied: set[str] = set()
        self._blocked: list[Pod] = []
        self.removed: dict[str, str] = {}

    def start_afresh(self) -> None:
        """After a time without the cordon, in which the evicted workloads may have come back."""
        self._since, self._due, self._emptied = 0.0, {}, set()

    def restart_clock(self) -> None:
        self._since = time.monotonic()

    def foresee(self) -> tuple[Sorting, list[str], list[str]]:
        """What would happen to each pod, and the VMs to migrate and to stop. Refuses before anything has happened."""
        nodes.fetch(self._api, self._name)
        sorting = self.sort()
        self._order.foresee(sorting)
        return sorting, *self.vms.foresee(sorting)

    def sort(self) -> Sorting:
        # Read once: a node that falters during the drain is no reason to stop honouring budgets.
        if self._wishes.allow_downtime and not self._others:
            self._others = [lasting(node, self._wishes.waivers) for node in nodes.every(self._api)]
        found = pods.on_node(self._api, self._name)
        # A workload that tolerates the cordon may come straight back. Evicting its successors would never end.
        staying = [pod for pod in found if pod.uid not in self._met and pod.owner in self._emptied]
        sorting = pod_rules.sort([pod for pod in found if pod not in staying], self._others, self._wishes)
        sorting.leave += staying
        self._met.update(pod.uid for pod in sorting.going)
        refuse(sorting.findings)
        return sorting

    def look(self, timeout: float) -> Sorting:
        """List afresh each time: a pod can land on the node just after the cordon, and a name can be reused."""
        self._since = self._since or time.monotonic()
        in_time = not self._due or time.monotonic() < self._since + timeout
        sorting = self.sort()
        self.vms.look(sorting)
        turn = self._order.look(sorting)
        self._blocked, waiting = [], list(turn.reasons)
        for pod in [pod for pod in sorting.going if pod.uid not in turn.held]:
            evict = pod in sorting.evict and pod.uid not in turn.despite_budget
            refusal = "" if pod.terminating else self._remove(pod, evict=evict)
            if refusal:
                self._blocked.append(pod)
                problem = f"{pod} cannot be evicted: {refusal}"
                waiting.append(Finding("eviction-refused", str(pod), problem, f"mend the cause, then {RERUN}."))
            else:
                # Pods that begin to stop after the deadline do not extend it, or a stream of them would for ever.
                grace = pod.grace_period + CLEAN_UP_SECONDS if in_time else 0
                self._due.setdefault(pod.uid, time.monotonic() + grace)
                waiting.append(_lingering(pod))
        if waiting:
            trouble = NotYet(*waiting, progress=turn.progress)
            trouble.outlasts_deadline = any(self._due.get(pod.uid, 0) > time.monotonic() for pod in sorting.going)
            raise trouble
        return sorting

    def _remove(self, pod: Pod, *, evict: bool) -> str:
        """Return why the API will not have it yet, if that is so."""
        path = f"/api/v1/namespaces/{pod.namespace}/pods/{pod.name}"
        options: dict[str, object] = {"preconditions": {"uid": pod.uid}}
        if pod.chart:
            # Its status lags, so Helm may have just begun. That ignores SIGTERM, and must not be killed half-way.
            options["gracePeriodSeconds"] = HELM_SECONDS
        metadata = {"name": pod.name, "namespace": pod.namespace}
        eviction = {"apiVersion": "policy/v1", "kind": "Eviction", "metadata": metadata, "deleteOptions": options}
        try:
            if evict:
                self._api.request("POST", f"{path}/eviction", eviction)
            else:
                self._api.request("DELETE", path, options)
        except Busy as error:
            if "more than one PodDisruptionBudget" in error.message:
                raise Failure(*self._budgets(pod, several=True) or error.findings) from error
            return error.message
        except Refused as error:
            if error.status == HTTPStatus.FORBIDDEN and "being terminated" in error.message:
                return error.message
            if error.status != HTTPStatus.NOT_FOUND:
                raise
        self._emptied.update(filter(None, [pod.owner]))
        self.removed[str(pod)] = "evicted" if evict else "deleted"
        return ""

    def _budgets(self, pod: Pod, *, several: bool = False) -> list[Finding]:
        found = []
        for budget in self._api.items(f"/apis/policy/v1/namespaces/{pod.namespace}/poddisruptionbudgets"):
            selector, status = budget["spec"].get("selector"), budget.get("status", {})
            covered = [] if selector is None else pods.selected_by(self._api, pod.namespace, selector)
            if not any(other.uid == pod.uid for other in covered):
                continue
            name = f"{pod.namespace}/{budget['metadata']['name']}"
            if several:
                problem = f"{pod} cannot be evicted: more than one PodDisruptionBudget covers it, among them {name}."
                found.append(Finding("pdb-overlap", name, problem, f"leave it one budget, then {RERUN}."))
            elif not status.get("disruptionsAllowed"):
                found.append(_spent(pod, name, status, [other for other in covered if not other.ready]))
        return found

    def explain(self, findings: list[Finding]) -> list[Finding]:
        """Replace the API's bare refusals with the budgets behind them. That costs requests, so it is done once."""
        budgets = {str(pod): self._budgets(pod) for pod in self._blocked}
        return [better for each in findings for better in budgets.get(each.object) or [each]]


def _spent(pod: Pod, budget: str, status: dict[str, int], ailing: list[Pod]) -> Finding:
    evidence = [f"{status.get('currentHealthy', 0)} healthy, {status.get('desiredHealthy', 0)} needed"]
    evidence += [f"{other} is {other.status}" for other in ailing[:3]]
    problem = f"{pod} cannot be evicted: PodDisruptionBudget {budget} allows 0 disruptions ({'; '.join(evidence)})."
    remedy = (
        f"fix {ailing[0]}" if ailing else "add a replica, relax the budget, or name the pod in evenkeel_delete_pods"
    )
    return Finding("pdb-blocks-drain", budget, problem, f"{remedy}, then {RERUN}.")


def _lingering(pod: Pod) -> Finding:
    held = f", held by the finalizer {', '.join(pod.finalizers)}" if pod.finalizers else ""
    remedy = f"see `kubectl describe pod -n {pod.namespace} {pod.name}`; when it is gone, {RERUN}."
    return Finding("pod-terminating", str(pod), f"{pod} is still terminating{held}.", remedy)
