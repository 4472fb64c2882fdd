"""Starts a pod's replacement while the pod still serves, and undoes that.

Without its hash label a pod is no longer its ReplicaSet's, which starts another. Services and budgets still select it.
No spec changes, so GitOps tools and autoscalers see nothing.
"""

from __future__ import annotations

from ..rules import formats
from ..rules.drains.pods import HASH_LABEL, Pod
from . import evictions, owners, pods
from .api import Api, Object


def _other_owners(item: Object) -> list[Object]:
    return [each for each in item["metadata"].get("ownerReferences") or () if each["kind"] != "Deployment"]


def release(api: Api, pod: Pod) -> None:
    """One patch does it and records it."""
    key = pod.workload
    item, deployment = api.find(pods.path_of(pod)), api.find(owners.PATHS[key.kind].format(key.namespace, key.name))
    if not (item and deployment and HASH_LABEL in item["metadata"]["labels"]):
        return
    # With this reference the pod is still collected if the user deletes the Deployment.
    owner = {"apiVersion": "apps/v1", "kind": key.kind, "name": key.name, "uid": deployment["metadata"]["uid"]}
    metadata = {
        "labels": {HASH_LABEL: None},
        "annotations": {pods.RELEASED: formats.dump({"deployment": key.name, "hash": pod.labels[HASH_LABEL]})},
        "ownerReferences": [*_other_owners(item), owner],
    }
    api.patch(pods.path_of(pod), item, {"metadata": metadata})


def restore(api: Api, node: str) -> list[str]:
    """Give each released pod on the node back to its ReplicaSet, which then removes the pod that it has too many."""
    restored = []
    for item in list(api.items("/api/v1/pods", fieldSelector=f"spec.nodeName={node}")):
        record, pod = pods.release_record(item), pods.read(item)
        if not record or pod.terminating:
            continue
        replica_set = owners.PATHS["ReplicaSet"].format(pod.namespace, f"{record['deployment']}-{record['hash']}")
        if api.find(replica_set):
            labels, annotations = {HASH_LABEL: record["hash"]}, {pods.RELEASED: None}
            metadata = {"labels": labels, "annotations": annotations, "ownerReferences": _other_owners(item)}
            api.patch(pods.path_of(pod), item, {"metadata": metadata})
        else:
            # A rollout has replaced the whole ReplicaSet since.
            evictions.remove(api, pod, evict=True)
        restored.append(str(pod))
    return restored
