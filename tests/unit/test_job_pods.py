import json
from dataclasses import replace
from types import SimpleNamespace

import pytest

from plugins.module_utils.cluster.api import Api
from plugins.module_utils.cluster.job_pods import INDEX_FAILURES, OUTCOMES, TRACKING, every, owners
from plugins.module_utils.rules.drains.job_pods import unfinished, why_no_retry
from plugins.module_utils.rules.drains.pods import Pod

POD = Pod(
    "shop", "migrate-1", uid="1", owner_kind="Job", owner_name="migrate", owner_api="batch/v1", runs_to_completion=True
)
JOB, PODS = "/apis/batch/v1/namespaces/shop/jobs/migrate", "/api/v1/namespaces/shop/pods"
NO_RETRIES = "its backoffLimit is 0"
FAILS_JOB = "its podFailurePolicy fails the Job when a pod is evicted"
MARKED = "it is marked not to be disrupted"


class Cluster:
    name = "fake"

    def __init__(self, answers):
        self.answers, self.asked, self.api = answers, [], Api(SimpleNamespace(headers=dict), [self])

    def send(self, _method, path, _content, _headers):
        self.asked.append(path.partition("?")[0])
        answer = self.answers.get(self.asked[-1])
        body = {"items": answer, "metadata": {}} if isinstance(answer, list) else answer
        return 404 if answer is None else 200, json.dumps(body).encode()


def job(status=None, annotations=None, **spec):
    template = {"spec": {"initContainers": [{"name": "prepare"}, {"name": "proxy", "restartPolicy": "Always"}]}}
    defaults = {"backoffLimit": 6, "completions": 1, "selector": {"matchLabels": {"uid": "j"}}, "template": template}
    metadata = {"namespace": "shop", "name": "migrate", "annotations": annotations}
    return {"metadata": metadata, "spec": {**defaults, **spec}, "status": status or {}}


def pod_item(uid, **metadata):
    return {"metadata": {"namespace": "shop", "name": uid, "uid": uid, **metadata}, "spec": {"containers": []}}


def reason(item, together=1, pod=POD, index_failures="0", other=()):
    listed = [pod_item("1", annotations={INDEX_FAILURES: index_failures}), pod_item("2", **dict(other))]
    return why_no_retry(pod, owners(Cluster({JOB: item, PODS: listed}).api, [pod]).get(pod.workload), together)


def on_disruption(action, status="True"):
    return {"action": action, "onPodConditions": [{"type": "DisruptionTarget", "status": status}]}


def on_exit(action, operator, *values, **fields):
    return {"action": action, "onExitCodes": {"operator": operator, "values": values, **fields}}


@pytest.mark.parametrize(
    "changes",
    [
        {},
        {"is_failing": True},
        {"is_pending": True, "has_started": False},
        {"is_pending": True, "is_failing": True, "has_started": True},
        {"owner_kind": "Workflow", "owner_api": "argoproj.io/v1alpha1"},
    ],
)
def test_a_pod_that_works_or_is_about_to_is_unfinished(changes):
    assert unfinished([replace(POD, **changes)])


@pytest.mark.parametrize(
    "changes",
    [
        {"runs_to_completion": False},
        {"finished": True},
        {"terminating": True},
        {"is_pending": True, "is_failing": True, "has_started": False},
        {"labels": {"helmcharts.helm.cattle.io/chart": "traefik"}},
        {"owner_kind": "VirtualMachineInstance"},
        {"owner_kind": "DaemonSet"},
        {"owner_kind": "Node", "mirror": True},
        {"owner_kind": ""},
    ],
)
def test_a_pod_that_is_done_or_stuck_or_has_other_checks_is_not_waited_for(changes):
    assert not unfinished([replace(POD, **changes)])


@pytest.mark.parametrize(
    ("limit", "status", "together", "expected"),
    [
        (0, {}, 1, NO_RETRIES),
        (0, {}, 0, NO_RETRIES),
        (1, {}, 1, ""),
        (2, {"failed": 1}, 1, ""),
        (2, {"failed": 2}, 1, "it has used up its backoffLimit of 2"),
        (2, {"failed": 1, "uncountedTerminatedPods": {"failed": ["x"]}}, 1, "it has used up its backoffLimit of 2"),
        (2, {"failed": 1, "uncountedTerminatedPods": {"succeeded": ["x"]}}, 1, ""),
        (3, {"failed": 1}, 2, ""),
        (3, {"failed": 1}, 3, "3 of its pods would be evicted, and its backoffLimit allows 2 more"),
    ],
)
def test_a_job_retries_while_its_failures_and_our_evictions_fit_its_limit(limit, status, together, expected):
    assert reason(job(status, backoffLimit=limit), together) == expected


def test_a_terminating_pod_counts_once_whenever_the_job_controller_counts_it():
    assert not reason(job({"terminating": 1, "failed": 1}, backoffLimit=2, podReplacementPolicy="TerminatingOrFailed"))
    assert reason(job({"terminating": 1}, backoffLimit=1, podReplacementPolicy="Failed"))


