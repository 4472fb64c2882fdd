"""The add-ons of a release, packed as RKE2 and K3s pack them."""

from __future__ import annotations

import base64
import gzip
import io
import tarfile
from collections.abc import Mapping
from pathlib import Path

import yaml

from . import oci
from .places import LAB
from .support import cached, fingerprint

SOURCES = LAB / "charts"
ENABLED = ("rke2-canal", "rke2-coredns", "rke2-snapshot-controller-crd")


def pack(name: str, version: str, templates: Mapping[str, str], **metadata: str) -> str:
    """The value of a HelmChart's chartContent."""
    files = {f"templates/{file}": text for file, text in templates.items()}
    files["Chart.yaml"] = yaml.safe_dump({"apiVersion": "v2", "name": name, "version": version, **metadata})
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as archive:
        for path, text in files.items():
            oci.add_file(archive, f"{name}/{path}", text.encode())
    return base64.b64encode(gzip.compress(buffer.getvalue(), mtime=0)).decode()


def _manifest(name: str, kubernetes: str) -> str:
    # As upstream, a chart whose own version stays is still stamped with each release's Kubernetes version.
    version = "4.0.002" if name.endswith("-crd") else f"{kubernetes}00"
    templates = {path.name: path.read_text() for path in sorted((SOURCES / name).glob("*"))}
    content = pack(name, version, templates, appVersion=kubernetes[2:], kubeVersion=f">= v{kubernetes}")
    annotations = {"helm.cattle.io/chart-url": f"https://lab.invalid/assets/{name}/{name}-{version}.tgz"}
    chart = {
        "apiVersion": "helm.cattle.io/v1",
        "kind": "HelmChart",
        "metadata": {"name": name, "namespace": "kube-system", "annotations": annotations},
        "spec": {"bootstrap": not name.endswith("-crd"), "chartContent": content},
    }
    return yaml.safe_dump(chart)


def _layer(name: str, files: Mapping[str, str]) -> oci.Layer:
    def build(folder: Path) -> None:
        for path, text in files.items():
            (folder / Path(path).name).write_text(text)

    folder = cached(name, fingerprint(repr(files)), build)
    return oci.layer(name, {path: folder / Path(path).name for path in files})


def layer(kubernetes: str) -> oci.Layer:
    files = {f"charts/{name}.yaml": _manifest(name, kubernetes) for name in (*ENABLED, "rke2-cilium")}
    files["charts/rke2-snapshot-validation-webhook.yaml"] = "# This chart is no longer shipped.\n"
    return _layer(f"charts-{kubernetes}", files)


def k3s_layer(kubernetes: str) -> oci.Layer:
    """Traefik's chart changes only with the minor version, and its image with each. The others are plain manifests."""
    minor = kubernetes.split(".")[1]
    version, metadata = f"{minor}.0.1+up{minor}.0.0", {"name": "traefik", "namespace": "kube-system"}
    spec = {"chart": f"https://%{{KUBERNETES_API}}%/static/charts/traefik-{version}.tgz"}
    spec["valuesContent"] = f'image:\n  repository: "rancher/mirrored-library-traefik"\n  tag: "3.{kubernetes[2:]}"'
    traefik = {"apiVersion": "helm.cattle.io/v1", "kind": "HelmChart", "metadata": metadata, "spec": spec}
    coredns = yaml.safe_load((SOURCES / "rke2-coredns/deployment.yaml").read_text())
    coredns["metadata"] = {**metadata, "name": "coredns"}
    pod = coredns["spec"]["template"]["spec"]
    pod["containers"][0]["image"] = f"rancher/mirrored-coredns-coredns:{kubernetes}"
    # K3s runs one replica, and keeps it from no node.
    del pod["affinity"]
    beside_coredns = yaml.safe_load_all((SOURCES / "rke2-coredns/service.yaml").read_text())
    account = {"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {**metadata, "name": "metrics-server"}}
    templates = {"deployment.yaml": (SOURCES / "traefik/deployment.yaml").read_text()}
    files = {
        "manifests/traefik.yaml": yaml.safe_dump(traefik),
        "manifests/coredns.yaml": yaml.safe_dump_all([*beside_coredns, coredns]),
        "manifests/rolebindings.yaml": yaml.safe_dump({**account, "metadata": {**metadata, "name": "k3s"}}),
        "manifests/metrics-server/resource-reader.yaml": yaml.safe_dump(account),
        f"static/charts/traefik-{version}.tgz": pack("traefik", version, templates),
    }
    if int(minor) > 32:
        files["manifests/runtimes.yaml"] = yaml.safe_dump({**account, "metadata": {**metadata, "name": "runtimes"}})
    return _layer(f"k3s-add-ons-{kubernetes}", files)
