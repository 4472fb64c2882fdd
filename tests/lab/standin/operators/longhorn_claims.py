"""Longhorn's provisioner and attacher."""

from __future__ import annotations

from collections.abc import Callable

from . import api
from .api import Object
from .csi import DRIVER

ATTACHMENTS = "/apis/storage.k8s.io/v1/volumeattachments"
FINALIZER = "external-attacher/driver-longhorn-io"
VOLUME_BYTES = 1 << 30


def provision(claim: Object, create: Callable[[str, Object], object]) -> None:
    """A claim's annotations stand in for a storage class's parameters."""
    metadata, modes = claim["metadata"], claim["spec"]["accessModes"]
    name, wishes = f"pvc-{metadata['uid']}", metadata.get("annotations", {})
    spec = {
        "size": str(VOLUME_BYTES),
        "accessMode": "rwx" if "ReadWriteMany" in modes else "rwo",
        "numberOfReplicas": int(wishes.get("lab.invalid/replicas", 3)),
        "dataLocality": wishes.get("lab.invalid/locality", "disabled"),
        "migratable": "lab.invalid/migratable" in wishes,
    }
    create(name, spec)
    source = {
        "accessModes": modes,
        "capacity": {"storage": "1Gi"},
        "storageClassName": "longhorn",
        "claimRef": {key: metadata[key] for key in ("namespace", "name", "uid")},
        "csi": {"driver": DRIVER, "volumeHandle": name},
    }
    volume = {"apiVersion": "v1", "kind": "PersistentVolume", "metadata": {"name": name}, "spec": source}
    api.call("APPLY", f"/api/v1/persistentvolumes/{name}", volume)


def answer(attachment: Object, *, served: bool) -> None:
    """`served` tells whether the attachment's node has the volume now."""
    metadata = attachment["metadata"]
    path = f"{ATTACHMENTS}/{metadata['name']}"
    if "deletionTimestamp" in metadata:
        if not served and FINALIZER in metadata.get("finalizers", ()):
            others = [each for each in metadata["finalizers"] if each != FINALIZER]
            api.call("PATCH", path, {"metadata": {"finalizers": others}})
    elif FINALIZER not in metadata.get("finalizers", ()):
        api.call("PATCH", path, {"metadata": {"finalizers": [FINALIZER]}})
    elif served and not attachment["status"]["attached"]:
        api.call("PATCH", f"{path}/status", {"status": {"attached": True}})
