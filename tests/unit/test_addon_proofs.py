"""The preflight and the proof of add-ons, on the objects that the API would return."""

import base64
import gzip
import json
from types import SimpleNamespace

import pytest

from plugins.module_utils.cluster import addon_workloads, charts, manifests, nodes
from plugins.module_utils.cluster.addons import ChartProof, breakage
from plugins.module_utils.rules.addons.addons import Chart, Manifest
from plugins.module_utils.rules.findings import NotYet
from plugins.plugin_utils.steps import addon_checks

HOSTNAME = "kubernetes.io/hostname"
REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
REPELS = {"podAntiAffinity": {REQUIRED: [{"topologyKey": HOSTNAME, "labelSelector": {"matchLabels": {"app": "a"}}}]}}
HELM = f"{charts.ROOT}/namespaces/kube-system"


class Cluster:
    """An API with one chart, whose Job is Complete and whose release is deployed."""

    def __init__(self, name, ready=1, down=0):
        self.chart = Chart("kube-system", name, target="kube-system")
        self.objects, self.pods = {}, {}
        self.nodes = [node(f"up-{n}", "True") for n in range(ready)] + [
            node(f"down-{n}", "Unknown") for n in range(down)
        ]
        self.waivers = [f"node-not-ready:down-{n}" for n in range(down)]
        self.release = {
            "namespace": "kube-system",
            "manifest": "",
            "info": {"status": "deployed"},
            "chart": {"metadata": {"name": name, "version": "1.0.0"}},
        }
        self.labels, self.env = {"version": "1"}, []
        self.objects[f"{HELM}/helmcharts/{name}"] = {"metadata": {"namespace": "kube-system", "name": name}, "spec": {}}
        self.objects[f"/apis/batch/v1/namespaces/kube-system/jobs/helm-install-{name}"] = {
            "metadata": {"namespace": "kube-system", "name": f"helm-install-{name}", "uid": "job"},
            "spec": {"selector": {}, "template": {"spec": {"containers": [{"env": self.env}]}}},
            "status": {"conditions": [{"type": "Complete", "status": "True"}]},
        }

    def add(self, kind, name, status, spec=(), pod=(), namespace="kube-system"):
        template = {"metadata": {"labels": {"app": "a"}}, "spec": {"containers": [{"image": "a:1"}], **dict(pod)}}
        self.objects[f"/apis/apps/v1/namespaces/{namespace}/{kind.lower()}s/{name}"] = {
            "metadata": {"namespace": namespace, "name": name, "uid": name, "generation": 2},
            "spec": {"selector": {"matchLabels": {"name": name}}, "template": template, **dict(spec)},
            "status": {"observedGeneration": 2, **status},
        }
        if namespace == "kube-system":
            self.release["manifest"] += f"---\nkind: {kind}\nmetadata: {{name: {name}}}\n"

    def run_pods(self, name, hosts):
        self.pods[f"name={name}"] = [
            {
                "metadata": {"namespace": "kube-system", "name": f"{name}-{host}", "uid": host},
                "spec": {"nodeName": host, "containers": []},
                "status": {"conditions": [{"type": "Ready", "status": str(host.startswith("up"))}]},
            }
            for host in hosts
        ]

    def find(self, path):
        return self.objects.get(path)

    def items(self, path, **selectors):
        if path.endswith("/secrets"):
            payload = base64.b64encode(base64.b64encode(gzip.compress(json.dumps(self.release).encode())))
            return [{"metadata": {"labels": self.labels}, "data": {"release": payload.decode()}}]
        return self.nodes if path.endswith("/nodes") else self.pods.get(selectors["labelSelector"], [])

    def request(self, method, *_):
        assert method == "DELETE"

    def prove(self):
        return ChartProof(self, "kube-system", self.chart.name, [], self.waivers).look(self.chart)[1]

    def broken(self):
        return breakage(self, self.chart, self.waivers)


def node(name, ready):
    return {
        "metadata": {"name": name, "labels": {HOSTNAME: name}},
        "spec": {
            "taints": [] if ready == "True" else [{"key": "node.kubernetes.io/unreachable", "effect": "NoSchedule"}]
        },
        "status": {"conditions": [{"type": "Ready", "status": ready}]},
    }


def outcome(findings):
    return [(each.id, each.severity) for each in findings]


def canal(ready=3, down=1, **strategy):
    cluster = Cluster("rke2-canal", ready, down)
    status = {"desiredNumberScheduled": ready + down, "updatedNumberScheduled": ready + down, "numberAvailable": ready}
    cluster.add("DaemonSet", "canal", status, {"updateStrategy": strategy}, {"tolerations": [{"operator": "Exists"}]})
    cluster.run_pods("canal", [each["metadata"]["name"] for each in cluster.nodes])
    return cluster


