"""Tells when a node's turn has reached a durable state, and holds the restart on the node there."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any

from . import kube, machine
from .places import LAB, Node, nodes

SITE = "/usr/local/lib/python3.11/dist-packages"
ON_NODE = ("ordering", "ordered", "stopping", "killed", "swapped", "started")


def _folder(node: Node) -> Path:
    return node.folder / "rancher/trap"


def install() -> None:
    code = (LAB / "standin/lab_trap.py").read_text()
    for node in nodes():
        _folder(node).mkdir(exist_ok=True)
        (_folder(node) / "restarts").write_text("")
        machine.console(node, f"mkdir -p {SITE}; cat >{SITE}/lab_trap.py; echo import lab_trap >{SITE}/lab.pth", code)


def restarts(node: Node) -> int:
    """How many were ordered since the traps were installed."""
    return len((_folder(node) / "restarts").read_text())


def arm(role: str, state: str) -> None:
    for node in nodes():
        if node.role == role and state in ON_NODE:
            (_folder(node) / state).touch()


def disarm() -> None:
    for node in nodes():
        for name in (*ON_NODE, "sprung"):
            (_folder(node) / name).unlink(missing_ok=True)


def lease() -> dict[str, dict[str, dict[str, str]]] | None:
    path = "/apis/coordination.k8s.io/v1/namespaces/kube-system/leases?fieldSelector=metadata.name%3Devenkeel"
    return next(iter(kube.get(path)["items"]), None)


def lock() -> dict[str, Any]:
    held = lease()
    return dict(json.loads(held["metadata"]["annotations"]["evenkeel.cluster/lock"])) if held else {"out": []}


def released_pods() -> list[dict[str, Any]]:
    """Those that were taken from their ReplicaSet, so that their replacement starts first."""
    pods = kube.get("/api/v1/pods?labelSelector=!pod-template-hash")["items"]
    live = (pod for pod in pods if "deletionTimestamp" not in pod["metadata"])
    return [pod for pod in live if "evenkeel.cluster/released" in pod["metadata"].get("annotations", {})]


def traces() -> list[str]:
    """The cordons, taints, annotations, spare pods and lock that are in the cluster."""
    found = []
    for item in kube.get("/api/v1/nodes")["items"]:
        marks = json.dumps([item["metadata"].get("annotations"), item["spec"].get("taints")])
        if item["spec"].get("unschedulable") or "evenkeel" in marks:
            found.append(item["metadata"]["name"])
    return found + [pod["metadata"]["name"] for pod in released_pods()] + (["the lock"] if lease() else [])


def _state_in_cluster(node: Node) -> str:
    item = kube.get(f"/api/v1/nodes/{node.name}")
    if not item["spec"].get("unschedulable"):
        return "uncordoned" if restarts(node) else "claimed"
    # This record shows that the drain has begun.
    draining = "evenkeel.cluster/workloads" in item["metadata"]["annotations"]
    return "cordoned" if draining and not restarts(node) else ""


def victim(role: str, state: str, together: int) -> Node | None:
    """There is none until `together` nodes are out."""
    if state in ON_NODE:
        sprung = [node for node in nodes() if (_folder(node) / "sprung").exists()]
        return sprung[0] if len(sprung) >= together else None
    if state == "replacing":
        return next((x for pod in released_pods() if (x := Node(pod["spec"]["nodeName"])).role == role), None)
    out = list(map(Node, lock()["out"]))
    found = (node for node in out if node.role == role and _state_in_cluster(node) == state)
    return next(found, None) if len(out) >= together else None
