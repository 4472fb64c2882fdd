import json
from dataclasses import replace
from types import SimpleNamespace
from urllib.parse import parse_qsl, urlsplit

import pytest

from plugins.module_utils.cluster.api import Api, Refused
from plugins.module_utils.cluster.webhooks import FLANNEL, fail_closed, uses_flannel
from plugins.module_utils.rules import labels
from plugins.module_utils.rules.drains.pods import Pod
from plugins.module_utils.rules.drains.webhooks import Webhook, for_drain, for_restart, serving
from plugins.module_utils.rules.findings import waive
from plugins.module_utils.rules.plans.nodes import Node

VALIDATING = "/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations"
MUTATING = "/apis/admissionregistration.k8s.io/v1/mutatingwebhookconfigurations"
SERVICE = "/api/v1/namespaces/policy/services/guard"
NAME = "kubernetes.io/metadata.name"
NAMESPACES = {"kube-system": {}, "policy": {}, "shop": {"istio-injection": "enabled"}}
K3S = [Node("server", "v1.35.0+k3s1", is_server=True), Node("agent", "v1.35.0+k3s1")]
RKE2 = [replace(node, version="v1.35.0+rke2r1") for node in K3S]
POD = Pod("policy", "guard-1", uid="1", node="agent", owner_kind="ReplicaSet", labels={"app": "guard"})
SECOND = replace(POD, name="guard-2", uid="2", node="server")
GUARD = Webhook("guard.example.com", "policy/guard", [POD])
ON_ITSELF = replace(GUARD, pod_namespaces={"policy", "shop"})
ON_NODES = replace(GUARD, nodes={"server", "agent"})
SHORT_GAP, STAYS_DOWN = {"1": False}, {"1": True}
TAKEN_AWAY, MAY_BE_TAKEN_AWAY = ["blocker webhook-taken-away"], ["warning webhook-taken-away"]


def pod_item(name, app="guard", ready="True", **metadata):
    return {
        "metadata": {"namespace": "policy", "name": name, "uid": name, "labels": {"app": app}, **metadata},
        "spec": {"nodeName": "agent", "containers": []},
        "status": {"conditions": [{"type": "Ready", "status": ready}]},
    }


class Cluster:
    """An answer is a list of objects, one object, or the status of a refusal."""

    name = "fake"

    def __init__(self, *validating):
        self.asked, self.api = [], Api(SimpleNamespace(headers=dict), [self])
        self.answers = {
            VALIDATING: [{"metadata": {}, "webhooks": list(validating)}],
            MUTATING: [{"metadata": {}}],
            SERVICE: {"spec": {"selector": {"app": "guard"}}},
            "/api/v1/namespaces/policy/pods": [pod_item("1")],
            "/api/v1/namespaces": [{"metadata": {"name": k, "labels": {NAME: k, **v}}} for k, v in NAMESPACES.items()],
            "/api/v1/nodes": [{"metadata": {"name": node.name, "labels": {"role": node.name}}} for node in K3S],
        }

    def send(self, _method, path, _content, _headers):
        url = urlsplit(path)
        self.asked.append(url.path)
        answer = self.answers[url.path]
        if isinstance(answer, int):
            return answer, b"{}"
        if isinstance(answer, list):
            selector = labels.selector(dict(parse_qsl(url.query)).get("labelSelector", ""))
            items = [each for each in answer if labels.matches(each["metadata"].get("labels", {}), selector)]
            answer = {"items": items, "metadata": {}}
        return 200, json.dumps(answer).encode()


def declared(resource="pods", operation="CREATE", group="", version="v1", scope="*", **fields):
    rule = {"operations": [operation], "apiGroups": [group], "apiVersions": [version], "resources": [resource]}
    return {
        "name": "guard.example.com",
        "failurePolicy": "Fail",
        "clientConfig": {"service": {"namespace": "policy", "name": "guard"}},
        "rules": [{**rule, "scope": scope}],
        **fields,
    }


def read(*items):
    return fail_closed(Cluster(*items).api)


