"""Reads and steers the lab's Longhorn."""

import contextlib
import json

from labkit import kube, sample_data
from labkit.operators import LONGHORN
from labkit.places import HARM, VOLUMES
from labkit.support import until


def _items(plural):
    root = kube.get("/apis/longhorn.io")["preferredVersion"]["groupVersion"]
    return kube.get(f"/apis/{root}/{plural}")["items"]


def patch(kind, name, change):
    kube.kubectl(
        "patch", f"{kind}.longhorn.io", name, f"-n={LONGHORN}", "--type=merge", f"--patch={json.dumps(change)}"
    )


@contextlib.contextmanager
def setting(name, value):
    before = next(each["value"] for each in _items("settings") if each["metadata"]["name"] == name)
    patch("settings", name, {"value": value})
    try:
        yield
    finally:
        patch("settings", name, {"value": before})


@contextlib.contextmanager
def no_replicas_on(*nodes):
    def allow(value):
        for node in nodes:
            patch("nodes", node, {"spec": {"allowScheduling": value}})

    allow(False)
    try:
        yield
    finally:
        allow(True)


def managers():
    pods = kube.get(f"/api/v1/namespaces/{LONGHORN}/pods?labelSelector=longhorn.io/component%3Dinstance-manager")
    return sorted(pod["spec"]["nodeName"] for pod in pods["items"] if kube.is_ready(pod))


def kill_manager(node):
    kube.kubectl("delete", "pod", f"instance-manager-{node}", f"-n={LONGHORN}")


def harm():
    return HARM.read_text().splitlines() if HARM.exists() else []


class Volume:
    """A claim, and a Deployment that uses it. Replicas go to the nodes in the order of their names."""

    def __init__(self, namespace, claim, node, kind="Deployment", pod=(), **wishes):
        self.namespace, self.claim, self.label = namespace.name, claim, f"{namespace.name}/{claim}"
        user = sample_data.user_of(self.namespace, claim, claim, node, kind, **dict(pod))
        kube.apply(sample_data.claim(self.namespace, claim, **wishes), user)
        path = f"/api/v1/namespaces/{self.namespace}/persistentvolumeclaims/{claim}"
        self.name = until("the claim to be bound", lambda: kube.get(path)["spec"].get("volumeName"))
        namespace.wait_for(claim, 1)
        self.becomes(state="attached")
        until("its robustness", lambda: self.status["robustness"] != "unknown")

    @property
    def status(self):
        return next(each.get("status", {}) for each in _items("volumes") if each["metadata"]["name"] == self.name)

    @property
    def starts(self):
        return len((VOLUMES / self.name / "starts").read_text().splitlines())

    def becomes(self, **status):
        until(f"{self.label} to be {status}", lambda: status.items() <= self.status.items())

    def scale(self, count):
        kube.kubectl("scale", f"deployment/{self.claim}", f"--replicas={count}", f"-n={self.namespace}")

    def detach(self):
        self.scale(0)
        self.becomes(state="detached")

    def rebuilds_in(self, seconds):
        patch("volumes", self.name, {"metadata": {"annotations": {"lab.invalid/rebuild-seconds": str(seconds)}}})

    def attach_by_hand(self, node):
        tickets = {"longhorn-ui": {"id": "longhorn-ui", "type": "longhorn-api", "nodeID": node}}
        metadata = {"name": self.name, "namespace": LONGHORN}
        spec = {"volume": self.name, "attachmentTickets": tickets}
        kube.apply(
            {"apiVersion": "longhorn.io/v1beta2", "kind": "VolumeAttachment", "metadata": metadata, "spec": spec}
        )
        self.becomes(state="attached", currentNodeID=node)


def wait_until_none():
    until("the volumes to go", lambda: not _items("volumes"))
