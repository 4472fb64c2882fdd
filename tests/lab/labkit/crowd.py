"""Fills the lab's apiserver with the objects of a large cluster that has no machines behind it."""

from __future__ import annotations

import contextlib
import http.client
import json
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from socket import SHUT_RDWR
from typing import Any

from . import kube, machine, network, operators, processes
from .operators import LONGHORN
from .places import WORKLOAD_IMAGE, nodes, servers
from .support import LabError, until

Object = dict[str, Any]
Request = tuple[str, Object]
PODS, VOLUMES, REPLICAS, TEAMS, WRITERS = 30, 5, 3, 20, 6
STORAGE = f"/apis/longhorn.io/v1beta2/namespaces/{LONGHORN}"
SYSTEM_PODS = "/api/v1/namespaces/kube-system/pods"
THEN = "2026-01-01T00:00:00Z"


def name_of(number: int) -> str:
    return f"crowd-{number:04}"


def _true(*kinds: str) -> list[Object]:
    return [{"type": kind, "status": "True", "lastTransitionTime": THEN} for kind in kinds]


def _node(name: str, release: str) -> Request:
    room = {"cpu": "16", "memory": "64Gi", "pods": "110", "ephemeral-storage": "500Gi"}
    images = [{"names": [f"lab.invalid/app-{n}@sha256:{n:064}", f"lab.invalid/app-{n}:1"]} for n in range(30)]
    info = {"kubeletVersion": release, "architecture": "amd64", "operatingSystem": "linux"}
    status = {"conditions": _true("Ready"), "capacity": room, "allocatable": room, "images": images, "nodeInfo": info}
    labels = {"kubernetes.io/hostname": name, "kubernetes.io/os": "linux"}
    return "/api/v1/nodes", {"metadata": {"name": name, "labels": labels}, "status": status}


def _pod(namespace: str, name: str, node: str, labels: Object, owner: str, claim: str = "") -> Request:
    container = {
        "name": "main",
        "image": WORKLOAD_IMAGE,
        "env": [{"name": f"SETTING_{n}", "value": "a value of usual length"} for n in range(8)],
        "resources": {"requests": {"cpu": "100m", "memory": "256Mi"}, "limits": {"memory": "512Mi"}},
        "readinessProbe": {"httpGet": {"port": 8080}},
    }
    volumes = [{"name": "data", "persistentVolumeClaim": {"claimName": claim}}] if claim else []
    owners = [{"apiVersion": "apps/v1", "kind": owner, "name": name[:-3], "uid": "none", "controller": True}]
    state = {"name": "main", "ready": True, "image": WORKLOAD_IMAGE, "state": {"running": {"startedAt": THEN}}}
    status = {
        "phase": "Running",
        "conditions": _true("Initialized", "Ready", "ContainersReady", "PodScheduled"),
        "containerStatuses": [{**state, "containerID": f"containerd://{0:064}"}],
    }
    metadata = {"name": name, "labels": labels, "ownerReferences": owners}
    spec = {"nodeName": node, "containers": [container], "volumes": volumes}
    return f"/api/v1/namespaces/{namespace}/pods", {"metadata": metadata, "spec": spec, "status": status}


def _of_longhorn(kind: str, name: str, spec: Object, status: Object | None = None) -> Request:
    labels = {"longhornvolume": spec["volumeName"], "longhornnode": spec["nodeID"]} if "volumeName" in spec else {}
    metadata = {"name": name, "labels": labels}
    item = {"apiVersion": "longhorn.io/v1beta2", "kind": kind, "metadata": metadata, "spec": spec}
    return f"{STORAGE}/{kind.lower()}s", {**item, **({"status": status} if status else {})}


def _storage_node(name: str) -> Iterator[Request]:
    labels, manager = {"longhorn.io/component": "instance-manager", "longhorn.io/node": name}, f"manager-{name}"
    yield _pod(LONGHORN, manager, name, labels, "InstanceManager")
    budget = {"metadata": {"name": manager}, "spec": {"minAvailable": 1, "selector": {"matchLabels": labels}}}
    yield f"/apis/policy/v1/namespaces/{LONGHORN}/poddisruptionbudgets", budget
    healthy = {"conditions": _true("Ready", "Schedulable")}
    disk = {**healthy, "storageMaximum": 1 << 40, "storageAvailable": 1 << 40, "storageScheduled": 15 << 30}
    spec = {"name": name, "allowScheduling": True, "disks": {"default": {"allowScheduling": True}}}
    yield _of_longhorn("Node", name, spec, {**healthy, "diskStatus": {"default": disk}})


def _volume(name: str, namespace: str, holders: Sequence[str]) -> Iterator[Request]:
    node, claim = holders[0], {"namespace": namespace, "name": name}
    source = {"accessModes": ["ReadWriteOnce"], "capacity": {"storage": "1Gi"}, "claimRef": claim}
    source["csi"] = {"driver": "driver.longhorn.io", "volumeHandle": name}
    yield "/api/v1/persistentvolumes", {"metadata": {"name": name}, "spec": source}
    wish = {"attacher": "driver.longhorn.io", "nodeName": node, "source": {"persistentVolumeName": name}}
    yield "/apis/storage.k8s.io/v1/volumeattachments", {"metadata": {"name": name}, "spec": wish}
    use = {"namespace": namespace, "pvcName": name, "pvName": name}
    status = {"state": "attached", "currentNodeID": node, "robustness": "healthy", "kubernetesStatus": use}
    yield _of_longhorn("Volume", name, {"size": str(1 << 30), "numberOfReplicas": REPLICAS, "nodeID": node}, status)
    ticket = {"csi": {"id": "csi", "type": "csi-attacher", "nodeID": node}}
    yield _of_longhorn("VolumeAttachment", name, {"volume": name, "attachmentTickets": ticket})
    own, running = {"volumeName": name, "active": True}, {"currentState": "running"}
    modes = {f"{name}-r-{holder}": "RW" for holder in holders}
    yield _of_longhorn("Engine", f"{name}-e-0", {**own, "nodeID": node}, {**running, "replicaModeMap": modes})
    for holder in holders:
        yield _of_longhorn("Replica", f"{name}-r-{holder}", {**own, "nodeID": holder, "healthyAt": THEN}, running)


