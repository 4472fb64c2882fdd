"""Keeps the lock in one Lease, so that one compare-and-swap decides who runs and which node is out."""

from __future__ import annotations

from collections.abc import Callable

from ..rules import formats, locks
from ..rules.locks import Lock
from .api import MANAGER, Api, Object, annotations_of

LEASES = "/apis/coordination.k8s.io/v1/namespaces/kube-system/leases"
PATH = f"{LEASES}/evenkeel"
RECORD = "evenkeel.cluster/lock"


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
    )


def read(api: Api) -> Lock:
    return _parse(api.find(PATH))


def update(api: Api, decide: Callable[[Lock], Lock]) -> Lock:
    """Write the decision only if the lock is still as it was read. A lock that says nothing is removed."""
    lease = api.find(PATH)
    lock = decide(_parse(lease))
    annotations = {RECORD: formats.dump({"target": lock.target, "out": lock.out})}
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
