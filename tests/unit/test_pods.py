from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from plugins.module_utils.rules.drains import pods
from plugins.module_utils.rules.drains.pods import DrainOptions, Pod
from plugins.module_utils.rules.plans.nodes import Node

WEB = Pod("shop", "web-1", node="a", owner_kind="ReplicaSet", owner_name="web")
NODES = [Node("a"), Node("b")]
any_pod = st.builds(
    Pod,
    namespace=st.just("shop"),
    name=st.uuids().map(str),
    node=st.just("a"),
    owner_kind=st.sampled_from(["", "ReplicaSet", "StatefulSet", "DaemonSet", "Job"]),
    mirror=st.booleans(),
    finished=st.booleans(),
)


def judged(pod, **options):
    sorting = pods.sort([pod], NODES, DrainOptions(**options))
    fate = next(name for name in ("evict", "delete", "leave") if getattr(sorting, name))
    return fate, [f"{each.severity} {each.id}" for each in sorting.findings]


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({}, ("evict", [])),
        ({"mirror": True, "owner_kind": "Node"}, ("leave", [])),
        ({"owner_kind": "DaemonSet"}, ("leave", [])),
        ({"owner_kind": ""}, ("evict", ["blocker pod-without-controller"])),
        ({"owner_kind": "", "finished": True}, ("evict", [])),
    ],
)
def test_each_kind_of_pod_has_its_fate(changes, expected):
    assert judged(replace(WEB, **changes)) == expected


def test_leaving_wins_over_deleting_and_patterns_stay_in_their_namespace():
    assert judged(WEB, delete_pods=["shop/*"], leave_pods=["*/web-*"])[0] == "leave"
    assert judged(WEB, delete_pods=["shop/*"])[0] == "delete"
    assert judged(WEB, delete_pods=["other/*", "shop/web"])[0] == "evict"


@given(st.lists(any_pod), st.booleans())
def test_no_budget_is_bypassed_while_there_is_a_spare_node(found, consent):
    sorting = pods.sort(found, NODES, DrainOptions(allow_downtime=consent))
    assert (sorting.delete, len(sorting.evict) + len(sorting.leave)) == ([], len(found))


@given(st.lists(any_pod))
def test_no_budget_is_bypassed_without_consent(found):
    assert pods.sort(found, NODES[:1], DrainOptions()).delete == []


@pytest.mark.parametrize(
    ("toleration", "welcome"),
    [
        ({"key": "other", "operator": "Exists"}, False),
        ({"operator": "Exists"}, True),
        ({"key": "CriticalAddonsOnly", "value": "true"}, True),
        ({"key": "CriticalAddonsOnly", "value": "false"}, False),
        ({"key": "CriticalAddonsOnly", "operator": "Exists", "effect": "NoSchedule"}, False),
    ],
)
def test_a_tainted_node_is_a_refuge_only_for_pods_that_tolerate_it(toleration, welcome):
    tainted = Node("b", taints=[{"key": "CriticalAddonsOnly", "value": "true", "effect": "NoExecute"}])
    assert pods.has_refuge(replace(WEB, tolerations=[toleration]), [Node("a"), tainted]) == welcome


def test_the_clusters_own_services_alone_need_no_consent_to_downtime():
    dns = Pod("kube-system", "coredns", node="a", owner_kind="ReplicaSet")
    nodes = [Node("a")]
    assert pods.downtime("a", pods.sort([dns], nodes, DrainOptions()), nodes, DrainOptions()) is None