def test_container_restarts_do_not_use_up_the_retries_of_an_evicted_pod():
    assert not reason(job({"failed": 2}, backoffLimit=3), pod=replace(POD, restarts=2))


@pytest.mark.parametrize(
    ("rules", "expected"),
    [
        ([on_disruption("Ignore")], ""),
        ([on_disruption("Ignore", "False")], NO_RETRIES),
        ([on_disruption("FailJob")], FAILS_JOB),
        ([on_disruption("Count"), on_exit("Ignore", "NotIn", 1)], NO_RETRIES),
        ([on_disruption("Ignore"), on_exit("FailJob", "NotIn", 1)], ""),
        ([on_exit("FailJob", "NotIn", 1), on_disruption("Ignore")], FAILS_JOB),
        ([on_exit("FailJob", "In", 42), on_disruption("Ignore")], ""),
        ([on_exit("FailJob", "In", 137), on_disruption("Ignore")], FAILS_JOB),
        ([on_exit("FailJob", "NotIn", 137, 143), on_disruption("Ignore")], ""),
        ([on_exit("Ignore", "In", 137, 143)], ""),
        ([on_exit("Ignore", "In", 143)], NO_RETRIES),
        ([on_exit("FailJob", "NotIn", 1, containerName="proxy")], FAILS_JOB),
    ],
)
def test_the_first_matching_failure_rule_decides_for_the_worse_exit_code(rules, expected):
    assert reason(job(backoffLimit=0, podFailurePolicy={"rules": rules})) == expected


def test_a_rule_for_an_init_container_applies_only_until_the_pod_runs():
    item = job(podFailurePolicy={"rules": [on_exit("FailJob", "NotIn", 1, containerName="prepare")]})
    assert reason(item) == ""
    assert reason(item, pod=replace(POD, is_pending=True)) == FAILS_JOB


@pytest.mark.parametrize(
    ("limit", "failures", "rules", "expected"),
    [
        (0, "0", [], "its backoffLimitPerIndex is 0"),
        (0, "0", [on_disruption("Ignore")], ""),
        (2, "1", [], ""),
        (2, "2", [], "the pod's index has used up its backoffLimitPerIndex of 2"),
        (2, "many", [], ""),
        (2, "0", [on_disruption("FailIndex")], "its podFailurePolicy fails the index of a pod that is evicted"),
    ],
)
def test_an_index_has_retries_of_its_own(limit, failures, rules, expected):
    item = job({"failed": 50}, backoffLimit=2**31 - 1, backoffLimitPerIndex=limit, podFailurePolicy={"rules": rules})
    assert reason(item, together=10, index_failures=failures) == expected


def test_a_work_queue_replaces_no_pod_after_its_first_success():
    assert reason(job({"succeeded": 1}, completions=None)) == "one of its pods has succeeded, so it starts no more"
    assert reason(job(completions=None)) == reason(job({"succeeded": 1}, completions=3)) == ""


def test_a_mark_on_the_pod_or_the_job_forbids_a_retry():
    assert reason(job(), pod=replace(POD, is_protected=True)) == MARKED
    assert reason(job(annotations={"karpenter.sh/do-not-disrupt": "true"})) == MARKED


def test_a_pod_of_another_owner_can_retry_unless_it_is_marked():
    assert why_no_retry(POD, None, 1) == ""
    assert why_no_retry(replace(POD, is_protected=True), None, 1) == MARKED


def test_each_job_is_read_once_and_other_owners_not_at_all():
    cluster = Cluster({JOB: job(), PODS: []})
    volcano = replace(POD, owner_name="train", owner_api="batch.volcano.sh/v1alpha1")
    assert list(owners(cluster.api, [POD, replace(POD, name="migrate-2"), volcano])) == [POD.workload]
    assert cluster.asked == [PODS, JOB]


def test_a_job_that_is_gone_is_left_out():
    assert owners(Cluster({PODS: []}).api, [POD]) == {}


@pytest.mark.parametrize("outcome", OUTCOMES)
@pytest.mark.parametrize(("status", "expected"), [("True", []), ("False", [POD.workload])])
def test_only_jobs_whose_outcome_is_open_are_listed(outcome, status, expected):
    item = job({"conditions": [{"type": outcome, "status": status}]})
    assert list(every(Cluster({"/apis/batch/v1/jobs": [item]}).api)) == expected


def test_a_pod_that_another_drain_has_just_evicted_is_counted_before_the_job_notes_it():
    evicted = {"deletionTimestamp": "2026-01-01T00:00:00Z", "finalizers": [TRACKING]}
    assert reason(job(backoffLimit=1)) == ""
    assert reason(job(backoffLimit=1), other=evicted) == "it has used up its backoffLimit of 1"
    assert reason(job({"uncountedTerminatedPods": {"failed": ["2"]}}, backoffLimit=2), other=evicted) == ""