def _objects(number: int, release: str) -> Iterator[Request]:
    """A volume's replicas stay within a block of ten nodes, so the cluster is whole at any multiple of ten."""
    name, namespace = name_of(number), f"team-{number % TEAMS}"
    holders = [name_of(number // 10 * 10 + (number + step) % 10) for step in range(REPLICAS)]
    yield _node(name, release)
    yield from _storage_node(name)
    for index in range(PODS - 1):
        claim = f"pvc-{name}-{index}" if index < VOLUMES else ""
        labels = {"app": f"app-{index}", "pod-template-hash": "5d4f8c7b9"}
        yield _pod(namespace, f"{name}-{index:02}", name, labels, "StatefulSet" if claim else "ReplicaSet", claim)
        yield from _volume(claim, namespace, holders) if claim else ()


def _connect() -> http.client.HTTPSConnection:
    connection = http.client.HTTPSConnection(servers()[0].address, 6443, timeout=120, context=kube.tls())
    with network.inside():
        connection.connect()
    return connection


def _write(numbers: Sequence[int], release: str) -> None:
    connection = _connect()

    def send(method: str, path: str, body: Object, kind: str) -> None:
        connection.request(method, path, json.dumps(body), {"Content-Type": f"application/{kind}"})
        answer = connection.getresponse()
        text = answer.read()
        if answer.status >= http.HTTPStatus.MULTIPLE_CHOICES:
            raise LabError(f"{method} {path}: {text.decode()}")

    for path, item in (each for number in numbers for each in _objects(number, release)):
        send("POST", path, item, "json")
        if "status" in item and path != "/api/v1/nodes":
            send("PATCH", f"{path}/{item['metadata']['name']}/status", {"status": item["status"]}, "merge-patch+json")
    connection.close()


def _report_running(name: str) -> None:
    """On a connection of its own, as the apiserver closes one that is idle."""
    state = {"name": "main", "state": {"running": {"startedAt": THEN}}, "containerID": f"containerd://{0:064}"}
    status = json.dumps({"status": {"phase": "Running", "podIP": "10.42.255.1", "containerStatuses": [state]}})
    with contextlib.closing(_connect()) as writer:
        writer.request(
            "PATCH", f"{SYSTEM_PODS}/{name}/status", status, {"Content-Type": "application/merge-patch+json"}
        )
        writer.getresponse().read()


@contextlib.contextmanager
def starting_pods() -> Iterator[None]:
    """Stand in for the crowd's kubelets: report each new pod in kube-system as running."""
    watch, reports = _connect(), []
    watch.request("GET", f"{SYSTEM_PODS}?watch=true&fieldSelector=status.phase%3DPending&timeoutSeconds=86400")
    socket = watch.sock
    socket.settimeout(None)

    def follow() -> None:
        """It leaves the writing to others, as the apiserver ends a watch that falls behind."""
        with contextlib.suppress(http.client.IncompleteRead, OSError):
            for event in map(json.loads, watch.getresponse()):
                if event["type"] == "ADDED" and event["object"]["spec"].get("nodeName", "").startswith("crowd-"):
                    reports.append(pool.submit(_report_running, event["object"]["metadata"]["name"]))

    with ThreadPoolExecutor(WRITERS) as pool:
        following = pool.submit(follow)
        try:
            yield
        finally:
            socket.shutdown(SHUT_RDWR)
        following.result()
    for report in reports:
        report.result()


def make_room() -> None:
    """Stop the controllers, which would find the made-up Nodes dead, and define Longhorn's kinds."""
    # Nothing will replace a pod that the agent's drain evicts, so DNS has to stay on the server.
    placement = {"affinity": None, "nodeSelector": {"kubernetes.io/hostname": servers()[0].name}}
    patch = json.dumps({"spec": {"template": {"spec": placement}}})
    kube.kubectl("patch", "deployment/rke2-coredns", "--namespace=kube-system", "--type=merge", f"--patch={patch}")
    for agent in set(nodes()) - set(servers()):
        kube.kubectl("drain", agent.name, "--ignore-daemonsets", "--delete-emptydir-data")
        kube.kubectl("uncordon", agent.name)
    kube.kubectl("rollout", "status", "deployment", "--namespace=kube-system")
    settings = list(operators.longhorn_kinds("v1beta2"))
    until("Longhorn's settings", lambda: kube.apply(*settings))
    for team in range(TEAMS):
        kube.kubectl("create", "namespace", f"team-{team}")
    until("the last account", lambda: kube.get(f"/api/v1/namespaces/team-{TEAMS - 1}/serviceaccounts/default"))
    flag, manifest = (
        "--controllers=bootstrapsigner",
        "/var/lib/rancher/rke2/agent/pod-manifests/kube-controller-manager.yaml",
    )
    machine.ssh(servers()[0], f"""sed -i 's/"--bind-address/"{flag}", &/' {manifest}""")
    until("the controllers to stop", lambda: any(flag in each.words for each in processes.scan()))


def fill(numbers: range, release: str) -> None:
    with ThreadPoolExecutor(WRITERS) as pool:
        list(pool.map(lambda start: _write(numbers[start::WRITERS], release), range(WRITERS)))
