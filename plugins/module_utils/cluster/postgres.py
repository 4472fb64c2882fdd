"""Reads CloudNativePG's clusters."""

from __future__ import annotations

import contextlib
import json
from collections import defaultdict
from typing import Sequence

from ..rules.drains.pods import Pod
from ..rules.storage.postgres import Postgres
from . import pods
from .api import Api, Object, annotations_of

GROUP = "postgresql.cnpg.io"
CLUSTER_LABEL = "cnpg.io/cluster"
# The pods of its Jobs and poolers carry the cluster's label too.
INSTANCES = "cnpg.io/podRole=instance"


def _fenced(annotation: str) -> set[str]:
    with contextlib.suppress(ValueError, TypeError):
        return set(json.loads(annotation))
    return set()


def _cluster(item: Object, instances: Sequence[Pod]) -> Postgres:
    status, annotations = item.get("status") or {}, annotations_of(item)
    return Postgres(
        namespace=item["metadata"]["namespace"],
        name=item["metadata"]["name"],
        size=item["spec"].get("instances", 1),
        instances=instances,
        phase=status.get("phase", ""),
        primary=status.get("currentPrimary", ""),
        target_primary=status.get("targetPrimary", ""),
        fenced=_fenced(annotations.get("cnpg.io/fencedInstances", "[]")),
        is_hibernated=annotations.get("cnpg.io/hibernation") == "on",
        is_suspended=annotations.get("cnpg.io/reconciliationLoop") == "disabled",
    )


def is_installed(api: Api) -> bool:
    """Anyone may ask for the group. A list of a kind that does not exist can be forbidden all the same."""
    return api.find(f"/apis/{GROUP}") is not None


def read(api: Api) -> list[Postgres]:
    items = [x for x in api.items_if_defined(f"{GROUP}/v1", "clusters") if "deletionTimestamp" not in x["metadata"]]
    instances: dict[tuple[str, str], list[Pod]] = defaultdict(list)
    for pod in map(pods.read, api.items("/api/v1/pods", labelSelector=INSTANCES) if items else ()):
        instances[pod.namespace, pod.labels.get(CLUSTER_LABEL, "")].append(pod)
    return [_cluster(item, instances[item["metadata"]["namespace"], item["metadata"]["name"]]) for item in items]
