"""Longhorn's manager: moves the volumes on, and tells the API of it late."""

from __future__ import annotations

import time
from collections import deque
from collections.abc import Iterator

from . import api, longhorn_claims, longhorn_nodes
from .api import Object
from .csi import DRIVER
from .longhorn_claims import ATTACHMENTS, VOLUME_BYTES
from .longhorn_nodes import BUDGETS, NAMESPACE, PODS
from .volume import Surroundings, Volume

# Replicas and engines lag a little. A volume's robustness is copied from those, and lags more.
STATUS_LAG, ROBUSTNESS_LAG = 2, 8
REBUILD_SECONDS = 6
Picture = dict[tuple[str, str], Object]


class Longhorn:
    def __init__(self, version: str) -> None:
        self._version = version
        self._root = f"/apis/longhorn.io/{version}/namespaces/{NAMESPACE}"
        self._volumes: dict[str, Volume] = {}
        self._history: deque[tuple[float, Picture]] = deque(maxlen=3 * ROBUSTNESS_LAG)
        self._published: Picture = {}

    def _apply(self, kind: str, name: str, part: str, content: Object) -> Object:
        path = f"{self._root}/{kind.lower()}s/{name}{'/status' if part == 'status' else ''}"
        item = {"apiVersion": f"longhorn.io/{self._version}", "kind": kind, "metadata": {"name": name}, part: content}
        if part == "spec" and "volumeName" in content:
            labels = {"longhornvolume": content["volumeName"], "longhornnode": content["nodeID"]}
            item["metadata"] = {"name": name, "labels": labels}
        return dict(api.call("APPLY", path, item) or {})

    def _read(self) -> None:
        self._nodes, self._pods = api.by_name("/api/v1/nodes"), api.by_name(PODS)
        self._budgets = api.by_name(BUDGETS)
        self._specs, self._own_nodes = api.by_name(f"{self._root}/volumes"), api.by_name(f"{self._root}/nodes")
        self._settings = {name: item["value"] for name, item in api.by_name(f"{self._root}/settings").items()}
        self._tickets = api.by_name(f"{self._root}/volumeattachments") if self._version == "v1beta2" else {}
        self._attachments = [each for each in api.items(ATTACHMENTS) if each["spec"]["attacher"] == DRIVER]
        claims = api.items("/api/v1/persistentvolumeclaims")
        self._claims = {
            f"pvc-{c['metadata']['uid']}": c for c in claims if c["spec"].get("storageClassName") == "longhorn"
        }
        self._cordoned = [name for name, node in self._nodes.items() if node["spec"].get("unschedulable")]
        self._managers = {
            name: self._pods[f"instance-manager-{name}"]["status"]["containerStatuses"][0]["containerID"]
            for name, node in self._nodes.items()
            if api.is_live(node) and api.is_live(self._pods.get(f"instance-manager-{name}"))
        }

    def _app(self, name: str) -> dict[str, Object]:
        pods = (pod for pod in self._pods.values() if pod["metadata"]["labels"].get("app") == name)
        return {pod["spec"]["nodeName"]: pod for pod in pods if api.is_live(pod)}

    def _tend_nodes(self) -> None:
        for name, pod in self._pods.items():
            if api.has_ended(pod) and "longhorn.io/component" in pod["metadata"]["labels"]:
                api.call("DELETE", f"{PODS}/{name}")
        policy = self._settings.get("node-drain-policy", "")
        protected = [n for n in self._managers if n not in self._cordoned and f"instance-manager-{n}" in self._budgets]
        for node in self._app("longhorn-manager"):
            name, labels = f"instance-manager-{node}", longhorn_nodes.manager_labels(node)
            if name not in self._pods and node not in self._cordoned:
                longhorn_nodes.start_pod(
                    name, labels, self._apply("InstanceManager", name, "spec", {"nodeID": node}), node
                )
            free = node in self._cordoned and longhorn_nodes.may_drain(node, self._volumes.values(), policy, protected)
            longhorn_nodes.keep_budget(name, labels, self._budgets, wanted=node in self._managers and not free)
        in_use = any(volume.node for volume in self._volumes.values())
        longhorn_nodes.keep_budget("csi-attacher", {"app": "csi-attacher"}, self._budgets, wanted=in_use)

    def _share(self, name: str, *, wanted: bool) -> list[str]:
        """Keep the volume's share manager, and return its node."""
        pod_name = f"share-manager-{name}"
        pod = self._pods.get(pod_name)
        if wanted and pod is None:
            labels = {"longhorn.io/component": "share-manager", "longhorn.io/share-manager": name}
            longhorn_nodes.start_pod(pod_name, labels, self._apply("ShareManager", name, "spec", {}))
        elif pod and not wanted:
            api.call("DELETE", f"{PODS}/{pod_name}")
        return [pod["spec"]["nodeName"]] if pod and api.is_live(pod) else []

    def _surroundings(self, item: Object) -> Surroundings:
        tags = set(item["spec"].get("nodeSelector") or ())
        eligible = [
            name
            for name, node in self._own_nodes.items()
            if node["spec"]["allowScheduling"] and tags <= set(node["spec"].get("tags") or ())
            if name in self._managers and name not in self._cordoned
        ]
        seconds = float(item["metadata"].get("annotations", {}).get("lab.invalid/rebuild-seconds", REBUILD_SECONDS))
        wanted = item["spec"]["numberOfReplicas"]
        return Surroundings(self._managers, eligible, self._cordoned, self._settings, wanted, seconds)

    def _tend_volume(self, name: str, item: Object) -> Iterator[tuple[tuple[str, str], Object]]:
        volume, around, spec = self._volumes.setdefault(name, Volume(name)), self._surroundings(item), item["spec"]
        attachments = [each for each in self._attachments if each["spec"]["source"]["persistentVolumeName"] == name]
        attacher_runs = bool(self._app("csi-attacher"))
        asking = [
            a["spec"]["nodeName"] for a in attachments if "deletionTimestamp" not in a["metadata"] or not attacher_runs
        ]
        shared = spec["accessMode"] == "rwx" and not spec["migratable"]
        tickets = self._share(name, wanted=bool(asking)) if shared else list(asking)
        tickets += [
            each["nodeID"] for each in self._tickets.get(name, {}).get("spec", {}).get("attachmentTickets", {}).values()
        ]
        if not volume.replicas and (tickets or spec["dataLocality"] != "strict-local"):
            for node in tickets[:1] if spec["dataLocality"] == "strict-local" else around.eligible[: around.wanted]:
                volume.add_replica(node)
        if spec["dataLocality"] == "strict-local":
            tickets = [node for node in tickets if node == volume.replicas[0].node]
        volume.step(tickets, around, migratable=spec["migratable"])
        for each in attachments if attacher_runs else ():
            node = each["spec"]["nodeName"]
            anywhere = spec["accessMode"] == "rwx" and volume.state == "attached" and node in asking
            longhorn_claims.answer(each, served=anywhere or (volume.node == node and not shared))
        if shared:
            state = "running" if volume.state == "attached" else "starting" if asking else "stopped"
            yield ("ShareManager", name), {"spec": {}, "status": {"state": state}}
        yield from self._describe(volume, around)

    def _describe(self, volume: Volume, around: Surroundings) -> Iterator[tuple[tuple[str, str], Object]]:
        claim = self._claims[volume.name]["metadata"]
        status = {
            "state": volume.state,
            "currentNodeID": volume.node,
            "robustness": volume.robustness(around.wanted),
            "kubernetesStatus": {"namespace": claim["namespace"], "pvcName": claim["name"], "pvName": volume.name},
        }
        yield ("Volume", volume.name), {"status": status}
        running = [each for each in volume.replicas if each.manager]
        addresses = {each.name: f"10.42.0.1:{10000 + number}" for number, each in enumerate(running)}
        rebuilds = {
            f"tcp://{addresses[each.name]}": {
                "isRebuilding": True,
                "state": "in_progress",
                "progress": min(99, int(100 * (time.monotonic() - each.rebuilding_since) / around.rebuild_seconds)),
            }
            for each in running
            if each.rebuilding_since
        }
        engine = {
            "currentState": "running" if volume.node else "stopped",
            "replicaModeMap": {each.name: "WO" if each.rebuilding_since else "RW" for each in running},
            "currentReplicaAddressMap": addresses,
            "rebuildStatus": rebuilds,
        }
        spec = {"volumeName": volume.name, "nodeID": volume.node, "active": True}
        yield ("Engine", f"{volume.name}-e-0"), {"spec": spec, "status": {key: v for key, v in engine.items() if v}}
        for each in volume.replicas:
            data = {**spec, "nodeID": each.node, "healthyAt": each.healthy_at, "failedAt": each.failed_at}
            yield (
                ("Replica", each.name),
                {"spec": data, "status": {"currentState": "running" if each.manager else "stopped"}},
            )

    def _publish(self) -> None:
        def as_of(lag: float) -> Picture:
            return next((seen for when, seen in reversed(self._history) if when < time.monotonic() - lag), {})

        picture, older = dict(as_of(STATUS_LAG)), as_of(ROBUSTNESS_LAG)
        for key in [key for key in picture if key[0] == "Volume"]:
            robustness = older[key]["status"]["robustness"] if key in older else "unknown"
            picture[key] = {"status": {**picture[key]["status"], "robustness": robustness}}
        for (kind, name), parts in picture.items():
            for part, content in parts.items():
                if self._published.get((kind, name), {}).get(part) != content:
                    self._apply(kind, name, part, content)
            self._published[kind, name] = parts
        for kind, name in set(self._published) - set(picture) if picture else ():
            api.call("DELETE", f"{self._root}/{kind.lower()}s/{name}")
            del self._published[kind, name]

    def tick(self) -> None:
        self._read()
        for claim in self._claims.values():
            if not claim["spec"].get("volumeName"):
                longhorn_claims.provision(claim, lambda volume, spec: self._apply("Volume", volume, "spec", spec))
        for name in set(self._specs) - set(self._claims):
            self._volumes.pop(name, None)
            self._share(name, wanted=False)
            for path in (f"{self._root}/volumes", f"{self._root}/volumeattachments", "/api/v1/persistentvolumes"):
                api.call("DELETE", f"{path}/{name}")
        for each in self._attachments:
            if each["spec"]["source"]["persistentVolumeName"] not in self._claims:
                longhorn_claims.answer(each, served=False)
        picture: Picture = {}
        for name in set(self._specs) & set(self._claims):
            picture.update(self._tend_volume(name, self._specs[name]))
        self._tend_nodes()
        managers = self._app("longhorn-manager")
        for name, node in self._nodes.items():
            held = sum(each.node == name for volume in self._volumes.values() for each in volume.replicas)
            status = longhorn_nodes.status(self._version, node, managers.get(name), held * VOLUME_BYTES)
            picture["Node", name] = {"status": status}
        self._history.append((time.monotonic(), picture))
        self._publish()
