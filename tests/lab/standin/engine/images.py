"""Imports image archives into containerd and pins their images, as upstream's release of the same name does."""

from __future__ import annotations

import contextlib
import json
import math
import subprocess
import tarfile
import threading
import time
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from .build import KUBERNETES, PAUSE_IMAGE, PROGRAM
from .config import Config
from .support import log

SOCKET = "/run/k3s/containerd/containerd.sock"
ENDINGS = (".tar", ".tar.zst", ".tar.gz", ".tgz")
HAS_WATCHER, HAS_CACHE = KUBERNETES >= (1, 32, 0), KUBERNETES >= (1, 33, 1)
OWN_PIN, CRI_PIN = f"io.cattle.{PROGRAM}.pinned", "io.cri-containerd.pinned"
COLLECT = Path("/etc/lab-collect-images")
# The kubelet spares an image for two minutes after it has appeared, unless it was there when the kubelet started.
MINIMUM_AGE = 10


def archives(config: Config) -> list[Path]:
    return sorted(path for path in (config.agent / "images").rglob("*") if path.name.endswith(ENDINGS))


def decompress(archive: Path) -> subprocess.Popen[bytes]:
    return subprocess.Popen(["zstd", "-dcfq", archive], stdout=subprocess.PIPE)


def _ctr(programs: Path, *words: str, stdin: Any = None) -> str:
    command = [str(programs / "ctr"), "-a", SOCKET, "-n", "k8s.io", *words]
    return subprocess.run(command, stdin=stdin, capture_output=True, text=True, check=True).stdout


def _names(archive: Path) -> list[str]:
    with decompress(archive) as reader, tarfile.open(fileobj=reader.stdout, mode="r|") as tar:
        index = next(tar.extractfile(entry) for entry in tar if entry.name == "index.json")
        listed = json.load(index)["manifests"] if index else []
    return [image["annotations"]["io.containerd.image.name"] for image in listed]


def _import(programs: Path, archive: Path) -> bool:
    """Upstream unpacks nothing. That is left to the first container of each image."""
    try:
        with decompress(archive) as reader:
            _ctr(programs, "images", "import", "--no-unpack", "-", stdin=reader.stdout)
        for name in _names(archive):
            _ctr(programs, "images", "label", name, f"{OWN_PIN}=pinned", f"{CRI_PIN}=pinned")
    except subprocess.CalledProcessError as error:
        log(f"Error encountered while importing {archive}: {error.stderr}", "error")
        return False
    log(f"Imported images from {archive}")
    return True


class _Watcher:
    """An archive that the cache lets it skip is not pinned again."""

    def __init__(self, config: Config, programs: Path) -> None:
        self._config, self._programs, self._file = config, programs, config.agent / "images/.cache.json"
        self._cache: dict[str, dict[str, Any]] = {}
        self._seen: dict[Path, tuple[int, int]] = {}
        if HAS_CACHE and self._file.exists():
            self._cache = json.loads(self._file.read_text() or "{}")

    def _save(self) -> None:
        if HAS_CACHE:
            with contextlib.suppress(FileNotFoundError), self._file.open("r+") as file:
                file.truncate()
                json.dump({path: entry for path, entry in self._cache.items() if Path(path).exists()}, file)

    def take(self, archive: Path) -> None:
        with contextlib.suppress(FileNotFoundError):
            found, entry = archive.stat(), self._cache.get(str(archive))
            if self._seen.get(archive) == (found.st_size, found.st_mtime_ns):
                return
            self._seen[archive] = found.st_size, found.st_mtime_ns
            modified = datetime.fromtimestamp(found.st_mtime, UTC)
            if entry and (entry["size"] == found.st_size or modified <= datetime.fromisoformat(entry["modTime"])):
                return
            if _import(self._programs, archive):
                self._cache[str(archive)] = {"size": found.st_size, "modTime": f"{modified:%Y-%m-%dT%H:%M:%SZ}"}
                self._save()

    def watch(self) -> None:
        while True:
            for archive in archives(self._config):
                self.take(archive)
            time.sleep(2)


def import_all(config: Config, programs: Path) -> None:
    for name in _ctr(programs, "images", "list", "--quiet", f'labels."{OWN_PIN}"==pinned').split():
        _ctr(programs, "images", "label", name, f"{OWN_PIN}=", f"{CRI_PIN}=")
    if not HAS_WATCHER:
        for archive in archives(config):
            _import(programs, archive)
        return
    watcher = _Watcher(config, programs)
    # The start goes on as soon as the queue is empty, which is before the last archive has been imported.
    for archive in archives(config)[:-1]:
        watcher.take(archive)
    threading.Thread(target=watcher.watch, daemon=True).start()


def _listed(programs: Path) -> list[list[str]]:
    return [line.split() for line in _ctr(programs, "images", "list").splitlines()[1:]]


def _collect(programs: Path, first_seen: dict[str, float]) -> None:
    rows, now = _listed(programs), time.monotonic()
    used = {PAUSE_IMAGE, *_ctr(programs, "containers", "list").split()}
    kept = {row[2] for row in rows if row[0] in used or f"{CRI_PIN}=pinned" in row[-1]}
    kept |= {row[2] for row in rows if now - first_seen.setdefault(row[2], now) < MINIMUM_AGE}
    if unwanted := [row[0] for row in rows if row[2] not in kept]:
        log(f"Removing images to free bytes: {' '.join(unwanted)}")
        _ctr(programs, "images", "remove", *unwanted)


def collect_on_request(programs: Path) -> None:
    """While the file COLLECT exists, remove what a kubelet on a full disk would: all that is not in use or pinned.

    The real kubelet cannot be used for that, as the lab's containerd is too old to tell it of pins.
    """
    first_seen = {row[2]: -math.inf for row in _listed(programs)}

    def collect() -> None:
        while True:
            if COLLECT.exists():
                with contextlib.suppress(subprocess.CalledProcessError):
                    _collect(programs, first_seen)
            time.sleep(2)

    threading.Thread(target=collect, daemon=True).start()
