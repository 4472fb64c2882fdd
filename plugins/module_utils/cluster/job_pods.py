"""Reads what decides whether a Job survives the eviction of its pods."""

from __future__ import annotations

from collections.abc import Iterable

from ..rules.job_pods import EXIT_CODES, FailureRule, Job
from ..rules.pods import Key, Pod
from .api import Api, Object, annotations_of, condition
from .jobs import path_of
from .pods import is_protected

INDEX_FAILURES = "batch.kubernetes.io/job-index-failure-count"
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


def _failures(spec: Object, status: Object) -> int:
    uncounted = (status.get("uncountedTerminatedPods") or {}).get("failed") or ()
    # A terminating pod counts as failed at once, unless the Job waits for it to end.
    ending = status.get("terminating", 0) if spec.get("podReplacementPolicy") == "Failed" else 0
    return int(status.get("failed", 0) + len(uncounted) + ending)


def _index_failures(api: Api, item: Object) -> dict[str, int]:
    selector = ",".join(f"{key}={value}" for key, value in (item["spec"]["selector"].get("matchLabels") or {}).items())
    found = api.items(f"/api/v1/namespaces/{item['metadata']['namespace']}/pods", labelSelector=selector)
    counts = {pod["metadata"]["uid"]: annotations_of(pod).get(INDEX_FAILURES, "") for pod in found}
    return {uid: int(count) for uid, count in counts.items() if count.isdecimal()}


def _read(api: Api, item: Object) -> Job:
    spec, status = item["spec"], item.get("status", {})
    rules = (spec.get("podFailurePolicy") or {}).get("rules") or ()
    return Job(
        backoff_limit=spec["backoffLimit"],
        failures=_failures(spec, status),
        failure_rules=[_failure_rule(rule, spec["template"]["spec"]) for rule in rules],
        backoff_limit_per_index=spec.get("backoffLimitPerIndex"),
        index_failures=_index_failures(api, item) if spec.get("backoffLimitPerIndex") else {},
        starts_pods=spec.get("completions") is not None or not status.get("succeeded"),
        is_protected=is_protected(item),
    )


def _active(api: Api, items: Iterable[Object]) -> dict[Key, Job]:
    return {
        Key("Job", item["metadata"]["namespace"], item["metadata"]["name"]): _read(api, item)
        for item in items
        if not any(condition(item, kind).get("status") == "True" for kind in OUTCOMES)
    }


def owners(api: Api, pods: Iterable[Pod]) -> dict[Key, Job]:
    """By `Pod.workload`. A Job that is gone, or whose outcome is settled, is left out."""
    # Volcano has a kind named Job, too.
    keys = {pod.workload for pod in pods if (pod.owner_api, pod.owner_kind) == ("batch/v1", "Job")}
    return _active(api, filter(None, (api.find(path_of(key.namespace, key.name)) for key in sorted(keys))))


def every(api: Api) -> dict[Key, Job]:
    return _active(api, api.items("/apis/batch/v1/jobs"))
