"""As the autoscaler of RKE2's coredns chart does: two replicas, unless only one node can take pods."""

from __future__ import annotations

from .kube import Kube, Object

SCALE = "/apis/apps/v1/namespaces/kube-system/deployments/rke2-coredns/scale"


def _takes_pods(node: Object) -> bool:
    conditions = {each["type"]: each["status"] for each in node["status"].get("conditions", ())}
    return conditions.get("Ready") == "True" and not node["spec"].get("unschedulable")


def scale_dns(kube: Kube) -> None:
    scale = kube.call("GET", SCALE)
    replicas = 2 if sum(map(_takes_pods, kube.call("GET", "/api/v1/nodes?limit=50")["items"])) > 1 else 1
    # Zero is the user's choice, and how a test gets a cluster without DNS.
    if scale and scale["spec"].get("replicas", 0) not in (0, replicas):
        kube.call("PATCH", SCALE, {"spec": {"replicas": replicas}})
