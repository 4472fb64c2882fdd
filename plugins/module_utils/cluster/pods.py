"""Reads pods."""

from __future__ import annotations

from collections.abc import Mapping
from datetime import datetime, timedelta, timezone
from typing import Any

from ..rules import formats
from ..rules.drains.pods import EmptyDir, Mount, Pod
from . import own_pod
from .api import Api, Object, annotations_of, condition
from .quantities import quantity

LASTING_STORAGE = {"persistentVolumeClaim", "nfs", "iscsi", "rbd", "cephfs", "fc"}
RELEASED = "evenkeel.cluster/released"
PROTECTIONS = {
    ("cluster-autoscaler.kubernetes.io/safe-to-evict", "false"),
    ("karpenter.sh/do-not-disrupt", "true"),
    ("karpenter.sh/do-not-evict", "true"),
}
STARTING = ("ContainerCreating", "PodInitializing")
LONGEST_START = timedelta(minutes=15)


def controller_of(item: Object) -> Object:
    return dict(next((owner for owner in item["metadata"].get("ownerReferences") or () if owner.get("controller")), {}))


def _status(item: Object) -> str:
    status = item.get("status", {})
    waiting = [each.get("state", {}).get("waiting", {}).get("reason") for each in status.get("containerStatuses") or ()]
    unscheduled = condition(item, "PodScheduled").get("message")
    if item["metadata"].get("deletionTimestamp"):
        return "Terminating"
    if unscheduled:
        return f"Pending: {unscheduled.partition(' preemption:')[0].rstrip('.')}"
    if status.get("phase") == "Running" and not any(waiting) and condition(item, "Ready").get("status") != "True":
        return "Running but not Ready"
    return str(next(filter(None, waiting), status.get("phase", "Unknown")))


def _claims(item: Object) -> list[str]:
    metadata, volumes = item["metadata"], item["spec"].get("volumes") or ()
    names = [each["persistentVolumeClaim"]["claimName"] for each in volumes if "persistentVolumeClaim" in each]
    names += [f"{metadata['name']}-{each['name']}" for each in volumes if "ephemeral" in each]
    return [f"{metadata['namespace']}/{name}" for name in names]


def _resources(spec: Object, kind: str) -> dict[str, float]:
    sidecars = [each for each in spec.get("initContainers") or () if each.get("restartPolicy") == "Always"]
    total: dict[str, float] = {}
    for container in spec["containers"] + sidecars:
        for resource, amount in container.get("resources", {}).get(kind, {}).items():
            total[resource] = total.get(resource, 0) + quantity(amount)
    return total


def _has_started(status: Object) -> bool:
    """An init container that runs may be waiting for another pod, which is no fault of the node's."""
    initial, main = (status.get(key) or () for key in ("initContainerStatuses", "containerStatuses"))
    is_initialising = any("running" in each.get("state", {}) for each in initial) and status.get("phase") == "Pending"
    reasons = {each["state"]["waiting"].get("reason") for each in main if "waiting" in each.get("state", {})}
    return (bool(main) and not reasons) or (is_initialising and reasons == {"PodInitializing"})


def is_protected(item: Object) -> bool:
    return bool(PROTECTIONS & annotations_of(item).items())


def release_record(item: Object) -> Object | None:
    text = annotations_of(item).get(RELEASED)
    return None if text is None else formats.load(text, f"The annotation {RELEASED} of {item['metadata']['name']}")


def _empty_dirs(spec: Object) -> list[EmptyDir]:
    def mounts(name: str) -> list[Mount]:
        return [
            Mount(mount["mountPath"], bool(mount.get("readOnly")), key == "initContainers" and not is_sidecar)
            for key in ("initContainers", "containers")
            for container in spec.get(key) or ()
            for is_sidecar in [container.get("restartPolicy") == "Always"]
            for mount in container.get("volumeMounts") or ()
            if mount["name"] == name
        ]

    return [
        EmptyDir(volume["name"], bool((volume["emptyDir"] or {}).get("medium")), mounts(volume["name"]))
        for volume in spec.get("volumes") or ()
        if "emptyDir" in volume
    ]


def _env_secrets(spec: Object) -> list[str]:
    sources = (each.get("valueFrom") or {} for container in spec["containers"] for each in container.get("env") or ())
    return [source["secretKeyRef"].get("name", "") for source in sources if "secretKeyRef" in source]


def _runs_to_completion(spec: Object, owner: Object) -> bool:
    """Some operators restart their pods themselves. A readiness probe shows that such a pod serves."""
    serves = spec.get("restartPolicy", "Always") == "Always" or any("readinessProbe" in x for x in spec["containers"])
    return owner.get("kind") == "Job" or not serves


def _is_failing(item: Object, states: list[Object]) -> bool:
    ready = condition(item, "Ready")
    if ready.get("status") == "True":
        return False
    for each in states:
        state = each.get("state", {})
        has_exited = "terminated" in state and (state["terminated"].get("exitCode") or each.get("restartCount"))
        if has_exited or state.get("waiting", {}).get("reason", STARTING[0]) not in STARTING:
            return True
    long_ago = (datetime.now(timezone.utc) - LONGEST_START).isoformat()
    return "" < (ready.get("lastTransitionTime") or "") < long_ago


