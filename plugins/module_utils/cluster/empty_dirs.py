"""Asks a kubelet what its pods' emptyDirs hold, for when only the API is at hand."""

from __future__ import annotations

import time
from typing import Iterable

from ..rules.drains.empty_dirs import Contents, at_risk, key
from ..rules.drains.pods import Pod
from ..rules.findings import Finding, NotYet, Trouble
from . import nodes
from .api import Api, Object

# A kubelet notices a new pod within a minute, and then measures its volumes every one to two minutes.
PATIENCE_SECONDS = 200
# After a longer pause, such as a wait for a Job, a volume that was empty is measured again.
FRESH_SECONDS = 15


def _samples(summary: Object) -> dict[str, Object]:
    return {
        key(pod["podRef"]["uid"], volume["name"]): volume
        for pod in summary.get("pods") or ()
        for volume in pod.get("volume") or ()
        if {"usedBytes", "inodesUsed"} <= volume.keys()
    }


def _clock(summary: Object) -> str:
    """The kubelet's own time. Of the summary's times, only that of `rlimit` is not from a cache."""
    samples = [summary.get("node", {}).get("rlimit") or {}, *_samples(summary).values()]
    return max(str(each.get("time") or "") for each in samples)


def _held(sample: Object) -> str:
    """The kubelet counts the volume's own folder too, and cannot tell a folder from a small file."""
    count = sample["inodesUsed"] - 1
    if count < 1 or not sample["usedBytes"]:
        return ""
    return "1 file or folder" if count == 1 else f"{count} files or folders"


class Measurer:
    def __init__(self, api: Api, node: str) -> None:
        self._api, self._node = api, node
        self._began: str | None = None
        self._contents: dict[str, str] = {}
        self._deadlines: dict[str, float] = {}
        self._looked = time.monotonic()

    def _measure(self) -> None:
        try:
            summary = self._api.request("GET", f"{nodes.path_of(self._node)}/proxy/stats/summary")
        except Trouble:
            return
        self._began = self._began or _clock(summary)
        for name, sample in _samples(summary).items():
            # An older sample knows nothing of a file that was written just before the drain.
            if _held(sample) or (sample.get("time") or "") > self._began:
                self._contents[name] = _held(sample)

    def look(self, pods: Iterable[Pod]) -> Contents:
        """Raises NotYet while a sample is due. Volumes that the kubelet does not measure are left out."""
        wanted = {key(pod.uid, volume.name): (pod, volume) for pod in pods for volume in at_risk(pod)}
        if time.monotonic() > self._looked + FRESH_SECONDS:
            self._began, self._contents, self._deadlines = None, {}, {}
        if wanted:
            self._measure()
        self._looked = time.monotonic()
        contents = {name: self._contents[name] for name in wanted if name in self._contents}
        # Only a kubelet that has answered once is waited for.
        if self._began is None:
            return contents
        with_data = {pod.workload for name, (pod, __) in wanted.items() if contents.get(name)}
        now, waiting = time.monotonic(), []
        for name, (pod, volume) in wanted.items():
            is_needed = name not in contents and pod.workload not in with_data
            if is_needed and now < self._deadlines.setdefault(name, now + PATIENCE_SECONDS):
                problem = f"The kubelet of {self._node} has yet to measure the emptyDir {volume.name} of {pod}."
                remedy = "give the drain more time: a kubelet measures each volume every one to two minutes."
                waiting.append(Finding("emptydir-not-measured", str(pod), problem, remedy))
        if waiting:
            raise NotYet(*waiting)
        return contents
