"""The manual's examples of gates, against objects of those kinds."""

import json
import re

import pytest

from helpers import lab
from helpers.playbook import Playbook
from labkit import kube, operators
from labkit.places import CHECKOUT
from labkit.support import until

pytestmark = pytest.mark.slow
ELASTIC, STRIMZI = "elasticsearch.k8s.elastic.co/v1", "kafka.strimzi.io/v1"


def set_status(api, kind, namespace, name, spec, status):
    metadata = {"name": name, "namespace": namespace}
    until(f"the kind {kind}", lambda: kube.apply({"apiVersion": api, "kind": kind, "metadata": metadata, "spec": spec}))
    patch = f"--patch={json.dumps({'status': status})}"
    kube.kubectl(
        "patch",
        f"{kind}.{api.partition('/')[0]}",
        name,
        f"-n={namespace}",
        "--subresource=status",
        "--type=merge",
        patch,
    )


def test_the_examples_fail_on_no_match_and_open_only_when_all_is_well(tmp_path):
    (tmp_path / "gates.yml").write_text(
        re.search(
            r"```yaml\n(.*?)```", (CHECKOUT / "docs/hooks-and-gates.md").read_text().partition("## Gates")[2], re.S
        )[1]
    )

    def preflight():
        return Playbook(tmp_path, "--check", "--extra-vars=@gates.yml")

    def set_health(health, ready):
        set_status(ELASTIC, "Elasticsearch", "logging", "logs", {}, {"health": health})
        set_status(STRIMZI, "Kafka", "default", "events", {}, {"conditions": [{"type": "Ready", "status": ready}]})

    operators.define(STRIMZI, "Kafka")
    preflight().fails(f"the API has no Elasticsearch in {ELASTIC}", "The gate on Kafka * matches nothing.")

    lab.Namespace("logging")
    operators.define(ELASTIC, "Elasticsearch")
    set_health("yellow", "False")
    kube.kubectl("label", "node/agent-2", "example.com/hold-upgrade=true")
    output = preflight().succeeds().output
    assert "[gate-closed] 3 times:" in output
    closed = re.findall(r"A gate is closed: for (\S+ \S+),", output)
    assert closed == ["Elasticsearch logging/logs", "Kafka default/events", "Node agent-2"]

    set_health("green", "True")
    kube.kubectl("label", "node/agent-2", "example.com/hold-upgrade-")
    assert "[gate-" not in preflight().succeeds().output


def test_a_budget_of_zero_that_an_operator_manages_is_a_warning(tmp_path, namespace):
    namespace.workload("StatefulSet", "primary", "agent-1")
    kube.kubectl("scale", "statefulset/primary", "--replicas=2", f"-n={namespace.name}")
    namespace.wait_for("primary", 2)
    namespace.budget("db-primary", "primary", least=2)
    uid = kube.get(f"/api/v1/namespaces/{namespace.name}")["metadata"]["uid"]
    owner = {"apiVersion": "v1", "kind": "Namespace", "name": namespace.name, "uid": uid}
    patch = f"--patch={json.dumps({'metadata': {'ownerReferences': [owner]}})}"
    kube.kubectl("patch", "pdb/db-primary", f"-n={namespace.name}", "--type=merge", patch)
    warnings = [line for line in Playbook(tmp_path, "--check").succeeds().lines if "PodDisruptionBudget" in line]
    assert len(warnings) == 1
    assert f"Warning: [pdb-allows-none] PodDisruptionBudget {namespace.name}/db-primary" in warnings[0]
    assert "manages it, and may make way" in warnings[0]
