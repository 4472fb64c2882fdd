"""Reads the VolumeAttachments of every CSI driver."""

from __future__ import annotations

from collections.abc import Collection

from ..rules.storage.attachments import Attachment
from .api import Api

PATH, VOLUMES = "/apis/storage.k8s.io/v1/volumeattachments", "/api/v1/persistentvolumes"
FEW = 20


def on_nodes(api: Api, names: Collection[str]) -> list[Attachment]:
    """The API cannot select them by node."""
    items = [item for item in api.items(PATH) if item["spec"]["nodeName"] in names]
    wanted = {item["spec"]["source"].get("persistentVolumeName") for item in items} - {None}
    few = filter(None, (api.find(f"{VOLUMES}/{name}") for name in wanted))
    volumes = few if len(wanted) <= FEW else api.items(VOLUMES)
    claims = {each["metadata"]["name"]: each["spec"].get("claimRef") for each in volumes}
    found = []
    for item in items:
        name = item["metadata"]["name"]
        volume = item["spec"]["source"].get("persistentVolumeName") or name
        claim = claims.get(volume)
        found.append(
            Attachment(
                name=name,
                node=item["spec"]["nodeName"],
                volume=volume,
                claim=f"{claim['namespace']}/{claim['name']}" if claim else "",
                detaching="deletionTimestamp" in item["metadata"],
                error=item.get("status", {}).get("detachError", {}).get("message", "").rstrip("."),
            )
        )
    return found


def wanted_volumes(api: Api) -> set[str]:
    """The persistent volumes that some node asks for."""
    live = (item for item in api.items(PATH) if "deletionTimestamp" not in item["metadata"])
    return {item["spec"]["source"].get("persistentVolumeName", "") for item in live}
