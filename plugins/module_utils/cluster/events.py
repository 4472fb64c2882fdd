"""Kubernetes Events: ours on a Node, and the kubelet's on a pod."""

from __future__ import annotations

import contextlib
import time

from ..rules.findings import Trouble
from ..rules.pods import Pod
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


def why_not_started(api: Api, pod: Pod) -> str:
    """The error of a sandbox or a mount is only in an Event."""
    message = pod.waiting_message
    # The right to read Events is not one that a proof should need.
    with contextlib.suppress(Trouble):
        about = f"involvedObject.uid={pod.uid},type=Warning"
        found = [] if message else list(api.items(f"/api/v1/namespaces/{pod.namespace}/events", fieldSelector=about))
        message = max(found, key=lambda each: each.get("lastTimestamp") or "")["message"] if found else message
    return f"it is {pod.status}" + (f": {message[:LONGEST].rstrip('.')}" if message else "")
