"""Replaces a Job. Its name says nothing: the old one is gone only when its UID is."""

from __future__ import annotations

import contextlib
from collections.abc import Collection
from dataclasses import dataclass
from urllib.parse import quote

from ..rules.drains.pods import Pod
from ..rules.findings import RERUN, Finding, NotYet, Trouble
from . import pods
from .api import Api, Object, condition

# Kubernetes removes these by itself.
OWN_FINALIZERS = ("foregroundDeletion", "orphan", "batch.kubernetes.io/job-tracking")
LOG_LINES = 5


def path_of(namespace: str, name: str = "") -> str:
    return f"/apis/batch/v1/namespaces/{quote(namespace, safe='')}/jobs/{quote(name, safe='')}".rstrip("/")


@dataclass(frozen=True)
class Job:
    item: Object
    pods: list[Pod]

    @property
    def path(self) -> str:
        return path_of(self.item["metadata"]["namespace"], self.item["metadata"]["name"])

    @property
    def uid(self) -> str:
        return str(self.item["metadata"]["uid"])

    @property
    def terminating(self) -> bool:
        return "deletionTimestamp" in self.item["metadata"]

    @property
    def complete(self) -> bool:
        return condition(self.item, "Complete").get("status") == "True"

    @property
    def failed(self) -> bool:
        return condition(self.item, "Failed").get("status") == "True"

    @property
    def backs_off(self) -> bool:
        """Whether it has failed before, and now sits out a delay that grows to five minutes."""
        live = [pod for pod in self.pods if not pod.finished]
        return bool(live) and all(pod.status == "CrashLoopBackOff" and not pod.runs for pod in live)

    @property
    def state(self) -> str:
        if self.complete or self.failed:
            return "is Complete" if self.complete else f"has failed ({condition(self.item, 'Failed').get('reason')})"
        live = [f"has the pod {pod.name}, which is {pod.status}" for pod in self.pods if not pod.finished]
        return live[0] if live else "has no pod"

    def __str__(self) -> str:
        return f"Job {self.item['metadata']['namespace']}/{self.item['metadata']['name']}"


def find(api: Api, namespace: str, name: str) -> Job | None:
    item = api.find(path_of(namespace, name))
    return Job(item, pods.selected_by(api, namespace, item["spec"]["selector"])) if item else None


def delete(api: Api, job: Job) -> None:
    """In the foreground, so that no old pod runs beside the new one."""
    api.request("DELETE", job.path, {"preconditions": {"uid": job.uid}, "propagationPolicy": "Foreground"})


def remove_finalizers(api: Api, job: Job, listed: Collection[str]) -> list[str]:
    """Take the listed ones off a terminating Job and its pods, and return them."""
    removed = []
    paths = [
        f"/api/v1/namespaces/{pod.namespace}/pods/{pod.name}" for pod in job.pods if set(pod.finalizers) & set(listed)
    ]
    for path, item in [(job.path, job.item), *((path, api.find(path)) for path in paths)]:
        finalizers = item["metadata"].get("finalizers", []) if item else []
        if item and set(finalizers) & set(listed):
            api.patch(path, item, {"metadata": {"finalizers": [each for each in finalizers if each not in listed]}})
            removed += [each for each in finalizers if each in listed]
    return removed


def still_there(job: Job) -> NotYet:
    holders = [
        ("it", job.item["metadata"].get("finalizers", ())),
        *((f"its pod {p.name}", p.finalizers) for p in job.pods),
    ]
    held = [(holder, each) for holder, finalizers in holders for each in finalizers if each not in OWN_FINALIZERS]
    name = str(job).partition(" ")[2]
    if not held:
        return NotYet(
            Finding("job-terminating", name, f"The old {job} is still terminating.", f"when it is gone, {RERUN}.")
        )
    problem = (
        f"The old {job} does not go: {'; '.join(f'the finalizer {each} holds {holder}' for holder, each in held)}."
    )
    names = ",".join(dict.fromkeys(each for __, each in held))
    remedy = (
        f"fix the finalizer's controller, or have it removed with evenkeel_remove_finalizers={names}; then {RERUN}."
    )
    return NotYet(Finding("job-terminating", name, problem, remedy))


def last_words(api: Api, job: Job) -> str:
    """The end of a pod's log, as a sentence to add to a finding."""
    for pod in job.pods[-1:]:
        with contextlib.suppress(Trouble):
            log = api.text(f"/api/v1/namespaces/{pod.namespace}/pods/{pod.name}/log?tailLines={LOG_LINES}").strip()
            return "\n  ".join([" Its log ends:", *log[-1500:].splitlines()]) if log else ""
    return ""
