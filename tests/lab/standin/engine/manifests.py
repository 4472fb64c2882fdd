"""Copies the release's add-ons to server/manifests, and applies the files there."""

from __future__ import annotations

import hashlib
from pathlib import Path

import yaml

from .build import IS_K3S
from .config import Config
from .kube import Kube, Object, keep_doing, path_of
from .support import until, write

KINDS = {"Addon": "k3s.cattle.io", "HelmChart": "helm.cattle.io", "HelmChartConfig": "helm.cattle.io"}
PERIOD = 15


def _definition(kind: str, group: str) -> Object:
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    version = {"name": "v1", "served": True, "storage": True, "schema": schema, "subresources": {"status": {}}}
    names = {"kind": kind, "plural": f"{kind.lower()}s"}
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": f"{names['plural']}.{group}"},
        "spec": {"group": group, "scope": "Namespaced", "names": names, "versions": [version]},
    }


def _define_kinds(kube: Kube) -> bool:
    for definition in (_definition(kind, group) for kind, group in KINDS.items()):
        if kube.call("GET", path_of(definition)) is None:
            kube.apply(definition)
    return True


def copy_files(config: Config, release: Path) -> None:
    for source in release.glob("charts/*.yaml"):
        chart = yaml.safe_load(source.read_bytes())
        if chart:
            chart["spec"]["set"] = {"global.rke2DataDir": str(config.data)}
        write(config.data / "server/manifests" / source.name, yaml.safe_dump(chart) if chart else source.read_text())
    for source in [*release.glob("manifests/**/*.yaml"), *release.glob("static/charts/*")]:
        write(config.data / "server" / source.relative_to(release), source.read_text())


def _disabled(config: Config) -> set[str]:
    given = config.values.get("disable", [])
    names = {name.strip() for item in (given if isinstance(given, list) else [given]) for name in item.split(",")}
    return names | {f"rke2-{cni}" for cni in ("canal", "cilium") if cni != config.values.get("cni", "canal")}


def start(config: Config, release: Path) -> None:
    kube, applied = Kube(config), dict[Path, bytes]()
    until("the add-ons' kinds", lambda: _define_kinds(kube))
    # RKE2 has copied its own before etcd started.
    if IS_K3S:
        copy_files(config, release)

    def deploy() -> None:
        for path in sorted((config.data / "server/manifests").rglob("*.yaml")):
            content = path.read_bytes()
            objects = list(filter(None, yaml.safe_load_all(content)))
            addon = {
                "apiVersion": "k3s.cattle.io/v1",
                "kind": "Addon",
                "metadata": {"name": path.stem, "namespace": "kube-system"},
                "spec": {"source": str(path), "checksum": hashlib.sha256(content).hexdigest()},
            }
            if {path.stem, path.parent.name} & _disabled(config):
                for item in [*objects, addon]:
                    kube.call("DELETE", path_of(item))
                path.unlink()
            elif applied.get(path) != content and not Path(f"{path}.skip").exists():
                for item in [*objects, addon]:
                    kube.apply(item)
                applied[path] = content

    keep_doing(deploy, PERIOD)
