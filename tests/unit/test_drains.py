"""What the preflight foresees for the applications."""

from dataclasses import replace

import pytest

from helpers.clusters import found, inspected, survey, with_node
from helpers.workloads import DEPLOYMENT, pod_of, stateful
from plugins.module_utils.rules.drains import drains, interruptions
from plugins.module_utils.rules.drains.budgets import Budget
from plugins.module_utils.rules.drains.job_pods import Job
from plugins.module_utils.rules.drains.moves import DrainFacts, Volume
from plugins.module_utils.rules.drains.pods import EmptyDir, Key, Mount, Pod
from plugins.module_utils.rules.drains.webhooks import Webhook
from plugins.module_utils.rules.drains.workloads import Workload, needs, replicas_of
from plugins.module_utils.rules.plans import plans, preflight

WEB, DB = pod_of("web-1"), stateful("db-0")
HERE = [{"matchFields": [{"key": "metadata.name", "operator": "In", "values": ["agent-1"]}]}]
LOCAL, MOVING, SHARED = Volume(node_terms=HERE), Volume(), Volume(is_exclusive=False)
INTERRUPTED = "workload-interrupted"
REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
BESIDE_CILIUM = {"topologyKey": "kubernetes.io/hostname", "labelSelector": {"matchLabels": {"k8s-app": "cilium"}}}


def cluster(*pods, spec=DEPLOYMENT, groups=(), settings=(), **facts):
    by_node, workloads = {}, {}
    for pod in pods:
        by_node.setdefault(pod.node, []).append(pod)
        members = [each for each in pods if each.workload == pod.workload]
        own = spec if pod.workload.kind == "Deployment" else {}
        group = "ceph/osd" if pod.workload.name in groups else ""
        workloads[pod.workload] = Workload(pod.workload, members, len(members), own, group=group)
    return replace(survey(**dict(settings)), pods=by_node, drain_facts=DrainFacts(workloads=workloads, **facts))


def said(seen):
    return [f"{x.severity} {x.id}: {x.problem}" for x in preflight.merged(preflight.checks(seen, plans.make(seen)))]


def budget(app, expected, needed, **more):
    state = {"healthy": expected, "allowed": max(0, expected - needed), **more}
    return {"shop": [Budget("shop", app, {"matchLabels": {"app": app}}, expected, needed, **state)]}


def with_template(**pod):
    return {**DEPLOYMENT, "template": {"metadata": {"labels": {"app": "web"}}, "spec": {"containers": [], **pod}}}


@pytest.mark.parametrize(
    "seen",
    [
        cluster(WEB),
        cluster(WEB, pod_of("web-2")),
        cluster(DB, stateful("db-1")),
        cluster(replace(WEB, claims=["shop/files"]), volumes={"shop/files": SHARED}),
        cluster(replace(WEB, claims=["shop/web-1-cache"]), volumes={"shop/web-1-cache": LOCAL}),
        cluster(replace(DB, node_terms=HERE), stateful("db-1", node="agent-2")),
        cluster(replace(DB, ready=False)),
        cluster(WEB, spec=with_template(affinity={"podAffinity": {REQUIRED: [BESIDE_CILIUM]}})),
    ],
    ids=["one", "pair", "stateful pair", "shared volume", "ephemeral volume", "served elsewhere", "down", "Hubble"],
)
def test_nothing_is_said_of_a_workload_that_can_be_kept_serving(seen):
    assert said(seen) == []


ZONE = {"topologyKey": "zone", "labelSelector": {"matchLabels": {"app": "web"}}}


