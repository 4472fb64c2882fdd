"""Kubernetes Events on a Node."""

from __future__ import annotations

import contextlib
import time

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
