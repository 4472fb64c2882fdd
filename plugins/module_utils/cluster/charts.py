"""Reads HelmCharts, and the releases that Helm keeps of them."""

from __future__ import annotations

import base64
import contextlib
import gzip
import hashlib
import io
import json
import re
import tarfile
import zlib
from functools import lru_cache
from typing import Any
from urllib.parse import quote

from ..rules.addons import calico
from ..rules.addons.addons import Chart, Release, not_deployed
from ..rules.findings import Failure
from .api import Api, Object, annotations_of

GROUP = "helm.cattle.io/v1"
ROOT = f"/apis/{GROUP}"
HASH = "helmcharts.helm.cattle.io/configHash"
WORKLOADS = ("Deployment", "DaemonSet", "StatefulSet")
# ansible-core brings it to the controller, but ansible-test also imports this file as if on a node.
with contextlib.suppress(ImportError):
    import yaml

DAMAGE = (
    ValueError,
    KeyError,
    TypeError,
    OSError,
    EOFError,
    StopIteration,
    zlib.error,
    tarfile.TarError,
)


def as_text(document: str | bytes) -> Any:
    """Every scalar stays text, as a version such as 1.10 must."""
    try:
        return yaml.load(document, getattr(yaml, "CBaseLoader", yaml.BaseLoader))
    except yaml.YAMLError as error:
        raise ValueError("it is not YAML") from error


def _chart_yaml(content: str) -> Object:
    with tarfile.open(fileobj=io.BytesIO(base64.b64decode(content))) as archive:
        member = next(each for each in archive if re.fullmatch(r"(\./)?[^/]+/Chart\.yaml", each.name) and each.isfile())
        return dict(as_text(archive.extractfile(member).read()))  # type: ignore[union-attr]


def packaged_version(spec: Object) -> str:
    """A chart that K3s serves itself has its version only in the URL."""
    match = re.search(r"/static/charts/[^/]*?-(v?\d+\.\d+\.\d[^/]*)\.tgz$", spec.get("chart", ""))
    return match.group(1) if match else ""


def _chart(api: Api, item: Object) -> Chart:
    namespace, name, spec = item["metadata"]["namespace"], item["metadata"]["name"], item["spec"]
    override = (api.find(f"{ROOT}/namespaces/{namespace}/helmchartconfigs/{name}") or {}).get("spec", {})
    content = spec.get("chartContent", "").strip()
    try:
        metadata = _chart_yaml(content) if content else {"version": spec.get("version") or packaged_version(spec)}
    except DAMAGE:
        metadata = {"version": "the version in its chartContent, which is damaged"}
    unmanaged = "helmcharts.helm.cattle.io/unmanaged" in annotations_of(item) or "deletionTimestamp" in item["metadata"]
    return Chart(
        namespace=namespace,
        name=name,
        target=spec.get("targetNamespace") or namespace,
        content=hashlib.sha256(content.encode()).hexdigest() if content else "",
        version=metadata.get("version", ""),
        kube_version=metadata.get("kubeVersion", ""),
        policy=override.get("failurePolicy") or spec.get("failurePolicy") or "reinstall",
        driver=spec.get("driver") or "secret",
        managed=not unmanaged,
    )


def find(api: Api, namespace: str, name: str) -> Chart | None:
    item = api.find(f"{ROOT}/namespaces/{quote(namespace, safe='')}/helmcharts/{quote(name, safe='')}")
    return _chart(api, item) if item else None


def every(api: Api) -> list[Chart]:
    return [_chart(api, item) for item in api.items_if_defined(GROUP, "helmcharts")]


def applied_sum(api: Api, name: str) -> str:
    """The checksum of the manifest that a server applied last."""
    addon = api.find(f"/apis/k3s.cattle.io/v1/namespaces/kube-system/addons/{name}") or {}
    return str(addon.get("spec", {}).get("checksum", ""))


def _is_kept(metadata: Object) -> bool:
    annotations = metadata.get("annotations")
    return isinstance(annotations, dict) and annotations.get("helm.sh/resource-policy") == "keep"


@lru_cache(maxsize=32)
def decode(payload: bytes, config_hash: str) -> Release:
    release = json.loads(gzip.decompress(base64.b64decode(payload)))
    workloads, crds = [], []
    for document in re.split(r"^---.*$", release.get("manifest", ""), flags=re.MULTILINE):
        kind = re.search(r"""^kind: *["']?(\w+)""", document, re.MULTILINE)
        if kind and kind[1] in (*WORKLOADS, "CustomResourceDefinition"):
            metadata = as_text(document)["metadata"]
            if kind[1] in WORKLOADS:
                namespace = metadata.get("namespace", "")
                namespace = release["namespace"] if namespace in ("", "null", "~") else namespace
                workloads.append((kind[1], namespace, metadata["name"]))
            elif not _is_kept(metadata):
                crds.append(metadata["name"])
    chart, info = release["chart"]["metadata"], release["info"]
    description = " ".join(info.get("description", "").split())[:300]
    return Release(
        status=info["status"],
        version=chart["version"],
        kube_version=chart.get("kubeVersion", ""),
        description=description,
        config_hash=config_hash,
        workloads=workloads,
        crds=crds,
        calico_version=calico.version_of(release) if chart.get("name") == calico.CHART else "",
    )


def release_of(api: Api, chart: Chart) -> Release | None:
    """The highest revision. It also holds the chart's values, which may be secret, so none of those is kept."""
    in_secret = chart.driver == "secret"
    path = f"/api/v1/namespaces/{chart.target}/{'secrets' if in_secret else 'configmaps'}"
    revisions = list(api.items(path, labelSelector=f"owner=helm,name={chart.name},status!=superseded"))
    if not revisions:
        return None
    try:
        latest = max(revisions, key=lambda each: int(each["metadata"]["labels"]["version"]))
        payload = latest["data"]["release"].encode()
        return decode(base64.b64decode(payload) if in_secret else payload, latest["metadata"]["labels"].get(HASH, ""))
    except DAMAGE:
        raise Failure(not_deployed(chart.name, "Helm's record of its release cannot be read")) from None