def blocked(cluster):
    return addon_workloads.blocked(cluster, {"rke2-canal": [("DaemonSet", "kube-system", "canal")]}, cluster.waivers)


@pytest.mark.parametrize(
    ("ready", "down", "limits", "is_blocked"),
    [
        (3, 1, {"maxUnavailable": 1}, True),
        (3, 1, {"maxUnavailable": 2}, False),
        (3, 2, {"maxUnavailable": 2}, True),
        (3, 0, {"maxUnavailable": 1}, False),
        (9, 1, {"maxUnavailable": "10%"}, True),
        (10, 1, {"maxUnavailable": "10%"}, False),
        (3, 1, {"maxUnavailable": 0, "maxSurge": 1}, False),
        (3, 1, {"maxUnavailable": 0, "maxSurge": "1%"}, False),
        (3, 1, {"maxUnavailable": 1, "maxSurge": "0%"}, True),
    ],
)
def test_a_daemonset_whose_max_unavailable_is_used_up_by_waived_nodes_blocks(ready, down, limits, is_blocked):
    found = blocked(canal(ready, down, rollingUpdate=limits))
    assert outcome(found) == ([("addon-cannot-roll-out", "blocker")] if is_blocked else [])


def test_a_down_node_holds_up_no_daemonset_that_is_on_delete():
    assert blocked(canal(type="OnDelete")) == []


@pytest.mark.parametrize("hosts", [["up-0"], ["down-0"]])
def test_a_daemonset_is_held_up_only_with_pods_both_on_a_down_node_and_elsewhere(hosts):
    cluster = canal()
    cluster.run_pods("canal", hosts)
    assert blocked(cluster) == []


def test_a_node_that_an_earlier_run_left_down_holds_up_no_daemonset():
    cluster = canal()
    cluster.nodes[-1]["metadata"]["annotations"] = {nodes.WORKLOADS: '{"format": 1, "workloads": []}'}
    assert blocked(cluster) == []


@pytest.mark.parametrize("waiver", ["addon-cannot-roll-out", "addon-not-rolled-out"])
def test_a_rollout_that_cannot_proceed_is_waived_for_that_add_on_alone(waiver):
    cluster = canal()
    cluster.waivers.append(f"{waiver}:another")
    assert [(each.severity, "maxUnavailable to 2" in each.remedy) for each in blocked(cluster)] == [("blocker", True)]
    cluster.waivers.append(f"{waiver}:rke2-canal")
    assert outcome(blocked(cluster)) == [("addon-cannot-roll-out", "waived")]


@pytest.mark.parametrize(("role", "ids"), [("server", ["addon-cannot-roll-out"]), ("agent", [])])
def test_the_preflight_minds_rollouts_only_when_a_server_is_to_be_upgraded(monkeypatch, role, ids):
    cluster = canal()
    monkeypatch.setattr(addon_checks.plans, "has_begun", lambda _: False)
    monkeypatch.setattr(addon_checks, "_chart_risks", lambda _: [])
    waiter = SimpleNamespace(until=lambda _, look, *__: look())
    task = SimpleNamespace(api=cluster, waiter=waiter)
    host = SimpleNamespace(inspection=SimpleNamespace(charts=["rke2-canal"], manifests=[]))
    seen = SimpleNamespace(hosts=[host], nodes=nodes.every(cluster), settings=SimpleNamespace(waivers=cluster.waivers))
    entry = SimpleNamespace(action=addon_checks.plans.UPGRADE, role=role, unfinished=False)
    assert [each.id for each in addon_checks.check(task, seen, [entry])] == ids


def cilium(ready=1, down=0, *, old=0, available=1, pod=None, **strategy):
    """The stock operator has two replicas."""
    cluster = Cluster("rke2-cilium", ready, down)
    status = {"replicas": 2 + old, "updatedReplicas": 2, "availableReplicas": available}
    spec = {"replicas": 2, "strategy": strategy or {"rollingUpdate": {"maxSurge": "25%", "maxUnavailable": "50%"}}}
    cluster.add("Deployment", "operator", status, spec, {"affinity": REPELS} if pod is None else pod)
    cluster.run_pods("operator", [f"up-{n}" for n in range(available)])
    return cluster


def tainted(cluster):
    cluster.nodes[1]["spec"]["taints"] = [{"key": "gpu", "effect": "NoSchedule"}]
    return cluster


