"""The chart controller: on one elected server, it keeps a Job for each HelmChart."""

from __future__ import annotations

import hashlib
import json
import time

from . import autoscaler
from .build import HELM_IMAGE, PROGRAM
from .config import Config
from .kube import Kube, Object, keep_doing, path_of

LEASES = "/apis/coordination.k8s.io/v1/namespaces/kube-system/leases"
LEASE_SECONDS = 15
LABEL, HASH = "helmcharts.helm.cattle.io/chart", "helmcharts.helm.cattle.io/configHash"


class Election:
    def __init__(self, kube: Kube, name: str) -> None:
        self._kube, self._name = kube, name
        self._seen, self._since = "", 0.0

    def leads(self) -> bool:
        lease = self._kube.call("GET", f"{LEASES}/{PROGRAM}")
        spec = {"holderIdentity": self._name, "leaseTransitions": int(time.time()) // 4}
        if lease is None:
            self._kube.call("POST", LEASES, {"metadata": {"name": PROGRAM}, "spec": spec})
            return True
        if lease["metadata"]["resourceVersion"] != self._seen:
            self._seen, self._since = lease["metadata"]["resourceVersion"], time.monotonic()
        if lease["spec"]["holderIdentity"] != self._name and time.monotonic() < self._since + LEASE_SECONDS:
            return False
        if lease["spec"] != spec:
            self._kube.call("PUT", f"{LEASES}/{PROGRAM}", {**lease, "spec": spec})
        return True


def _pod(chart: Object, policy: str) -> Object:
    name, spec = chart["metadata"]["name"], chart["spec"]
    target = spec.get("targetNamespace") or chart["metadata"]["namespace"]
    variables = {"NAME": name, "TARGET_NAMESPACE": target, "FAILURE_POLICY": policy}
    volumes: dict[str, Object] = {
        "chart": {"configMap": {"name": f"chart-content-{name}"}},
        "config": {"secret": {"secretName": f"chart-values-{name}"}},
        "tmp": {"emptyDir": {"medium": "Memory"}},
    }
    placement = {}
    if spec.get("bootstrap"):
        variables.update(KUBERNETES_SERVICE_HOST="127.0.0.1", KUBERNETES_SERVICE_PORT="6443")
        placement = {
            "hostNetwork": True,
            "nodeSelector": {"node-role.kubernetes.io/control-plane": "true"},
            "tolerations": [{"key": "node.kubernetes.io/not-ready", "effect": "NoSchedule"}],
        }
    container = {
        "name": "helm",
        "image": HELM_IMAGE,
        "env": [{"name": key, "value": value} for key, value in variables.items()],
        "volumeMounts": [{"name": key, "mountPath": f"/{key}"} for key in volumes],
    }
    return {
        "restartPolicy": "OnFailure",
        "serviceAccountName": f"helm-{name}",
        "containers": [container],
        "volumes": [{"name": key, **source} for key, source in volumes.items()],
        **placement,
    }


def _content(config: Config, spec: Object) -> str:
    """K3s's Jobs fetch their chart from a server. Here the controller hands it to them."""
    file = config.data / "server/static/charts" / spec.get("chart", "").rpartition("/")[2]
    return str(spec.get("chartContent") or file.read_text())


def _sync(kube: Kube, config: Config, chart: Object, override: Object, running: Object | None) -> None:
    name, namespace, spec = chart["metadata"]["name"], chart["metadata"]["namespace"], chart["spec"]
    owner = {"apiVersion": "helm.cattle.io/v1", "kind": "HelmChart", "name": name, "uid": chart["metadata"]["uid"]}

    def owned(api: str, kind: str, prefix: str, **content: object) -> Object:
        metadata = {"name": prefix + name, "namespace": namespace, "labels": {LABEL: name}, "ownerReferences": [owner]}
        return {"apiVersion": api, "kind": kind, "metadata": metadata, **content}

    pod = _pod(chart, override.get("failurePolicy") or spec.get("failurePolicy") or "reinstall")
    values = override.get("valuesContent") or spec.get("valuesContent") or ""
    source = spec.get("chartContent") or spec["chart"]
    digest = "SHA256=" + hashlib.sha256(json.dumps([pod, values, source]).encode()).hexdigest().upper()
    if running and running["spec"]["template"]["metadata"]["annotations"][HASH] == digest:
        return
    template = {"metadata": {"labels": {LABEL: name}, "annotations": {HASH: digest}}, "spec": pod}
    job = owned(
        "batch/v1", "Job", "helm-install-", spec={"backoffLimit": spec.get("backOffLimit", 1000), "template": template}
    )
    if running:
        # A finalizer keeps the old Job, and with it the old chart, without a word.
        if "deletionTimestamp" not in running["metadata"]:
            kube.call("DELETE", path_of(job), {"propagationPolicy": "Foreground"})
        return
    binding = {
        "apiVersion": "rbac.authorization.k8s.io/v1",
        "kind": "ClusterRoleBinding",
        "metadata": {"name": f"helm-{namespace}-{name}"},
        "roleRef": {"kind": "ClusterRole", "name": "cluster-admin", "apiGroup": "rbac.authorization.k8s.io"},
        "subjects": [{"kind": "ServiceAccount", "name": f"helm-{name}", "namespace": namespace}],
    }
    for item in (
        owned("v1", "ServiceAccount", "helm-"),
        binding,
        owned("v1", "ConfigMap", "chart-content-", data={f"{name}.tgz.base64": _content(config, spec)}),
        owned("v1", "Secret", "chart-values-", stringData={"values.yaml": values}),
        job,
    ):
        kube.apply(item)
    kube.call("PATCH", f"{path_of(chart)}/status", {"status": {"jobName": job["metadata"]["name"]}})


def start(config: Config) -> None:
    kube = Kube(config)
    election = Election(kube, config.name)

    def by_name(path: str) -> dict[tuple[str, str], Object]:
        items = (kube.call("GET", path) or {"items": []})["items"]
        return {(item["metadata"]["namespace"], item["metadata"]["name"]): item for item in items}

    def sync() -> None:
        if not election.leads():
            return
        overrides, jobs = by_name("/apis/helm.cattle.io/v1/helmchartconfigs"), by_name("/apis/batch/v1/jobs")
        for (namespace, name), chart in by_name("/apis/helm.cattle.io/v1/helmcharts").items():
            override = overrides.get((namespace, name), {}).get("spec", {})
            _sync(kube, config, chart, override, jobs.get((namespace, f"helm-install-{name}")))
        autoscaler.scale_dns(kube)

    keep_doing(sync, 2)
