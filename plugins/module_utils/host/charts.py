"""The add-ons that the running release ships, and that this server has not disabled."""

from __future__ import annotations

import hashlib
import re
import time
from pathlib import Path

from ..rules.addons.addons import Bundled, Manifest
from ..rules.findings import Failure, Finding, NotYet
from . import system
from .installation import Installation

_CONTENT = re.compile(rb"""^\s*["']?chartContent["']?:\s*["']?([A-Za-z0-9+/=]+)""", re.MULTILINE)
_PROVABLE = re.compile(r"^kind: *(Deployment|DaemonSet|HelmChart) *$", re.MULTILINE)
PACKAGED = "ccm coredns gateway-api-crd local-storage metrics-server/* rolebindings runtimes traefik"
ALWAYS_WRITTEN, WRITING_SECONDS = "rolebindings.yaml", 1


def _content_sum(manifest: bytes) -> str:
    """Empty for a file of comments, which is how RKE2 retires or deselects some charts."""
    match = _CONTENT.search(manifest)
    return hashlib.sha256(match.group(1)).hexdigest() if match else ""


def enabled(installed: Installation) -> list[Bundled]:
    """RKE2 copies every chart to server/manifests at each start, and then deletes those that are disabled."""
    if installed.distribution.is_one_program:
        return []
    folder = installed.runtime.parent / "charts"
    sources, found = sorted(folder.glob("*.yaml")), []
    if not sources:
        raise Failure(Finding("host-error", str(folder), f"{folder} holds no charts, so no add-on can be proven."))
    for source in sources:
        copy = installed.data / "server/manifests" / source.name
        try:
            manifest = b"" if Path(f"{copy}.skip").exists() else copy.read_bytes()
        except FileNotFoundError:
            continue
        shipped, copied = _content_sum(source.read_bytes()), _content_sum(manifest)
        if shipped and copied:
            found.append(Bundled(source.stem, shipped, copied, hashlib.sha256(manifest).hexdigest()))
    return found


def _written(installed: Installation) -> dict[Path, float]:
    folder = installed.data / "server/manifests"
    return {path: path.stat().st_mtime for name in PACKAGED.split() for path in sorted(folder.glob(f"{name}.yaml"))}


def drop_packaged(installed: Installation) -> None:
    """Those that K3s wrote together at its last start. An older release writes its own, and would apply the rest."""
    written = _written(installed)
    marks = [path for path in written if path.name == ALWAYS_WRITTEN]
    for path in sorted(written, key=marks.__contains__) if marks else []:
        if abs(written[path] - written[marks[0]]) < WRITING_SECONDS:
            path.unlink()


def packaged(installed: Installation) -> list[Manifest]:
    """K3s writes its manifests anew some time after each start, and no other copy of them exists outside the binary."""
    if not installed.distribution.is_one_program:
        return []
    folder, started = installed.data / "server/manifests", system.started_at(installed.unit)
    written, skipped = _written(installed), {path.stem for path in folder.rglob("*.skip")}
    fresh = [path for path in written if written[path] >= started]
    if not fresh or 0 <= time.time() - max(written.values()) < WRITING_SECONDS:
        problem = f"K3s has not written its add-ons to {folder} since it started."
        raise NotYet(Finding("addon-not-deployed", "manifests", problem, f"read `journalctl -u {installed.unit}`."))
    found = []
    for path in [path for path in fresh if path.name not in skipped]:
        content = path.read_bytes()
        documents = re.split(r"(?m)^---.*$", content.decode(errors="replace"))
        found.append(
            Manifest(path.stem, hashlib.sha256(content).hexdigest(), list(filter(_PROVABLE.search, documents)))
        )
    return found
