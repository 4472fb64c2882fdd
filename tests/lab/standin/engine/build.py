"""Which release this program is."""

from __future__ import annotations

import json
import pkgutil

_BUILD = json.loads(pkgutil.get_data("engine", "build.json") or "")

RELEASE: str = _BUILD["release"]
FAULT: str = _BUILD["fault"]
KUBERNETES = tuple(map(int, RELEASE[1:].partition("+")[0].split(".")))
IS_K3S = "k3s" in RELEASE
PROGRAM = "k3s" if IS_K3S else "rke2"
SUPERVISOR_PORT = 9345
TAG = RELEASE.replace("+", "-")
RUNTIME_IMAGE = f"docker.io/rancher/rke2-runtime:{TAG}"
KUBERNETES_IMAGE = f"docker.io/rancher/hardened-kubernetes:{TAG}-build20250101"
ETCD_IMAGE = "docker.io/rancher/hardened-etcd:v3.5.16-k3s1-build20250101"
HELM_IMAGE = "docker.io/rancher/klipper-helm:v0.9.5-build20250101"
PAUSE_IMAGE = "docker.io/rancher/mirrored-pause:3.6"
