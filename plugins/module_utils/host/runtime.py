"""Unpacks a release's programs while the old one runs. At its start, RKE2 might even have to download them."""

from __future__ import annotations

import contextlib
import json
import shutil
import subprocess
import tempfile
from pathlib import Path, PurePosixPath
from typing import Any

from ..rules.findings import Failure
from ..rules.releases import image_imports
from ..rules.releases.versions import Version
from . import archive_files, images, system
from .installation import Installation

UNPACK_SECONDS = 300


def _staged(installed: Installation, target: Version) -> Path:
    """Not yet in DATA/data, from which newer releases delete the others' folders at each start."""
    return installed.store / target.tag / "staged/runtime"


def _layers(installed: Installation, digest: str) -> list[dict[str, Any]]:
    """Of an image for several platforms, containerd has only the manifest for this one."""
    document = json.loads(system.attempt(images.ctr(installed, "content", "get", digest)) or "{}")
    found = [document.get("layers", []), *(_layers(installed, x["digest"]) for x in document.get("manifests", ()))]
    usable = [layers for layers in found if layers]
    return list(usable[0]) if len(usable) == 1 else []


def _extract(installed: Installation, layer: dict[str, Any], folder: Path) -> None:
    with tempfile.TemporaryFile(dir=folder) as file:
        command = images.ctr(installed, "content", "get", layer["digest"])
        subprocess.run(command, stdout=file, stderr=subprocess.DEVNULL, timeout=images.IMPORT_SECONDS, check=True)
        file.seek(0)
        for member, content in archive_files.members(archive_files.blocks(file, layer["mediaType"])):
            path = PurePosixPath(member.name.lstrip("/"))
            if member.isdir() or path.parts[0] not in ("bin", "charts"):
                continue
            if content is None or ".." in path.parts or path.name.startswith(".wh."):
                raise ValueError(f"{path} is not a plain file")
            system.write(folder / path, content.read(), member.mode & 0o755, label_of=folder / path)


def stage(installed: Installation, target: Version) -> None:
    """Where this cannot be done, RKE2 does it itself."""
    folder, running = _staged(installed, target), installed.runtime.parent.name
    has_usual_name = running == image_imports.runtime_folder(running.rpartition("-")[0])
    if folder.exists() or not has_usual_name or not images.containerd_runs():
        return
    name = f"{images.registry(installed)}/rancher/rke2-runtime:{target.tag}"
    image, draft = images.present(installed).get(name), folder.with_name("runtime-draft")
    shutil.rmtree(draft, ignore_errors=True)
    with contextlib.suppress(Failure, subprocess.SubprocessError, *archive_files.UNREADABLE):
        draft.mkdir(parents=True)
        for layer in _layers(installed, image.digest) if image else ():
            _extract(installed, layer, draft)
        if (draft / "bin").is_dir() and (draft / "charts").is_dir():
            system.replace(draft / ".extracted", name.encode(), 0o644)
            draft.rename(folder)
    shutil.rmtree(draft, ignore_errors=True)


def put_in_place(installed: Installation, target: Version) -> None:
    folder = installed.data / "data" / image_imports.runtime_folder(target.tag)
    if _staged(installed, target).exists():
        system.link_tree(_staged(installed, target), folder)
        system.attempt(["restorecon", "-R", folder])


def unpack_k3s(installed: Installation, program: Path) -> None:
    """Any of its tools makes K3s unpack itself. That also moves the CNI plugins' links, so staging is too early."""
    system.attempt([program, "--data-dir", installed.data, "ctr", "--version"], UNPACK_SECONDS)