ONLY_FIRST = {
    REQUIRED: {"nodeSelectorTerms": [{"matchExpressions": [{"key": HOSTNAME, "operator": "In", "values": ["up-0"]}]}]}
}
REPELS_OTHERS = {
    "podAntiAffinity": {REQUIRED: [{"topologyKey": HOSTNAME, "labelSelector": {"matchLabels": {"app": "b"}}}]}
}


@pytest.mark.parametrize(
    "cluster",
    [
        pytest.param(cilium(), id="one node"),
        pytest.param(cilium(down=1), id="the other node is down and waived"),
        pytest.param(tainted(cilium(2)), id="the other node is tainted"),
        pytest.param(cilium(2, pod={"affinity": REPELS, "nodeSelector": {HOSTNAME: "up-0"}}), id="node selector"),
        pytest.param(cilium(2, pod={"affinity": {**REPELS, "nodeAffinity": ONLY_FIRST}}), id="node affinity"),
        pytest.param(cilium(pod={"containers": [{"ports": [{"hostPort": 9234}]}]}), id="host port"),
    ],
)
def test_a_deployment_needs_no_more_pods_than_can_run_apart(cluster):
    assert cluster.broken() == cluster.prove() == []


@pytest.mark.parametrize(
    "cluster",
    [
        pytest.param(cilium(available=0), id="its only pod is not ready"),
        pytest.param(cilium(available=0, old=1), id="neither is its old pod"),
        pytest.param(cilium(2), id="a second node has room"),
        pytest.param(cilium(pod={}), id="its pods may share a node"),
        pytest.param(cilium(pod={"affinity": REPELS_OTHERS}), id="it repels other pods"),
        pytest.param(cilium(available=0, pod={"affinity": REPELS, "nodeSelector": {"a": "b"}}), id="no node fits"),
        pytest.param(cilium(2, old=1, available=2), id="its rollout can go on"),
        pytest.param(cilium(old=1, rollingUpdate={"maxUnavailable": "100%"}), id="its old pod may stop"),
        pytest.param(cilium(old=1, type="Recreate"), id="it is recreated"),
    ],
)
def test_a_deployment_that_could_do_better_fails(cluster):
    assert outcome(cluster.broken()) == [("addon-broken", "blocker")]
    with pytest.raises(NotYet, match="addon-not-rolled-out"):
        cluster.prove()


def test_a_down_node_that_is_not_waived_excuses_no_pod():
    cluster = cilium(down=1)
    cluster.waivers.clear()
    assert outcome(cluster.broken()) == [("addon-broken", "blocker")]


@pytest.mark.parametrize(
    ("cluster", "room"),
    [(cilium(old=1), 1), (cilium(2, old=1, available=2, rollingUpdate={"maxUnavailable": "25%"}), 2)],
)
def test_a_deployment_that_may_replace_no_pod_passes_with_a_warning(cluster, room):
    assert outcome(cluster.broken()) == outcome(cluster.prove()) == [("addon-rollout-stuck", "warning")]
    assert f"set its replicas to {room}" in cluster.prove()[0].remedy


def test_the_hash_label_counts_only_if_the_job_sets_it():
    cluster = Cluster("rke2-coredns")
    cluster.labels[charts.HASH] = "A" * 63
    job = cluster.find("/apis/batch/v1/namespaces/kube-system/jobs/helm-install-rke2-coredns")
    job["spec"]["template"]["metadata"] = {"annotations": {charts.HASH: "SHA256=" + "B" * 64}}
    assert cluster.prove() == []
    cluster.env.append({"name": "CONFIG_HASH", "value": "A" * 63})
    assert cluster.prove() == []
    cluster.env[0]["value"] = "B" * 63
    with pytest.raises(NotYet, match="job-terminating"):
        cluster.prove()


TRAEFIK = """kind: HelmChart
metadata: {name: traefik, namespace: kube-system}
spec:
  valuesContent: |
    image:
      tag: "3.5.1"
"""


