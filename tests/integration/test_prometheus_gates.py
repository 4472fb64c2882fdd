"""Gates that ask a real Prometheus, at a URL and behind a Service."""

import json
import shutil

import pytest

from helpers import lab, prometheus
from helpers.playbook import Playbook
from labkit import kube, software
from labkit.places import WORKLOAD_IMAGE, Node
from labkit.support import until

pytestmark = pytest.mark.slow


def gated(folder, address, *flags, name="take_out", query=prometheus.FIRING, **options):
    gates = [{"prometheus": address, "query": query, "at": "before"}]
    (folder / "gates.json").write_text(json.dumps({"evenkeel_gates": gates}))
    options |= {"node": "agent-2", "reason": "dust"} if name == "take_out" else {"node": "agent-2"}
    return Playbook(folder, "--extra-vars=@gates.json", *flags, name=name, version=None, artifacts=None, **options)


def await_alert(folder, address):
    until("the alert", lambda: "ShopDown (127.0.0.1:1)" in gated(folder, address, "--check").succeeds().output)


def test_a_run_holds_while_an_alert_fires_and_goes_on_once_it_has_ended(tmp_path):
    with prometheus.running(tmp_path) as url:
        prometheus.set_alert(tmp_path, fires=True)
        await_alert(tmp_path, url)
        gated(tmp_path, url, "--check", query="up{").fails("Prometheus says", "parse error")
        run = gated(tmp_path, url)
        run.says("waiting for the gate on Prometheus")
        assert lab.cordoned() == []
        prometheus.set_alert(tmp_path, fires=False)
        run.succeeds()
    assert lab.cordoned() == ["agent-2"]
    gated(tmp_path, url, name="bring_back").succeeds()


@pytest.mark.usefixtures("undisturbed")
def test_no_answer_is_a_closed_gate_and_the_password_is_not_shown(tmp_path):
    with prometheus.running(tmp_path) as url:
        pass
    run = gated(tmp_path, url.replace("//", "//me:hunter2-x@"), gate_timeout=3).fails("gives no answer")
    assert ("hunter2" in run.output + json.dumps(run.report), run.blockers()) == (False, {f"gate-closed:{url}"})


def test_a_service_is_asked_through_the_apiserver(tmp_path, namespace):
    folder = Node("server-1").folder / "rancher/prometheus"
    folder.mkdir()
    shutil.copy(software.prometheus(), folder)
    container = {"name": "main", "image": WORKLOAD_IMAGE, "volumeMounts": [{"name": "home", "mountPath": "/home"}]}
    container["command"] = ["/home/prometheus", *prometheus.write_files(folder, "/home")]
    volume = {"name": "home", "hostPath": {"path": "/var/lib/rancher/prometheus"}}
    metadata = {"name": "prometheus", "namespace": namespace.name, "labels": {"app": "prometheus"}}
    pod = {"nodeName": "server-1", "containers": [container], "volumes": [volume]}
    service = {"selector": metadata["labels"], "ports": [{"name": "web", "port": 9090}]}
    kube.apply(
        *(
            {"apiVersion": "v1", "kind": x, "metadata": metadata, "spec": y}
            for x, y in (("Pod", pod), ("Service", service))
        )
    )
    namespace.wait_for("prometheus", 1)
    prometheus.set_alert(folder, fires=True)
    await_alert(tmp_path, f"{namespace.name}/prometheus:web")
    assert "gives no answer" in gated(tmp_path, f"{namespace.name}/absent:9090", "--check").succeeds().output
