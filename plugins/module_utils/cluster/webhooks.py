"""Reads the admission webhooks that refuse a drain's or a restart's requests when they cannot be reached."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import lru_cache
from http import HTTPStatus

from ..rules import labels
from ..rules.drains.pods import Pod
from ..rules.drains.webhooks import Webhook
from . import pods
from .api import Api, Object, Refused, annotations_of

KINDS = ("validatingwebhookconfigurations", "mutatingwebhookconfigurations")
FLANNEL = "flannel.alpha.coreos.com/backend-type"
K3S_ARGUMENTS = "k3s.io/node-args"


def _declared(api: Api) -> Iterator[Object]:
    for kind in KINDS:
        try:
            for configuration in api.items(f"/apis/admissionregistration.k8s.io/v1/{kind}"):
                yield from configuration.get("webhooks") or ()
        except Refused as error:
            if error.status != HTTPStatus.FORBIDDEN:
                raise


def _has_rule(item: Object, operation: str, resource: str, subresource: str = "") -> bool:
    """`*` covers no subresource, while `pods/*` covers pods themselves too."""
    patterns = {f"{main}/{sub}".rstrip("/") for main in (resource, "*") for sub in (subresource, "*")}
    wanted = {"operations": {operation, "*"}, "apiGroups": {"", "*"}, "apiVersions": {"v1", "*"}, "resources": patterns}
    scopes = ("*", "Cluster" if resource == "nodes" else "Namespaced")
    return any(
        rule.get("scope", "*") in scopes and all(values & set(rule.get(key) or ()) for key, values in wanted.items())
        for rule in item.get("rules") or ()
    )


def _read(item: Object, labels_of: Callable[[str], dict[str, labels.Labels]]) -> Webhook:
    service, object_selector = item["clientConfig"]["service"], item.get("objectSelector") or {}

    def covered(operation: str, resource: str, subresource: str = "") -> set[str]:
        """The Nodes, or for pods the namespaces. A namespace selector exempts no Node."""
        if not _has_rule(item, operation, resource, subresource):
            return set()
        is_nodes = resource == "nodes"
        selector = object_selector if is_nodes else item.get("namespaceSelector") or {}
        candidates = labels_of("nodes" if is_nodes else "namespaces")
        return {name for name in candidates if labels.matches(candidates[name], selector)}

    return Webhook(
        name=item["name"],
        service=f"{service['namespace']}/{service['name']}",
        pod_namespaces=covered("CREATE", "pods"),
        object_selector=object_selector,
        # The object selector is tried on the Eviction, which has none of the pod's labels.
        covers_evictions=labels.matches({}, object_selector) and bool(covered("CREATE", "pods", "eviction")),
        nodes=covered("UPDATE", "nodes"),
        node_statuses=covered("UPDATE", "nodes", "status"),
        has_conditions=bool(item.get("matchConditions")),
    )


def _ready_pods(api: Api, service: str) -> list[Pod] | None:
    """None if the Service is absent, or leads to something other than pods."""
    namespace, __, name = service.partition("/")
    item = api.find(f"/api/v1/namespaces/{namespace}/services/{name}")
    if not (item and item["spec"].get("selector")):
        return None
    return [pod for pod in pods.selected_by(api, namespace, {"matchLabels": item["spec"]["selector"]}) if pod.ready]


def fail_closed(api: Api) -> list[Webhook]:
    """Those that are served by pods, and cover creating pods, evicting pods or updating Nodes."""

    @lru_cache(maxsize=None)
    def labels_of(plural: str) -> dict[str, labels.Labels]:
        return {x["metadata"]["name"]: x["metadata"].get("labels") or {} for x in api.items(f"/api/v1/{plural}")}

    found = [
        _read(item, labels_of)
        for item in _declared(api)
        if item.get("failurePolicy", "Fail") == "Fail" and item["clientConfig"].get("service")
    ]
    found = [each for each in found if each.pod_namespaces or each.covers_evictions or each.nodes or each.node_statuses]
    served = {service: _ready_pods(api, service) for service in {each.service for each in found}}
    return [replace(each, ready_pods=ready) for each in found if (ready := served[each.service]) is not None]


def uses_flannel(api: Api) -> bool:
    """Flannel annotates each Node, in K3s and in Canal too. The annotation outlives a move to another CNI."""
    found = [annotations_of(item) for item in api.items("/api/v1/nodes")]
    is_off = any(re.search(r"--flannel-backend\W+none\b", each.get(K3S_ARGUMENTS, "")) for each in found)
    return not is_off and any(FLANNEL in each for each in found)
