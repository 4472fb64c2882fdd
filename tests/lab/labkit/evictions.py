"""Counts how often each pod is evicted. A pod that takes an evicted one's place counts as the same pod."""

from __future__ import annotations

import contextlib
import http.client
import json
from collections import Counter, defaultdict, deque
from typing import Any

from . import kube, network
from .places import servers
from .support import LabError

WATCH_SECONDS = 2


def _is_evicted(pod: dict[str, Any]) -> bool:
    return any(each.get("reason") == "EvictionByEvictionAPI" for each in pod["status"].get("conditions") or ())


class Evictions:
    def __init__(self) -> None:
        self.counts = Counter[str]()
        self._first_pods: set[str] | None = None
        self._counted = set[str]()
        # By workload, the first pods whose places others have taken.
        self._replaced = defaultdict[str, deque[str]](deque)
        self._version = ""

    def note(self, pod: dict[str, Any]) -> None:
        metadata = pod["metadata"]
        if not _is_evicted(pod) or metadata["uid"] in self._counted:
            return
        self._counted.add(metadata["uid"])
        replaced = self._replaced[f"{metadata['namespace']}/{metadata.get('generateName', metadata['name'])}"]
        is_replacement = bool(replaced) and metadata["uid"] not in (self._first_pods or ())
        name = replaced.popleft() if is_replacement else f"{metadata['namespace']}/{metadata['name']}"
        self.counts[name] += 1
        replaced.append(name)

    def take_stock(self, listing: dict[str, Any]) -> None:
        if self._first_pods is None:
            self._first_pods = {pod["metadata"]["uid"] for pod in listing["items"]}
            self._counted = {pod["metadata"]["uid"] for pod in listing["items"] if _is_evicted(pod)}
        for pod in listing["items"]:
            self.note(pod)
        self._version = listing["metadata"]["resourceVersion"]

    def _watch(self, address: str) -> None:
        connection = http.client.HTTPSConnection(address, 6443, timeout=WATCH_SECONDS + 3, context=kube.tls())
        with contextlib.closing(connection):
            with network.inside():
                query = f"watch=true&resourceVersion={self._version}&timeoutSeconds={WATCH_SECONDS}"
                connection.request("GET", f"/api/v1/pods?{query}")
            for event in map(json.loads, connection.getresponse()):
                if event.get("type", "ERROR") == "ERROR":
                    raise OSError("the watch has expired")
                self.note(event["object"])
                self._version = event["object"]["metadata"]["resourceVersion"]

    def look(self) -> None:
        """A pod can come and go between two lists, so this watches. Any server can go on where another has ended."""
        for server in servers() if self._version else ():
            with contextlib.suppress(OSError, ValueError, http.client.HTTPException):
                self._watch(server.address)
                return
        with contextlib.suppress(LabError):
            self.take_stock(kube.get("/api/v1/pods"))
