"""A small web application with a Service and a disruption budget, and the sample data beside it."""

from __future__ import annotations

from . import kube, sample_data
from .places import WORKLOAD_IMAGE, nodes
from .support import until

NAMESPACE = "shop"
REPLICAS = 3
BUDGET = 2
PORT, NODE_PORT = 8080, 30080


def pods() -> list[dict[str, dict[str, str]]]:
    return list(kube.get(f"/api/v1/namespaces/{NAMESPACE}/pods?labelSelector=app%3Dweb")["items"])


def has_service() -> bool:
    return bool(kube.get(f"/api/v1/namespaces/{NAMESPACE}/services?fieldSelector=metadata.name%3Dweb")["items"])


def deploy() -> None:
    # As a well-made server does, it goes on serving until kube-proxy has heard that it is leaving.
    script = f"trap 'sleep 2; exit' TERM; echo ok >/www/index.html; httpd -f -p {PORT} -h /www & wait"
    labels = {"app": "web"}
    metadata = {"name": "web", "namespace": NAMESPACE}
    container = {
        "name": "web",
        "image": WORKLOAD_IMAGE,
        "command": ["sh", "-c", script],
        "readinessProbe": {"httpGet": {"port": PORT}, "periodSeconds": 1, "timeoutSeconds": 5},
        "volumeMounts": [{"name": "www", "mountPath": "/www"}],
    }
    pod = {"containers": [container], "volumes": [{"name": "www", "emptyDir": {}}]}
    selector = {"selector": {"matchLabels": labels}}
    template = {"metadata": {"labels": labels}, "spec": pod}
    service = {"type": "NodePort", "selector": labels, "ports": [{"port": PORT, "nodePort": NODE_PORT}]}
    objects = [
        ("v1", "Namespace", {"name": NAMESPACE}, {}),
        ("apps/v1", "Deployment", metadata, {"replicas": REPLICAS, "template": template, **selector}),
        ("v1", "Service", metadata, service),
        ("policy/v1", "PodDisruptionBudget", metadata, {"minAvailable": BUDGET, **selector}),
    ]
    items = [dict(zip(("apiVersion", "kind", "metadata", "spec"), item, strict=True)) for item in objects]
    kube.apply(*items)
    until("the sample application", lambda: sum(map(kube.is_ready, pods())) == REPLICAS)
    sample_data.deploy(nodes()[-1].name, replicas=min(3, len(nodes())))
