"""The add-on charts of a release, packed as RKE2 packs them."""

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


def layer(kubernetes: str) -> oci.Layer:
    files = {f"{name}.yaml": _manifest(name, kubernetes) for name in (*ENABLED, "rke2-cilium")}
    files["rke2-snapshot-validation-webhook.yaml"] = "# This chart is no longer shipped.\n"

    def build(folder: Path) -> None:
        for name, text in files.items():
            (folder / name).write_text(text)

    folder = cached(f"charts-{kubernetes}", fingerprint(repr(files)), build)
    return oci.layer(f"charts-{kubernetes}", {f"charts/{name}": folder / name for name in files})
