"""Gates that ask Prometheus: how they are written, and which answers open them."""

import json

import pytest

from plugins.module_utils.cluster import prometheus
from plugins.module_utils.rules.findings import Failure
from plugins.module_utils.rules.inputs import gates
from plugins.module_utils.rules.inputs.gates import Gate

GATE = Gate(prometheus="monitoring/https:thanos:web/prefix", query='ALERTS{node="{node}"}')


def answer(*series, kind="vector", **more):
    return json.dumps({"status": "success", "data": {"resultType": kind, "result": list(series)}, **more})


@pytest.mark.parametrize(
    ("status", "body", "said"),
    [
        (200, answer({"metric": {"alertname": "Down", "namespace": "shop"}}), "gives Down (shop)"),
        (200, answer(warnings=["a store is away"]), "it may be incomplete"),
        (200, "<html>Log in</html>", "not from its API"),
        (200, "{}", "not from its API"),
        (200, "", "not from its API"),
        (503, json.dumps({"status": "error", "error": "timed out"}), "503 timed out"),
    ],
)
def test_only_an_empty_result_opens_the_gate(status, body, said):
    assert prometheus.judge(GATE, 200, answer()) == []
    (finding,) = prometheus.judge(GATE, status, body)
    assert (finding.id, said in finding.problem) == ("gate-closed", True)


def test_a_query_that_always_has_a_value_is_refused():
    with pytest.raises(Failure, match="a single value"):
        prometheus.judge(GATE, 200, answer(0, "1", kind="scalar"))


def test_a_service_is_asked_through_the_apiserver_with_the_nodes_name():
    assert prometheus.proxy_path(GATE.about("a")) == (
        "/api/v1/namespaces/monitoring/services/https:thanos:web/proxy/prefix/api/v1/query"
        "?query=ALERTS%7Bnode%3D%22a%22%7D"
    )


@pytest.mark.parametrize(
    ("given", "said"),
    [
        ({"prometheus": "http://a"}, "no query"),
        ({"query": "up"}, "no prometheus"),
        ({"prometheus": "prometheus:9090", "query": "up"}, "neither a URL nor a Service"),
        ({"prometheus": "http://a", "query": "up", "condition": "x"}, "takes no condition"),
    ],
)
def test_a_gate_that_is_written_wrongly_is_refused(given, said):
    with pytest.raises(ValueError, match=said):
        gates.read([given])