def node_terms(spec: Object) -> list[Object]:
    affinity = (spec.get("affinity") or {}).get("nodeAffinity") or {}
    return list((affinity.get("requiredDuringSchedulingIgnoredDuringExecution") or {}).get("nodeSelectorTerms") or ())


def read(item: Object) -> Pod:
    metadata, spec, status, owner = item["metadata"], item["spec"], item.get("status", {}), controller_of(item)
    released = release_record(item)
    if released:
        owner = {"apiVersion": "apps/v1", "kind": "Deployment", "name": released["deployment"]}
    states = [*(status.get("initContainerStatuses") or ()), *(status.get("containerStatuses") or ())]
    messages = (each.get("state", {}).get("waiting", {}).get("message") for each in states)
    volume_kinds = {kind for volume in spec.get("volumes") or () for kind in volume}
    return Pod(
        namespace=metadata["namespace"],
        name=metadata["name"],
        uid=metadata["uid"],
        node=spec.get("nodeName", ""),
        owner_kind=owner.get("kind", ""),
        owner_name=owner.get("name", ""),
        mirror="kubernetes.io/config.mirror" in annotations_of(item),
        finished=status.get("phase") in ("Succeeded", "Failed"),
        ready=condition(item, "Ready").get("status") == "True" and "deletionTimestamp" not in metadata,
        terminating="deletionTimestamp" in metadata,
        grace_period=metadata.get("deletionGracePeriodSeconds", spec.get("terminationGracePeriodSeconds", 30)),
        has_lasting_storage=bool(volume_kinds & LASTING_STORAGE),
        status=_status(item),
        finalizers=metadata.get("finalizers") or (),
        tolerations=spec.get("tolerations") or (),
        containers=[
            each["containerID"][-12:] for each in status.get("containerStatuses") or () if "containerID" in each
        ],
        runs=any("running" in each.get("state", {}) for each in status.get("containerStatuses") or ()),
        labels=metadata.get("labels") or {},
        claims=_claims(item),
        is_node_plugin=any(
            "plugins_registry" in x.get("hostPath", {}).get("path", "") for x in spec.get("volumes") or ()
        ),
        requests={"pods": 1, **_resources(spec, "requests")},
        limits=_resources(spec, "limits"),
        runs_this=own_pod.is_this(item),
        has_started=_has_started(status),
        restarts=sum(each.get("restartCount", 0) for each in states),
        is_unschedulable=condition(item, "PodScheduled").get("status") == "False",
        uses_host_network=bool(spec.get("hostNetwork")),
        waiting_message=next(filter(None, messages), ""),
        owner_api=owner.get("apiVersion", ""),
        empty_dirs=_empty_dirs(spec),
        env_secrets=_env_secrets(spec),
        is_protected=is_protected(item),
        runs_to_completion=_runs_to_completion(spec, owner),
        is_pending=status.get("phase") == "Pending",
        is_failing=_is_failing(item, states),
        ready_since=condition(item, "Ready").get("lastTransitionTime") or "",
        node_selector=spec.get("nodeSelector") or {},
        node_terms=node_terms(spec),
        is_released=bool(released),
    )


def path_of(pod: Pod) -> str:
    return f"/api/v1/namespaces/{pod.namespace}/pods/{pod.name}"


def on_node(api: Api, name: str) -> list[Pod]:
    return [read(item) for item in api.items("/api/v1/pods", fieldSelector=f"spec.nodeName={name}")]


def any_unscheduled(api: Api) -> bool:
    return next(api.items("/api/v1/pods", fieldSelector="spec.nodeName=,status.phase=Pending"), None) is not None


def own(api: Api) -> list[Pod]:
    """The pod that this process runs in, if that is in this cluster."""
    return (
        [read(item) for item in api.items("/api/v1/pods") if own_pod.is_this(item)] if any(own_pod.identity()) else []
    )


def by_node(api: Api) -> dict[str, list[Pod]]:
    found: dict[str, list[Pod]] = {}
    for pod in map(read, api.items("/api/v1/pods", fieldSelector="spec.nodeName!=")):
        found.setdefault(pod.node, []).append(pod)
    return found


def _requirement(expression: Object) -> str:
    key, values = expression["key"], ",".join(expression.get("values") or ())
    forms = {"In": f"{key} in ({values})", "NotIn": f"{key} notin ({values})", "Exists": key, "DoesNotExist": f"!{key}"}
    return str(forms[expression["operator"]])


def selected_by(api: Api, namespace: str, selector: Mapping[str, Any], node: str = "") -> list[Pod]:
    terms = [f"{key}={value}" for key, value in (selector.get("matchLabels") or {}).items()]
    terms += map(_requirement, selector.get("matchExpressions") or ())
    selectors = {"labelSelector": ",".join(terms), **({"fieldSelector": f"spec.nodeName={node}"} if node else {})}
    return [read(item) for item in api.items(f"/api/v1/namespaces/{namespace}/pods", **selectors)]
