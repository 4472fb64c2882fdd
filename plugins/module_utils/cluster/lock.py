"""Keeps the lock in one Lease, so that one compare-and-swap decides who runs and which nodes are in progress."""

from __future__ import annotations

from collections.abc import Callable
from http import HTTPStatus

from ..rules import formats
from ..rules.plans import locks
from ..rules.plans.locks import Lock
from .api import MANAGER, Api, Busy, Object, annotations_of

LEASES = "/apis/coordination.k8s.io/v1/namespaces/kube-system/leases"
PATH = f"{LEASES}/evenkeel"
RECORD = "evenkeel.cluster/lock"
TRIES = 4


def _parse(lease: Object | None) -> Lock:
    if lease is None:
        return Lock()
    spec = lease.get("spec", {})
    record = formats.load(annotations_of(lease).get(RECORD, ""), f"The Lease {locks.NAME}")
    return Lock(
        holder=spec.get("holderIdentity") or "",
        target=record["target"],
        acquired=spec.get("acquireTime") or "",
        renewed=spec.get("renewTime") or "",
        out=record["out"],
        stop=annotations_of(lease).get(locks.STOP),
        active=record.get("active", []),
        failed=record.get("failed", ""),
    )


def read(api: Api) -> Lock:
    return _parse(api.find(PATH))


def update(api: Api, decide: Callable[[Lock], Lock]) -> Lock:
    """Write the decision only if the lock is still as it was read. The tasks of one run often cross, and try again."""
    for __ in range(TRIES - 1):
        try:
            return _swap(api, decide)
        except Busy as error:
            if error.status != HTTPStatus.CONFLICT:
                raise
    return _swap(api, decide)


def _swap(api: Api, decide: Callable[[Lock], Lock]) -> Lock:
    """A lock that says nothing is removed."""
    lease = api.find(PATH)
    lock = decide(_parse(lease))
    record = {"target": lock.target, "out": lock.out, "active": lock.active, "failed": lock.failed}
    annotations = {RECORD: formats.dump(record)}
    spec = {
        "holderIdentity": lock.holder,
        "acquireTime": lock.acquired,
        "renewTime": lock.renewed,
        "leaseDurationSeconds": locks.LEASE_SECONDS,
    }
    if not lock.holder and not lock.out:
        if lease:
            api.request("DELETE", PATH, {"preconditions": {"resourceVersion": lease["metadata"]["resourceVersion"]}})
    elif lease:
        api.patch(PATH, lease, {"metadata": {"annotations": {**annotations, locks.STOP: lock.stop}}, "spec": spec})
    else:
        metadata = {"name": "evenkeel", "annotations": annotations}
        api.request("POST", f"{LEASES}?fieldManager={MANAGER}", {"metadata": metadata, "spec": spec})
    return lock