@pytest.mark.parametrize(
    ("own", "config", "image", "passes"),
    [
        ({}, None, "traefik:3.5.1", True),
        ({}, None, "traefik:3.3.6", False),
        ({}, None, "registry:5000/traefik@sha256:abc", True),
        ({}, {}, "traefik:3.3.6", False),
        ({}, {"values": {"logs": {}}, "valuesContent": "ports: {}"}, "traefik:3.3.6", False),
        ({}, {"values": {"image": {"tag": "3.3.6"}}}, "traefik:3.3.6", True),
        ({}, {"valuesContent": "image: {tag: 3.3.6}"}, "traefik:3.3.6", True),
        ({}, {"valuesSecrets": [{"name": "own"}]}, "traefik:3.3.6", True),
        ({"set": {"global.systemDefaultRegistry": "a"}}, None, "traefik:3.3.6", False),
        ({"set": {"image.tag": "3.3.6"}}, None, "traefik:3.3.6", True),
        ({"values": {"image": {"tag": "3.3.6"}}}, None, "traefik:3.3.6", True),
        ({"valuesSecrets": [{"name": "own"}]}, None, "traefik:3.3.6", True),
    ],
)
def test_traefik_is_held_to_the_packaged_image_unless_the_user_sets_another(own, config, image, passes):
    cluster = Cluster("traefik")
    cluster.add("Deployment", "traefik", {}, pod={"containers": [{"image": image}]})
    cluster.objects[f"{HELM}/helmcharts/traefik"]["spec"] = own
    if config is not None:
        cluster.objects[f"{HELM}/helmchartconfigs/traefik"] = {"spec": config} if config else {"metadata": {}}
    [part] = manifests.parts(Manifest("traefik", "", [TRAEFIK]))
    assert (manifests.old_image(cluster, part) == "") is passes


def calico(reported="v3.30.3", image="v3.30.3", down=0, generation=1, **conditions):
    """Helm has deployed the operator of v3.30.3, and every workload has rolled out as it stands."""
    cluster = Cluster("rke2-calico", 2, down)
    cluster.release["chart"]["metadata"]["appVersion"] = "v3.30.3"
    cluster.release["chart"]["values"] = {"tigeraOperator": {"version": "v1.38.6"}}
    status = {"desiredNumberScheduled": 2, "updatedNumberScheduled": 2, "numberAvailable": 2}
    cluster.add("DaemonSet", "calico-node", status, (), {"containers": [{"image": f"node:{image}"}]}, "calico-system")
    status = {"replicas": 1, "updatedReplicas": 1, "availableReplicas": 1}
    cluster.add("Deployment", "calico-typha", status, namespace="calico-system")
    listed = [
        {"type": kind, "status": value, "observedGeneration": 1, "message": "its reason"}
        for kind, value in {"Available": "True", "Progressing": "False", "Degraded": "False", **conditions}.items()
    ]
    cluster.objects[f"{addon_workloads.TIGERA}/tigerastatuses/calico"] = {"status": {"conditions": listed}}
    installation = {"metadata": {"generation": generation}, "status": {"calicoVersion": reported}}
    cluster.objects[f"{addon_workloads.TIGERA}/installations/default"] = installation
    return cluster


def test_calico_passes_once_the_new_operator_reports_it_available():
    assert calico().broken() == calico().prove() == []


@pytest.mark.parametrize(
    ("state", "words"),
    [
        ({"reported": "v3.29.2", "image": "v3.29.2"}, "reports v3.29.2, not v3.30.3"),
        ({"generation": 2}, "has not seen the change"),
        ({"Available": "False"}, "is not Available"),
        ({"Progressing": "True"}, r"is Progressing \(its reason\)"),
        ({"Degraded": "True"}, r"is Degraded \(its reason\)"),
        ({"down": 1, "image": "v3.29.2"}, "has not given calico-node an image with the tag v3.30.3"),
    ],
)
def test_calico_waits_for_its_operator(state, words):
    with pytest.raises(NotYet, match=words):
        calico(**state).prove()


@pytest.mark.parametrize("path", ["tigerastatuses/calico", "installations/default"])
def test_calico_without_a_report_is_not_proven(path):
    cluster = calico()
    del cluster.objects[f"{addon_workloads.TIGERA}/{path}"]
    with pytest.raises(NotYet, match="is missing"):
        cluster.prove()


def test_calico_that_would_fail_its_proof_is_broken_beforehand():
    assert outcome(calico(Degraded="True").broken()) == [("addon-broken", "blocker")]


def test_calico_with_a_waived_node_down_is_not_expected_to_be_available():
    assert calico("v3.29.2", down=1, Available="False", Progressing="True").prove() == []


def test_an_operator_that_the_user_has_pinned_is_not_held_to_the_charts_calico():
    cluster = calico("v3.29.2", "v3.29.2")
    cluster.release["config"] = {"tigeraOperator": {"version": "v1.36.5"}}
    assert cluster.prove() == []
    cluster.release["config"] = {"tigeraOperator": {"version": "v1.38.6", "registry": "mirror.invalid"}}
    with pytest.raises(NotYet, match="its operator reports"):
        cluster.prove()