def verdicts(findings):
    return [f"{each.severity} {each.id}" for each in findings]


def not_in(key, *values):
    return {"matchExpressions": [{"key": key, "operator": "NotIn", "values": values}]}


@pytest.mark.parametrize(
    ("item", "expected"),
    [
        (declared(), "pods"),
        (declared(operation="UPDATE"), ""),
        (declared(version="v2"), ""),
        (declared(scope="Cluster"), ""),
        (declared("pods/eviction"), "evictions"),
        (declared("pods/exec", "*"), ""),
        (declared("pods/*"), "pods evictions"),
        (declared("nodes", "UPDATE"), "nodes"),
        (declared("nodes", "CREATE"), ""),
        (declared("*/status", "UPDATE"), "statuses"),
        (declared("*", "*", "*", "*"), "pods nodes"),
        (declared("*", "*", "*", "*", "Namespaced"), "pods"),
        (declared("*", "*", "*", "*", "Cluster"), "nodes"),
        (declared("*/*", "*", "*", "*"), "pods evictions nodes statuses"),
        (declared("*/*", "*", namespaceSelector={"matchLabels": {"no": "such"}}), "nodes statuses"),
        (declared("*/*", "*", objectSelector={"matchLabels": {"app": "web"}}), "pods"),
        (declared("pods/eviction", objectSelector=not_in("app", "web")), "evictions"),
        (declared(failurePolicy="Ignore"), ""),
        (declared(clientConfig={"url": "https://guard.example.com"}), ""),
        (declared(rules=None), ""),
    ],
)
def test_a_webhook_covers_the_requests_that_the_apiserver_would_send_it(item, expected):
    fields = {"pods": "pod_namespaces", "evictions": "covers_evictions", "nodes": "nodes", "statuses": "node_statuses"}
    found = read(item)
    assert " ".join(word for each in found for word in fields if getattr(each, fields[word])) == expected
    assert len(found) == bool(expected)


def test_selectors_narrow_a_webhook_to_some_namespaces_and_nodes():
    selectors = {"namespaceSelector": not_in(NAME, "policy"), "objectSelector": not_in("role", "server")}
    (found,) = read(declared("*", "*", **selectors))
    assert (found.pod_namespaces, found.nodes) == ({"kube-system", "shop"}, {"agent"})


def test_a_webhook_carries_only_the_ready_pods_of_its_service():
    cluster = Cluster(declared())
    leaving = pod_item("leaving", deletionTimestamp="2026-01-01T00:00:00Z")
    cluster.answers["/api/v1/namespaces/policy/pods"] += [pod_item("new", ready="False"), pod_item("x", "web"), leaving]
    assert [pod.name for pod in fail_closed(cluster.api)[0].ready_pods] == ["1"]


@pytest.mark.parametrize("service", [404, {"spec": {"type": "ExternalName"}}])
def test_a_webhook_whose_service_selects_no_pods_is_left_out(service):
    cluster = Cluster(declared())
    cluster.answers[SERVICE] = service
    assert fail_closed(cluster.api) == []


def test_a_cluster_with_only_unrelated_webhooks_pays_two_requests():
    cluster = Cluster(declared("ingresses", group="networking.k8s.io"), declared(failurePolicy="Ignore"))
    assert fail_closed(cluster.api) == []
    assert cluster.asked == [VALIDATING, MUTATING]


def test_webhooks_that_share_a_service_ask_for_nothing_twice():
    cluster = Cluster(declared("*/*", "*"), declared("*/*", "*"))
    assert len(fail_closed(cluster.api)) == 2
    assert len(cluster.asked) == len(set(cluster.asked))


def test_a_forbidden_list_hides_only_its_own_webhooks():
    cluster = Cluster()
    cluster.answers.update({VALIDATING: 403, MUTATING: [{"metadata": {}, "webhooks": [declared()]}]})
    assert len(fail_closed(cluster.api)) == 1


