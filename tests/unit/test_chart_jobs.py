"""A drain never stops Helm half way, and never hangs on a Job that only fails and retries."""

from dataclasses import replace
from types import SimpleNamespace

import pytest

from plugins.module_utils.cluster import drain_order
from plugins.module_utils.rules.drains.pods import DrainOptions, Pod, Sorting

RUNNING = Pod(
    "kube-system",
    "helm-install-a-x",
    uid="x",
    owner_kind="Job",
    labels={"helmcharts.helm.cattle.io/chart": "a"},
    containers=["first"],
)
ENDED = replace(RUNNING, runs=False, status="Running but not Ready")
STARTING = replace(RUNNING, runs=False, status="ContainerCreating", containers=[])
EMPTY_API = SimpleNamespace(items=lambda *_, **__: [])


@pytest.fixture
def held(monkeypatch):
    """Whether one and the same drain waits for the pod at that time."""
    order, clock = drain_order.Order(EMPTY_API, "a", DrainOptions()), SimpleNamespace()
    monkeypatch.setattr(drain_order, "time", clock)

    def look(pod, at=0, fate="evict"):
        clock.monotonic = lambda: at
        turn = order.look(Sorting(**{fate: [pod]}))
        assert [each.id for each in turn.reasons] == ["chart-job-running"] * len(turn.held)
        return pod.uid in turn.held

    return look


@pytest.mark.parametrize("fate", ["evict", "delete", "leave"])
def test_a_running_helm_is_waited_for_however_long_and_whatever_its_release_says(held, fate):
    assert held(RUNNING, 0, fate)
    assert held(RUNNING, 3600, fate)


@pytest.mark.parametrize("status", ["CrashLoopBackOff", "ImagePullBackOff"])
def test_a_job_that_backs_off_goes_at_once(held, status):
    assert not held(replace(ENDED, status=status))


def test_a_back_off_that_the_status_does_not_name_is_seen_by_its_length(held):
    assert held(ENDED, 0)
    assert held(replace(ENDED, containers=["second"]), 6)
    assert not held(replace(ENDED, containers=["second"]), 12)


def test_a_pod_that_is_about_to_start_is_waited_for_but_not_for_ever(held):
    assert held(STARTING, 0)
    assert held(STARTING, 20)
    assert not held(STARTING, 31)


@pytest.mark.parametrize("change", [{"finished": True}, {"labels": {}}, {"owner_kind": "ReplicaSet"}])
def test_no_other_pod_is_held(held, change):
    assert not held(replace(RUNNING, **change))


@pytest.mark.parametrize(("option", "fate"), [("delete_pods", "delete"), ("leave_pods", "leave")])
def test_a_pod_that_the_user_has_named_is_not_waited_for(option, fate):
    order = drain_order.Order(EMPTY_API, "a", DrainOptions(**{option: ["kube-system/helm-install-*"]}))
    assert order.look(Sorting(**{fate: [RUNNING]})).reasons == []
