"""Reads the Ceph clusters that Rook runs on these nodes."""

from __future__ import annotations

from typing import Sequence

from ..rules.drains.pods import Pod
from ..rules.durations import since_1970
from ..rules.plans.nodes import Node
from ..rules.storage.ceph import MON, OSD, Ceph, Daemon
from . import nodes, pods
from .api import Api, Object

GROUP = "ceph.rook.io"
HOSTNAME = "kubernetes.io/hostname"
OSD_BUDGET = "rook-ceph-osd"
KINDS = {"rook-ceph-osd": OSD, "rook-ceph-mon": MON}
# A canary only tries out where a new monitor would be scheduled.
DAEMONS = f"app in ({','.join(KINDS)}),!mon_canary"


def _seconds(timestamp: str | None) -> float:
    return since_1970(timestamp) if timestamp else 0


def _daemon(deployment: Object, pod: Pod | None, live: Sequence[Node]) -> Daemon:
    name, kind = deployment["metadata"]["name"], KINDS[deployment["metadata"]["labels"]["app"]]
    if pod and pod.node:
        if pod.ready:
            return Daemon(name, kind, pod.node, ready_since=_seconds(pod.ready_since))
        return Daemon(name, kind, pod.node, pod.status)
    hostname = (deployment["spec"]["template"]["spec"].get("nodeSelector") or {}).get(HOSTNAME)
    home = next((node for node in live if hostname and node.labels.get(HOSTNAME) == hostname), Node(""))
    is_stranded = bool(pod and pod.is_unschedulable and home.cordon)
    return Daemon(name, kind, home.name, pod.status if pod else "not there", is_stranded=is_stranded)


def _daemons(api: Api, namespace: str) -> list[Daemon]:
    listed = api.items(f"/apis/apps/v1/namespaces/{namespace}/deployments", labelSelector=DAEMONS)
    # One that is scaled to zero is being replaced or repaired.
    deployments = {each["metadata"]["name"]: each for each in listed if each["spec"].get("replicas", 1)}
    found = map(pods.read, api.items(f"/api/v1/namespaces/{namespace}/pods", labelSelector=DAEMONS))
    best = {pod.workload.name: pod for pod in sorted(found, key=lambda pod: (pod.ready, not pod.finished))}
    live = [] if all(name in best and best[name].node for name in deployments) else nodes.every(api)
    return [_daemon(deployment, best.get(name), live) for name, deployment in deployments.items()]


def _closed_budgets(api: Api, namespace: str) -> list[str]:
    return [
        each["metadata"]["name"]
        for each in api.items(f"/apis/policy/v1/namespaces/{namespace}/poddisruptionbudgets")
        if each["metadata"]["name"].startswith(OSD_BUDGET) and not each.get("status", {}).get("disruptionsAllowed")
    ]


def _cluster(api: Api, item: Object) -> Ceph:
    namespace, spec = item["metadata"]["namespace"], item.get("spec") or {}
    # A status that Rook no longer refreshes says nothing, good or bad.
    is_unchecked = spec.get("healthCheck", {}).get("daemonHealth", {}).get("status", {}).get("disabled")
    status = {} if is_unchecked else (item.get("status") or {}).get("ceph") or {}
    daemons = _daemons(api, namespace)
    has_budgets = spec.get("disruptionManagement", {}).get("managePodBudgets") and any(x.kind == OSD for x in daemons)
    return Ceph(
        namespace=namespace,
        name=item["metadata"]["name"],
        daemons=daemons,
        health=status.get("health", ""),
        checks={code: each.get("message") or code for code, each in (status.get("details") or {}).items()},
        checked_at=None if is_unchecked else _seconds(status.get("lastChecked")),
        closed_budgets=_closed_budgets(api, namespace) if has_budgets else (),
    )


def is_installed(api: Api) -> bool:
    """Anyone may ask for the group. A list of a kind that does not exist can be forbidden all the same."""
    return api.find(f"/apis/{GROUP}") is not None


def read(api: Api) -> list[Ceph]:
    """An external cluster runs on other machines, so no restart here affects it."""
    return [
        _cluster(api, item)
        for item in api.items_if_defined(f"{GROUP}/v1", "cephclusters")
        if "deletionTimestamp" not in item["metadata"]
        and not (item.get("spec") or {}).get("external", {}).get("enable")
    ]
