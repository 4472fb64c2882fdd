"""Unpacks RKE2's runtime image, from an archive or a registry. Like RKE2, it never looks in containerd."""

from __future__ import annotations

import hashlib
import json
import shutil
import subprocess
import tarfile
import urllib.request
from pathlib import Path

from . import images
from .build import KUBERNETES, RUNTIME_IMAGE, TAG
from .config import Config
from .support import fatal, log, request, write


def _extract_runtime(archive: Path, folder: Path) -> bool:
    manifest, layers = "", list[str]()
    with images.decompress(archive) as reader, tarfile.open(fileobj=reader.stdout, mode="r|") as tar:
        for entry in tar:
            content, digest = tar.extractfile(entry), f"sha256:{Path(entry.name).name}"
            if content is None:
                continue
            if entry.name == "index.json":
                listed = json.load(content)["manifests"]
                found = [item for item in listed if RUNTIME_IMAGE in item.get("annotations", {}).values()]
                if not found:
                    return False
                manifest = found[0]["digest"]
            elif digest == manifest:
                layers = [item["digest"] for item in json.load(content)["layers"]]
            elif digest in layers:
                subprocess.run(["tar", "--zstd", "-xC", folder], input=content.read(), check=True)
                layers.remove(digest)
                if not layers:
                    return True
    return False


def _pull_runtime(config: Config, folder: Path) -> bool:
    repository = f"{config.mirror}/v2/rancher/rke2-runtime"
    try:
        for layer in request(f"{repository}/manifests/{TAG}")["layers"]:
            with urllib.request.urlopen(f"{repository}/blobs/{layer['digest']}") as blob:
                subprocess.run(["tar", "--zstd", "-xC", folder], input=blob.read(), check=True)
    except (OSError, ValueError):
        return False
    return True


def stage(config: Config) -> Path:
    """Return the release's bin folder, and point DATA/bin at it."""
    digest = hashlib.sha256(RUNTIME_IMAGE.removeprefix("docker.io/").encode()).hexdigest()
    folder = config.data / "data" / f"{TAG}-{digest[:12]}"
    marks = ["bin", "charts", *([".extracted"] if KUBERNETES >= (1, 33, 6) else [])]
    if all((folder / name).exists() for name in marks):
        log(f"Runtime image {RUNTIME_IMAGE} bin and charts directories already exist; skipping extract")
    else:
        shutil.rmtree(folder, ignore_errors=True)
        draft = config.data / "data" / "runtime-draft"
        shutil.rmtree(draft, ignore_errors=True)
        draft.mkdir(parents=True)
        extracted = any(_extract_runtime(archive, draft) for archive in images.archives(config))
        if not extracted and not _pull_runtime(config, draft):
            fatal(f"failed to get runtime image {RUNTIME_IMAGE}: no archive holds it and no registry answers")
        if ".extracted" in marks:
            write(draft / ".extracted", RUNTIME_IMAGE)
        draft.rename(folder)
    (config.data / "bin").unlink(missing_ok=True)
    (config.data / "bin").symlink_to(folder / "bin")
    return folder / "bin"
