"""Tells the emptyDirs that hold data from those that are scratch."""

from __future__ import annotations

import posixpath
import re
from typing import Iterable, Mapping, Sequence

from ..findings import Finding, waive, warning
from .pods import EmptyDir, Key, Pod, listing

# By `key`: "" for a volume that was seen empty, or words for what it holds. One that is missing was not seen.
Contents = Mapping[str, str]

SCRATCH_FOLDERS = {"tmp", "temp", "scratch", "cache", ".cache", "log", "logs", "run", "etc", "conf", "config"}
DATA_FOLDERS = {"data", "datadir", "pgdata", "db", "database"}
DATA_PATH = re.compile(r"/(var/lib/[^/]+|bitnami/[^/]+|prometheus|alertmanager)(/.*)?")
# These look like data, but their programs fill them again at each start.
REBUILT_PATH = re.compile(r"/(var/lib/(istio|rook|ceph|grafana-search)|home/argocd|(opt/)?bitnami/keycloak)(/.*)?")
# The caches of Argo CD and Flux, which lie in /data.
REBUILT_WORKLOAD = re.compile(r"argo-?cd-redis|^(source-controller|source-watcher|image-reflector-controller)-")
# Argo CD's chart names its highly available Redis after the release, and only the password tells it from another.
ARGO_CD_PASSWORD = "argocd-redis"
# Any other owner is a StatefulSet or an operator's resource.
STATELESS_OWNERS = ("", "Deployment", "ReplicaSet", "ReplicationController", "DaemonSet")


def key(pod_uid: str, volume: str) -> str:
    return f"{pod_uid}/{volume}"


def _paths(volume: EmptyDir, *, in_init_container: bool = False) -> list[str]:
    """Where containers can write to the volume."""
    mounts = [each for each in volume.mounts if each.is_in_init_container == in_init_container]
    return [posixpath.normpath(f"/{each.path.lstrip('/')}") for each in mounts if not each.is_read_only]


def _is_scratch_path(path: str) -> bool:
    return bool(SCRATCH_FOLDERS.intersection(path.split("/")) or REBUILT_PATH.fullmatch(path))


def _is_data_path(path: str) -> bool:
    return bool(DATA_FOLDERS.intersection(path.split("/")) or DATA_PATH.fullmatch(path)) and not _is_scratch_path(path)


def _is_for_data(pod: Pod, volume: EmptyDir) -> bool:
    paths = _paths(volume)
    if volume.is_in_memory or not paths:
        return False
    if any(map(_is_data_path, paths)):
        return True
    # An init container that shares the program's path may do no more than chown a database's folder.
    is_filled_at_start = bool(set(_paths(volume, in_init_container=True)) - set(paths))
    if is_filled_at_start or pod.has_lasting_storage or any(map(_is_scratch_path, paths)):
        return False
    return pod.is_protected or pod.owner_kind not in STATELESS_OWNERS


def _is_of_concern(pod: Pod) -> bool:
    return not (pod.finished or pod.terminating or pod.is_launcher or pod.chart)


def at_risk(pod: Pod) -> list[EmptyDir]:
    """The emptyDirs that are data if they hold anything."""
    is_cache = REBUILT_WORKLOAD.search(pod.owner_name) or ARGO_CD_PASSWORD in pod.env_secrets
    # A Job's emptyDir ends with the Job in any case.
    if is_cache or pod.runs_to_completion or pod.has_own_checks or not _is_of_concern(pod):
        return []
    return [volume for volume in pod.empty_dirs if _is_for_data(pod, volume)]


def _workload(pod: Pod) -> Key:
    return pod.workload if pod.owner_kind else Key("Pod", pod.namespace, pod.name)


def _blocker(workload: Key, problem: str = "") -> Finding:
    remedy = "give it a persistent volume, or name its pods in evenkeel_leave_pods, which keeps the data."
    if workload.kind == "StatefulSet":
        return Finding("statefulset-emptydir", workload.label, problem, remedy, waivable=True)
    return Finding("emptydir-data", workload.label, problem, remedy, waivable=True)


def unwaived(pods: Iterable[Pod], waivers: Sequence[str]) -> list[Pod]:
    """The pods whose emptyDirs must be looked at before they are removed."""
    return [pod for pod in pods if at_risk(pod) and _blocker(_workload(pod)).key not in waivers]


def _not_empty(pod: Pod, contents: Contents) -> list[tuple[str, str | None]]:
    """The path of each emptyDir at risk, with what it holds if that is known."""
    found = [(max(_paths(each), key=_is_data_path), contents.get(key(pod.uid, each.name))) for each in at_risk(pod)]
    return [(path, held) for path, held in found if held != ""]


def check(pods: Iterable[Pod], contents: Contents, waivers: Iterable[str]) -> list[Finding]:
    """One finding for each workload that would lose data if these pods were removed."""
    seen: dict[Key, list[str]] = {}
    unseen: dict[Key, list[str]] = {}
    for pod in pods:
        for path, held in _not_empty(pod, contents):
            if held:
                seen.setdefault(_workload(pod), []).append(f"{path} in {pod.name} holds {held}")
            else:
                unseen.setdefault(_workload(pod), []).append(f"{path} in {pod.name}")
    findings = []
    for workload in sorted({*seen, *unseen}):
        if workload in seen:
            problem = f"keeps data in an emptyDir, which a drain deletes: {listing(seen[workload])}."
        else:
            paths = listing(unseen[workload])
            problem = f"may keep data in an emptyDir, which a drain deletes: {paths} could not be looked at."
        findings.append(_blocker(workload, f"{workload} {problem}"))
    return waive(findings, waivers)


def scratch(pods: Iterable[Pod], contents: Contents) -> Finding | None:
    """One line for all the pods that lose emptyDirs with no data in them."""
    losing = [pod for pod in pods if _is_of_concern(pod) and pod.empty_dirs and not _not_empty(pod, contents)]
    if not losing:
        return None
    workloads = listing(sorted({_workload(pod).label for pod in losing}))
    count = "1 pod" if len(losing) == 1 else f"{len(losing)} pods"
    return warning("emptydir-deleted", "cluster", f"The drain deletes the scratch emptyDirs of {count}: {workloads}.")