def test_any_other_refusal_is_not_taken_for_an_absence_of_webhooks():
    cluster = Cluster()
    cluster.answers[VALIDATING] = 401
    with pytest.raises(Refused):
        fail_closed(cluster.api)


@pytest.mark.parametrize(
    ("webhook", "after_short_gap", "if_it_stays_down"),
    [
        (ON_ITSELF, TAKEN_AWAY, TAKEN_AWAY),
        (replace(ON_ITSELF, object_selector=not_in("app", "guard")), [], MAY_BE_TAKEN_AWAY),
        (replace(ON_ITSELF, has_conditions=True), MAY_BE_TAKEN_AWAY, MAY_BE_TAKEN_AWAY),
        (ON_NODES, [], TAKEN_AWAY),
        (replace(ON_NODES, has_conditions=True), [], MAY_BE_TAKEN_AWAY),
        (replace(GUARD, nodes={"server"}), [], []),
        (replace(GUARD, pod_namespaces={"kube-system"}), [], MAY_BE_TAKEN_AWAY),
        (replace(GUARD, pod_namespaces={"shop"}), [], MAY_BE_TAKEN_AWAY),
        (replace(GUARD, covers_evictions=True), [], []),
    ],
)
def test_a_drain_is_refused_only_for_harm_that_does_not_pass(webhook, after_short_gap, if_it_stays_down):
    assert verdicts(for_drain([webhook], "agent", SHORT_GAP)) == after_short_gap
    assert verdicts(for_drain([webhook], "agent", STAYS_DOWN)) == if_it_stays_down


@pytest.mark.parametrize("pods", [[POD, SECOND], [SECOND], []])
def test_a_webhook_is_not_taken_away_if_it_keeps_a_ready_pod_or_had_none(pods):
    assert for_drain([replace(ON_ITSELF, ready_pods=pods)], "agent", STAYS_DOWN) == []


def test_a_webhook_does_not_stay_down_if_one_of_its_pods_starts_elsewhere():
    assert for_drain([replace(ON_NODES, ready_pods=[POD, SECOND])], "agent", {"1": True, "2": False}) == []


def test_the_blocker_names_the_webhook_its_pod_and_the_ways_out():
    (finding,) = for_drain([ON_ITSELF], "agent", SHORT_GAP)
    for words in ("webhook guard.example.com", "policy/guard-1", "its own pods", "replica", "evenkeel_leave_pods"):
        assert words in str(finding)
    assert not waive([finding], ["webhook-taken-away:policy/guard"])[0].blocks


def test_webhooks_of_one_service_give_only_their_gravest_finding():
    assert verdicts(for_drain([replace(GUARD, pod_namespaces={"shop"}), ON_NODES], "agent", STAYS_DOWN)) == TAKEN_AWAY


def test_two_webhooks_that_cover_each_others_pods_must_not_go_together():
    guard = replace(GUARD, pod_namespaces={"mesh"})
    mesh = Webhook("mesh.example.com", "mesh/injector", [Pod("mesh", "injector", uid="3")], {"policy"})
    both = {"1": False, "3": False}
    found = for_drain([guard, mesh], "agent", both)
    assert verdicts(found) == TAKEN_AWAY * 2
    assert "without mesh.example.com" in found[0].problem
    assert verdicts(for_drain([guard, replace(mesh, has_conditions=True)], "agent", both)) == MAY_BE_TAKEN_AWAY * 2
    assert for_drain([guard, mesh], "agent", SHORT_GAP) == []
    assert for_drain([guard, replace(mesh, pod_namespaces={"shop"})], "agent", both) == []


def test_pods_that_evictions_or_new_pods_depend_on_are_serving():
    evictions = replace(GUARD, ready_pods=[SECOND], covers_evictions=True, has_conditions=True)
    assert serving([ON_ITSELF, evictions]) == {"1", "2"}
    assert serving([ON_NODES]) == set()