@pytest.mark.parametrize(
    ("seen", "reason"),
    [
        (cluster(DB), "only a Deployment can start the replacement first"),
        (cluster(replace(WEB, claims=["shop/data"]), volumes={"shop/data": MOVING}), "volume shop/data has to move"),
        (
            cluster(*(pod_of(x, claims=["shop/data"]) for x in ("web-1", "web-2")), volumes={"shop/data": MOVING}),
            "share the volume shop/data",
        ),
        (cluster(WEB, spec={**DEPLOYMENT, "strategy": {"type": "Recreate"}}), "update strategy"),
        (cluster(WEB, spec={**DEPLOYMENT, "strategy": {"rollingUpdate": {"maxSurge": "0%"}}}), "update strategy"),
        (cluster(WEB, spec=with_template(affinity={"podAffinity": {REQUIRED: [ZONE]}})), "ties it to other pods"),
        (cluster(WEB, quotas={"shop": [{"count/pods": 0}]}), "ResourceQuota"),
        (cluster(replace(WEB, limits={"cpu": 2}), quotas={"shop": [{"limits.cpu": 1}]}), "ResourceQuota"),
        (cluster(WEB, hash_selectors={"shop": [{"pod-template-hash": "abc"}]}), "selects it by pod-template-hash"),
        (cluster(replace(WEB, tolerations=[{"operator": "Exists"}])), "tolerates the cordon"),
        (
            cluster(*(pod_of(x, tolerations=[{"operator": "Exists"}]) for x in ("web-1", "web-2"))),
            "tolerate the cordon",
        ),
        (cluster(WEB, settings={"leave_pods": ["shop/*"]}), "named in evenkeel_leave_pods"),
    ],
)
def test_a_short_interruption_is_in_the_plan_with_its_reason(seen, reason):
    (line,) = said(seen)
    assert line.startswith(f"warning {INTERRUPTED}: ")
    assert reason in line


def test_a_deployment_that_repels_itself_from_the_only_zone_cannot_start_a_second_pod():
    seen = cluster(WEB, spec=with_template(affinity={"podAntiAffinity": {REQUIRED: [ZONE]}}))
    seen = replace(seen, nodes=[replace(node, labels={"zone": "a"}) for node in seen.nodes])
    assert found(seen, "warning") == [f"{INTERRUPTED}:shop/web"]
    assert said(with_node(seen, "agent-2", labels={"zone": "b"})) == []


@pytest.mark.parametrize(
    ("pod", "reason"),
    [
        (replace(DB, claims=["shop/data"]), "its volume shop/data can only be used on agent-1"),
        (replace(WEB, node_selector={"disk": "ssd"}), "its node selector or affinity allows no other node"),
        (replace(WEB, node_terms=HERE), "its node selector or affinity allows no other node"),
        (replace(WEB, requests={"gpu": 1}), "no other node has room for its requests"),
    ],
)
def test_a_workload_that_stays_down_for_the_restart_needs_consent(pod, reason):
    def seen(**settings):
        made = cluster(pod, volumes={"shop/data": LOCAL}, settings=settings)
        return replace(made, nodes=[replace(node, allocatable={"pods": 9}) for node in made.nodes])

    key = f"{INTERRUPTED}:{pod.workload.label}"
    assert found(seen()) == [key]
    assert said(seen())[0].endswith(f"would be down until agent-1 is back: {reason}.")
    assert key in found(seen(allow_downtime=True), "warning")
    assert found(seen(allow_downtime=True)) == found(seen(waivers=[key])) == []


def test_the_clusters_own_pinned_services_need_no_consent():
    assert found(cluster(replace(WEB, namespace="kube-system", node_terms=HERE))) == []


def test_an_operators_pinned_deployments_serve_for_each_other():
    osds = [pod_of(f"osd{n}-1", node=f"agent-{n}", node_selector={"no": "other"}) for n in (1, 2)]
    assert said(cluster(*osds, groups=["osd1", "osd2"])) == []
    assert found(cluster(*osds)) == [f"{INTERRUPTED}:shop/osd1", f"{INTERRUPTED}:shop/osd2"]


