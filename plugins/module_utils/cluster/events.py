"""Kubernetes Events: ours on a Node, and the kubelet's on a pod."""

from __future__ import annotations

import contextlib
import time

from ..rules.drains.pods import Pod
from ..rules.findings import Trouble
from .api import MANAGER, Api, now

LONGEST = 1000


def tell(api: Api, node: str, reason: str, message: str, run: str, *, warns: bool = False) -> None:
    """One try: no node waits for its story to be told."""
    moment = f"{now()[:19]}Z"
    event = {
        # They are listed by name, which thus gives their order.
        "metadata": {"name": f"{node[:200]}.{time.time_ns():x}"},
        # As the kubelet does, and `kubectl describe node` expects: the name stands for the UID.
        "involvedObject": {"apiVersion": "v1", "kind": "Node", "name": node, "uid": node},
        "type": "Warning" if warns else "Normal",
        "reason": reason,
        "message": message[:LONGEST],
        "source": {"component": MANAGER},
        "reportingComponent": MANAGER,
        "reportingInstance": run[-128:],
        "firstTimestamp": moment,
        "lastTimestamp": moment,
        "count": 1,
    }
    with contextlib.suppress(Trouble):
        api.request("POST", "/api/v1/namespaces/default/events", event)


def last_warning(api: Api, namespace: str, about: str) -> str:
    """`about` is a field selector. The right to read Events is not one that a wait should need."""
    with contextlib.suppress(Trouble):
        found = list(api.items(f"/api/v1/namespaces/{namespace}/events", fieldSelector=f"{about},type=Warning"))
        if found:
            return str(max(found, key=lambda each: each.get("lastTimestamp") or "")["message"][:LONGEST].rstrip("."))
    return ""


def why_not_started(api: Api, pod: Pod) -> str:
    """The error of a sandbox or a mount is only in an Event."""
    message = pod.waiting_message or last_warning(api, pod.namespace, f"involvedObject.uid={pod.uid}")
    return f"it is {pod.status}" + (f": {message[:LONGEST].rstrip('.')}" if message else "")
