"""Reads what decides how a drain will go: for one node's pods, or for the whole cluster."""

from __future__ import annotations

import contextlib
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from http import HTTPStatus
from typing import TypeVar

from ..rules.drains.moves import DrainFacts, Volume
from ..rules.drains.pods import HASH_LABEL, Pod
from ..rules.drains.workloads import CONFIG_MAP, SECRET, needs
from ..rules.plans.nodes import Node
from ..rules.storage.attachments import claims_of
from . import budgets, job_pods, owners, pods, webhooks
from .api import METADATA, WHOLE, Api, Object, Refused
from .quantities import quantity

T = TypeVar("T")
# Up to this many, one request each is cheaper than a list of the whole cluster's.
FEW = 20
SHARED_MODES = {"ReadWriteMany", "ReadOnlyMany"}


def _listed(api: Api, root: str, plural: str, namespaces: Collection[str], accept: str = WHOLE) -> Iterator[Object]:
    scopes = [f"namespaces/{name}/" for name in sorted(namespaces)] if len(namespaces) <= FEW else [""]
    for scope in scopes:
        yield from api.items(f"{root}/{scope}{plural}", accept)


@contextlib.contextmanager
def _if_permitted() -> Iterator[None]:
    """What we may not read is not foreseen. The drain still meets it, and keeps the last ready pod."""
    try:
        yield
    except Refused as error:
        if error.status != HTTPStatus.FORBIDDEN:
            raise


def _by_namespace(items: Iterable[Object], read: Callable[[Object], T | None]) -> dict[str, list[T]]:
    found = defaultdict(list)
    with _if_permitted():
        for item in items:
            if (value := read(item)) is not None:
                found[item["metadata"]["namespace"]].append(value)
    return dict(found)


def _quota_left(item: Object) -> dict[str, float] | None:
    status = item.get("status", {})
    if item["spec"].get("scopes") or item["spec"].get("scopeSelector"):
        return None
    return {
        x: quantity(most) - quantity(status.get("used", {}).get(x, 0)) for x, most in status.get("hard", {}).items()
    }


def _hash_selector(service: Object) -> dict[str, str] | None:
    selector = service["spec"].get("selector") or {}
    return selector if HASH_LABEL in selector else None


def _bound_volumes(api: Api, claims: Collection[str]) -> Iterator[Object]:
    if len(claims) > FEW:
        yield from api.items("/api/v1/persistentvolumes")
        return
    for claim in claims:
        found = api.find("/api/v1/namespaces/{}/persistentvolumeclaims/{}".format(*claim.split("/")))
        name = found["spec"].get("volumeName") if found else ""
        yield from filter(None, [name and api.find(f"/api/v1/persistentvolumes/{name}")])


def _volumes(api: Api, claims: Collection[str]) -> dict[str, Volume]:
    found = {}
    for item in _bound_volumes(api, claims):
        spec, claim = item["spec"], item["spec"].get("claimRef")
        if claim and item.get("status", {}).get("phase") == "Bound":
            terms = (spec.get("nodeAffinity") or {}).get("required", {}).get("nodeSelectorTerms", ())
            is_exclusive = not SHARED_MODES.intersection(spec["accessModes"])
            found[f"{claim['namespace']}/{claim['name']}"] = Volume(is_exclusive, terms)
    return found


def _names(api: Api, facts: DrainFacts) -> dict[str, set[str]]:
    needed = {(kind, key.namespace) for key, workload in facts.workloads.items() for kind, __ in needs(workload)}
    found = {}
    for kind in (CONFIG_MAP, SECRET):
        namespaces = {namespace for each, namespace in needed if each == kind}
        with _if_permitted():
            items = _listed(api, "/api/v1", f"{kind}s", namespaces, METADATA)
            found[kind] = {f"{item['metadata']['namespace']}/{item['metadata']['name']}" for item in items}
    return found


def _namespaces(going: Iterable[Pod]) -> set[str]:
    return {pod.namespace for pod in going if not (pod.finished or pod.mirror or pod.owner_kind == "DaemonSet")}


def _read(api: Api, nodes: Sequence[Node], going: Sequence[Pod], every_pod: Iterable[Pod]) -> DrainFacts:
    namespaces = _namespaces(going)
    kinds = ("Deployment", "StatefulSet")
    items = ((kind, x) for kind in kinds for x in _listed(api, "/apis/apps/v1", f"{kind.lower()}s", namespaces))
    facts = DrainFacts(
        nodes=nodes,
        workloads=owners.assemble(every_pod, items),
        webhooks=webhooks.fail_closed(api),
        volumes=_volumes(api, claims_of(going)),
        budgets=_by_namespace(_listed(api, "/apis/policy/v1", "poddisruptionbudgets", namespaces), budgets.read),
        quotas=_by_namespace(_listed(api, "/api/v1", "resourcequotas", namespaces), _quota_left),
        hash_selectors=_by_namespace(_listed(api, "/api/v1", "services", namespaces), _hash_selector),
    )
    return replace(facts, names=_names(api, facts))


def for_node(api: Api, nodes: Sequence[Node], local: Sequence[Pod]) -> DrainFacts:
    every_pod = map(pods.read, _listed(api, "/api/v1", "pods", _namespaces(local)))
    return _read(api, nodes, local, every_pod)


def for_cluster(api: Api, nodes: Sequence[Node], every_pod: Sequence[Pod]) -> DrainFacts:
    return replace(_read(api, nodes, every_pod, every_pod), jobs=job_pods.every(api))