def test_longhorn_1_11_0_blocks_the_restart_of_a_k3s_server_with_flannel():
    (finding,) = for_restart(read(declared("nodes", "UPDATE", name="validator.longhorn.io")), K3S, True)
    assert (finding.key, finding.blocks, finding.waivable) == ("webhook-on-nodes:policy/guard", True, True)
    assert "so server may not come back" in finding.problem
    assert "v1.11.1" in finding.remedy


@pytest.mark.parametrize(
    ("webhook", "nodes", "flannel", "expected"),
    [
        (ON_NODES, K3S, True, ["blocker webhook-on-nodes"]),
        (ON_NODES, K3S, False, []),
        (ON_NODES, K3S[1:], True, []),
        (ON_NODES, RKE2, True, []),
        (replace(ON_NODES, node_statuses={"server"}), RKE2, True, ["warning webhook-on-nodes"]),
        (replace(ON_NODES, has_conditions=True), K3S, True, ["warning webhook-on-nodes"]),
        (replace(ON_NODES, nodes={"agent"}), K3S, True, []),
        (replace(ON_NODES, ready_pods=[replace(POD, uses_host_network=True)]), K3S, True, []),
        (ON_ITSELF, K3S, True, []),
    ],
)
def test_a_restart_is_refused_only_where_flannel_and_the_webhook_wait_for_each_other(webhook, nodes, flannel, expected):
    assert verdicts(for_restart([webhook], nodes, flannel)) == expected


def test_a_k3s_agent_is_stuck_if_the_webhooks_only_pod_stays_on_it():
    assert verdicts(for_restart([ON_NODES], K3S[1:], True, ["policy/*"])) == ["blocker webhook-on-nodes"]
    assert for_restart([replace(ON_NODES, ready_pods=[POD, SECOND])], K3S[1:], True, ["policy/*"]) == []


STOCK = {
    "Longhorn": declared("nodes", "UPDATE", "longhorn.io", "v1beta2"),
    "Rancher": declared("namespaces", "UPDATE"),
    "cert-manager": declared("*/*", "CREATE", "cert-manager.io"),
    "ingress-nginx": declared("ingresses", "CREATE", "networking.k8s.io"),
    "CloudNativePG": declared("clusters", "UPDATE", "postgresql.cnpg.io"),
    "Gatekeeper": declared("*", "*", "*", "*", failurePolicy="Ignore"),
    "Kyverno": declared(namespaceSelector=not_in(NAME, "kube-system", "policy")),
    "Istio by namespace": declared(namespaceSelector={"matchLabels": {"istio-injection": "enabled"}}),
    "Istio by pod": declared(objectSelector={"matchLabels": {"sidecar.istio.io/inject": "true"}}),
    "KubeVirt evictions": declared("pods/eviction", "*", matchConditions=[{"name": "vms", "expression": "true"}]),
    "KubeVirt pods": declared(objectSelector={"matchLabels": {"kubevirt.io": "virt-launcher"}}),
}


@pytest.mark.parametrize("software", STOCK)
def test_common_software_blocks_nothing_even_if_its_only_pod_stays_down(software):
    found = read(STOCK[software])
    assert for_drain(found, "agent", SHORT_GAP) + for_restart(found, K3S, True) == []
    assert not any(each.blocks for each in for_drain(found, "agent", STAYS_DOWN))


@pytest.mark.parametrize(
    ("annotations", "expected"),
    [
        ({}, False),
        ({FLANNEL: "vxlan"}, True),
        ({FLANNEL: "host-gw", "k3s.io/node-args": '["server","--flannel-backend","host-gw"]'}, True),
        ({FLANNEL: "vxlan", "k3s.io/node-args": '["server","--flannel-backend","none"]'}, False),
        ({FLANNEL: "vxlan", "k3s.io/node-args": '["server","--flannel-backend=none"]'}, False),
    ],
)
def test_flannel_is_known_by_its_annotation_unless_k3s_has_it_switched_off(annotations, expected):
    cluster = Cluster()
    cluster.answers["/api/v1/nodes"][0]["metadata"]["annotations"] = annotations
    assert uses_flannel(cluster.api) is expected
