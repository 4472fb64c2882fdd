"""Unpacks the runtime image, and imports image archives into containerd."""

from __future__ import annotations

import hashlib
import json
import shutil
import subprocess
import tarfile
import threading
import time
import urllib.request
from pathlib import Path

from .build import RUNTIME_IMAGE, TAG
from .config import Config
from .support import fatal, log, request

SOCKET = "/run/k3s/containerd/containerd.sock"
ENDINGS = (".tar", ".tar.zst", ".tar.gz", ".tgz")


def _archives(config: Config) -> list[Path]:
    return sorted(path for path in (config.agent / "images").rglob("*") if path.name.endswith(ENDINGS))


def _decompress(archive: Path) -> subprocess.Popen[bytes]:
    return subprocess.Popen(["zstd", "-dcfq", archive], stdout=subprocess.PIPE)


def _extract_runtime(archive: Path, folder: Path) -> bool:
    manifest, layers = "", list[str]()
    with _decompress(archive) as reader, tarfile.open(fileobj=reader.stdout, mode="r|") as tar:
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


def stage_runtime(config: Config) -> Path:
    """Return the release's bin folder, and point DATA/bin at it."""
    folder = config.data / "data" / f"{TAG}-{hashlib.sha256(RUNTIME_IMAGE.encode()).hexdigest()[:12]}"
    if not folder.exists():
        draft = config.data / "data" / "runtime-draft"
        shutil.rmtree(draft, ignore_errors=True)
        draft.mkdir(parents=True)
        extracted = any(_extract_runtime(archive, draft) for archive in _archives(config))
        if not extracted and not _pull_runtime(config, draft):
            fatal(f"failed to get runtime image {RUNTIME_IMAGE}: no archive holds it and no registry answers")
        draft.rename(folder)
    (config.data / "bin").unlink(missing_ok=True)
    (config.data / "bin").symlink_to(folder / "bin")
    return folder / "bin"


def _import_new(config: Config, programs: Path, seen: dict[Path, tuple[int, int]]) -> None:
    for archive in _archives(config):
        try:
            stamp = (archive.stat().st_size, archive.stat().st_mtime_ns)
        except FileNotFoundError:
            continue
        if seen.get(archive) != stamp:
            seen[archive] = stamp
            command = [str(programs / "ctr"), "-a", SOCKET, "-n", "k8s.io", "images", "import", "-"]
            with _decompress(archive) as reader:
                done = subprocess.run(command, stdin=reader.stdout, capture_output=True, text=True, check=False)
            if done.returncode:
                log(f"Error encountered while importing {archive}: {done.stderr}", "error")
            else:
                log(f"Imported images from {archive}")


def import_all(config: Config, programs: Path) -> None:
    """Import every archive. From v1.32, as upstream since January 2025, go on watching the folder."""
    seen: dict[Path, tuple[int, int]] = {}
    _import_new(config, programs, seen)

    def watch() -> None:
        while True:
            time.sleep(1)
            _import_new(config, programs, seen)

    if not TAG.startswith(("v1.30.", "v1.31.")):
        threading.Thread(target=watch, daemon=True).start()