PRIMARY = replace(DB, owner_kind="Cluster", owner_api="postgresql.cnpg.io/v1")
REPLICA = replace(PRIMARY, name="db-1", uid="db-1", node="agent-2", labels={})
PINNED = [stateful(f"db-{n}", node_terms=HERE) for n in (0, 1)]
CRASHING = replace(WEB, ready=False, is_failing=True, status="CrashLoopBackOff")


@pytest.mark.parametrize(
    ("seen", "blockers"),
    [
        pytest.param(cluster(WEB, budgets=budget("web", 1, 1)), [], id="one replica"),
        pytest.param(cluster(WEB, budgets=budget("web", 1, 1, operator="istio-operator")), [], id="istiod"),
        pytest.param(cluster(WEB, budgets=budget("web", 1, 2)), ["pdb-never-allows"], id="asks for more than all"),
        pytest.param(cluster(DB, budgets=budget("db", 1, 1)), ["pdb-never-allows"], id="lone StatefulSet"),
        pytest.param(
            cluster(PRIMARY, budgets=budget("db", 1, 1, operator="Cluster db")),
            ["pdb-never-allows"],
            id="CloudNativePG with one instance",
        ),
        pytest.param(cluster(PRIMARY, REPLICA, budgets=budget("db", 1, 1)), [], id="CloudNativePG's primary"),
        pytest.param(cluster(DB, budgets=budget("db", 3, 2, healthy=2, allowed=0)), [], id="spent for now"),
        pytest.param(
            cluster(*PINNED, stateful("db-2", node="agent-2"), budgets=budget("db", 3, 2)),
            ["pdb-never-allows"],
            id="two that cannot move",
        ),
        pytest.param(cluster(CRASHING, budgets=budget("web", 1, 1, healthy=0)), ["pdb-blocks-drain"], id="crash loop"),
        pytest.param(cluster(CRASHING, budgets=budget("web", 3, 2, healthy=2, allowed=0)), [], id="budget is met"),
        pytest.param(
            cluster(CRASHING, budgets=budget("web", 1, 1, healthy=0, always_allows_unready=True)), [], id="AlwaysAllow"
        ),
        pytest.param(
            cluster(replace(CRASHING, is_pending=True), budgets=budget("web", 1, 1, healthy=0)), [], id="Pending"
        ),
    ],
)
def test_only_a_budget_that_nothing_will_lift_blocks(seen, blockers):
    assert [key.partition(":")[0] for key in found(seen)] == blockers


def test_a_workload_whose_new_pods_cannot_start_is_refused_while_it_still_serves():
    spec = with_template(containers=[{"envFrom": [{"configMapRef": {"name": "settings"}}]}])
    assert found(cluster(WEB, spec=spec, names={"configmap": set()})) == ["workload-cannot-start:shop/web"]
    assert found(cluster(WEB, spec=spec, names={"configmap": {"shop/settings"}})) == []
    assert found(cluster(WEB, spec=spec, names={})) == []


@pytest.mark.parametrize(
    ("policy", "failing", "is_refused"), [("OrderedReady", 0, True), ("OrderedReady", 2, False), ("Parallel", 0, False)]
)
def test_a_statefulset_that_would_not_make_the_evicted_pod_again_is_refused(policy, failing, is_refused):
    going, other = stateful("db-1"), stateful(f"db-{failing}", node="agent-2", ready=False, is_failing=True)
    facts = DrainFacts(
        workloads={DB.workload: Workload(DB.workload, [going, other], 3, {"podManagementPolicy": policy})}
    )
    assert bool(interruptions.cannot_start_again([going], facts)) == is_refused


def test_a_budget_that_cannot_spare_all_the_pods_of_one_volume_blocks():
    sharing = [pod_of(name, claims=["shop/data"]) for name in ("web-1", "web-2")]
    seen = cluster(*sharing, volumes={"shop/data": MOVING}, budgets=budget("web", 2, 1))
    assert found(seen) == ["pdb-never-allows:shop/web"]


