"""Reads what decides whether a Job survives the eviction of its pods."""

from __future__ import annotations

from collections.abc import Collection, Iterable

from ..rules.drains.job_pods import EXIT_CODES, FailureRule, Job
from ..rules.drains.pods import Key, Pod
from . import pods
from .api import Api, Object, annotations_of, condition
from .jobs import path_of

INDEX_FAILURES = "batch.kubernetes.io/job-index-failure-count"
TRACKING = "batch.kubernetes.io/job-tracking"
# With any of these, the Job's outcome is settled.
OUTCOMES = ("Complete", "Failed", "SuccessCriteriaMet", "FailureTarget")


def _failure_rule(rule: Object, pod_spec: Object) -> FailureRule:
    conditions = {(each["type"], each.get("status", "True")) for each in rule.get("onPodConditions") or ()}
    codes = rule.get("onExitCodes") or {"operator": "In", "values": ()}
    initial = [each["name"] for each in pod_spec.get("initContainers") or () if each.get("restartPolicy") != "Always"]
    return FailureRule(
        action=rule["action"],
        on_disruption=("DisruptionTarget", "True") in conditions,
        exit_codes=[code for code in EXIT_CODES if (code in codes["values"]) == (codes["operator"] == "In")],
        is_for_init_container=codes.get("containerName") in initial,
    )


def _not_yet_counted(api: Api, key: Key) -> set[str]:
    """The UIDs of its pods that have failed or been evicted. Each keeps a finalizer until the Job has noted that."""
    found = pods.selected_by(api, key.namespace, {"matchLabels": {"job-name": key.name}})
    return {pod.uid for pod in found if TRACKING in pod.finalizers and (pod.terminating or pod.status == "Failed")}


def _failures(spec: Object, status: Object, not_yet_counted: Collection[str]) -> int:
    uncounted = (status.get("uncountedTerminatedPods") or {}).get("failed") or ()
    # A terminating pod counts as failed at once, unless the Job waits for it to end.
    ending = status.get("terminating", 0) if spec.get("podReplacementPolicy") == "Failed" else 0
    return int(status.get("failed", 0) + max(len(uncounted) + ending, len({*uncounted, *not_yet_counted})))


def _index_failures(api: Api, item: Object) -> dict[str, int]:
    selector = ",".join(f"{key}={value}" for key, value in (item["spec"]["selector"].get("matchLabels") or {}).items())
    found = api.items(f"/api/v1/namespaces/{item['metadata']['namespace']}/pods", labelSelector=selector)
    counts = {pod["metadata"]["uid"]: annotations_of(pod).get(INDEX_FAILURES, "") for pod in found}
    return {uid: int(count) for uid, count in counts.items() if count.isdecimal()}


def _read(api: Api, item: Object, not_yet_counted: Collection[str] = ()) -> Job:
    spec, status = item["spec"], item.get("status", {})
    rules = (spec.get("podFailurePolicy") or {}).get("rules") or ()
    return Job(
        backoff_limit=spec["backoffLimit"],
        failures=_failures(spec, status, not_yet_counted),
        failure_rules=[_failure_rule(rule, spec["template"]["spec"]) for rule in rules],
        backoff_limit_per_index=spec.get("backoffLimitPerIndex"),
        index_failures=_index_failures(api, item) if spec.get("backoffLimitPerIndex") else {},
        starts_pods=spec.get("completions") is not None or not status.get("succeeded"),
        is_protected=pods.is_protected(item),
    )


def _is_active(item: Object) -> bool:
    return not any(condition(item, kind).get("status") == "True" for kind in OUTCOMES)


def owners(api: Api, running: Iterable[Pod]) -> dict[Key, Job]:
    """By `Pod.workload`. A Job that is gone, or whose outcome is settled, is left out."""
    # Volcano has a kind named Job, too.
    keys = {pod.workload for pod in running if (pod.owner_api, pod.owner_kind) == ("batch/v1", "Job")}
    found = {}
    for key in sorted(keys):
        # The pods come first, so that a failure which the Job counts meanwhile is not missed.
        not_yet_counted = _not_yet_counted(api, key)
        item = api.find(path_of(key.namespace, key.name))
        if item and _is_active(item):
            found[key] = _read(api, item, not_yet_counted)
    return found


def every(api: Api) -> dict[Key, Job]:
    active = filter(_is_active, api.items("/apis/batch/v1/jobs"))
    return {Key("Job", item["metadata"]["namespace"], item["metadata"]["name"]): _read(api, item) for item in active}