def test_a_released_pod_does_not_wait_for_a_replacement_that_needs_its_quota():
    first, second = (pod_of(f"{name}-1", is_released=True) for name in ("first", "second"))
    assert drains.not_yet([first, second, DB], {second.workload}, (), DrainFacts()) == [DB]


def test_only_references_that_are_not_optional_are_needed():
    volumes = [
        {"name": "a", "secret": {"secretName": "tls"}},
        {"name": "unmounted", "secret": {"secretName": "old"}},
        {"name": "b", "configMap": {"name": "extra", "optional": True}},
        {"name": "c", "projected": {"sources": [{"secret": {"name": "token"}}, {"serviceAccountToken": {}}]}},
    ]
    env = [{"name": "A", "value": "b"}, {"name": "C", "valueFrom": {"configMapKeyRef": {"name": "flags"}}}]
    container = {"env": env, "volumeMounts": [{"name": name} for name in "abc"]}
    workload = Workload(WEB.workload, spec=with_template(volumes=volumes, initContainers=[container]))
    assert needs(workload) == {("secret", "tls"), ("secret", "token"), ("configmap", "flags")}


def test_a_job_that_cannot_retry_is_in_the_plan():
    pod = Pod("shop", "migrate-1", "1", "agent-1", "Job", "migrate", runs_to_completion=True)
    key = Key("Job", "shop", "migrate")
    assert found(cluster(pod, jobs={key: Job(backoff_limit=0)}), "warning") == ["job-running:shop/migrate"]
    assert said(cluster(pod, jobs={key: Job(backoff_limit=6)})) == []


def test_a_webhook_that_covers_itself_blocks_only_if_its_replacement_cannot_start_first():
    def seen(pod):
        return cluster(pod, webhooks=[Webhook("policy.example", "shop/policy", [pod], {"shop"})])

    assert said(seen(WEB)) == []
    assert found(seen(DB)) == ["webhook-taken-away:shop/policy"]


def test_scratch_gets_one_line_and_data_a_blocker():
    volume = [EmptyDir("d", mounts=[Mount("/data")])]
    pods = [pod_of(f"web-{n}", node=f"agent-{n}", empty_dirs=volume) for n in (1, 2)]
    seen = inspected(
        inspected(cluster(*pods), "agent-1", empty_dirs={"web-1/d": ""}), "agent-2", empty_dirs={"web-2/d": ""}
    )
    assert (found(seen), found(seen, "warning")) == ([], ["emptydir-deleted:cluster"])
    assert found(inspected(seen, "agent-2", empty_dirs={"web-2/d": "dump.rdb"})) == ["emptydir-data:shop/web"]


def test_pods_go_in_the_order_doubtful_moving_pinned_webhook():
    doubtful, moving, pinned, hook = (stateful(f"{name}-0") for name in ("doubtful", "moving", "pinned", "hook"))
    facts = DrainFacts(webhooks=[Webhook("policy.example", "shop/hook", [hook], {"shop"})])
    going, order = [hook, pinned, moving, doubtful], []
    while going:
        held = drains.not_yet(going, {doubtful.workload}, {pinned.uid}, facts)
        order.append([pod for pod in going if pod not in held])
        going = held
    assert order == [[doubtful], [moving], [pinned], [hook]]


@pytest.mark.parametrize(
    ("spec", "metadata", "replicas"),
    [
        ({"replicas": 3}, {}, 3),
        ({"instances": 2}, {}, 2),
        ({"instances": 2}, {"annotations": {"cnpg.io/hibernation": "on"}}, 0),
        ({"pods": [{}, {}]}, {}, 2),
        ({"replicas": 3}, {"deletionTimestamp": "2026-01-01T00:00:00Z"}, 0),
        ({"size": "10Gi"}, {}, None),
    ],
)
def test_an_owners_own_count_is_followed(spec, metadata, replicas):
    assert replicas_of({"spec": spec, "metadata": metadata}) == replicas
