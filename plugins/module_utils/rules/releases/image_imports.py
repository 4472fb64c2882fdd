"""How the service imports image archives, and where RKE2 looks for its runtime."""

from __future__ import annotations

import hashlib
import time
from dataclasses import dataclass
from typing import Any, Iterable, Mapping

from .versions import Version

# By minor version, the first patch that reads agent/images/.cache.json. Later minor versions all do.
_FIRST_WITH_CACHE = {30: 13, 31: 9, 32: 5, 33: 1}


@dataclass(frozen=True)
class Archive:
    """`path` is where the service finds it. `source` is where it waits until then, if it was staged."""

    path: str
    size: int
    mtime: int
    images: list[str]
    source: str = ""


def has_cache(release: Version) -> bool:
    return release.minor >= min(_FIRST_WITH_CACHE) and release.patch >= _FIRST_WITH_CACHE.get(release.minor, 0)


def cache_entries(archives: Iterable[Archive]) -> dict[str, Any]:
    """The service skips an archive that has such an entry. Releases from mid-2026 on also want its `images`."""

    def entry(archive: Archive) -> dict[str, Any]:
        modified = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(archive.mtime))
        return {"size": archive.size, "modTime": modified, "images": archive.images}

    return {archive.path: entry(archive) for archive in archives}


def full_name(name: str) -> str:
    """As containerd stores the names that Docker abbreviates."""
    host, slash, path = name.partition("/")
    if not slash or not ("." in host or ":" in host or host == "localhost"):
        host, path = "docker.io", name
    if host not in ("docker.io", "index.docker.io"):
        return name
    return f"docker.io/{path}" if "/" in path else f"docker.io/library/{path}"


def names_in_index(file_name: str, document: Any) -> set[str]:
    """The images that an archive lists: Docker's in manifest.json, and an OCI layout in index.json."""
    if file_name == "manifest.json":
        names = [name for image in document for name in image.get("RepoTags") or ()]
    else:
        names = [image.get("annotations", {}).get("io.containerd.image.name") for image in document["manifests"]]
    return {full_name(name) for name in names if name}


def repository(name: str) -> str:
    return name.partition("@")[0] if "@" in name else name.rpartition(":")[0]


def further_names(digests: Mapping[str, str], registry: str) -> dict[str, str]:
    """The names that the service's own import adds, each with the name that it copies.

    Pods may ask for an image by its digest, and with system-default-registry they ask under that registry.
    """
    found = {}
    for name, digest in digests.items():
        for each in (name, f"{registry}/{name.partition('/')[2]}" if name.startswith("docker.io/") else name):
            found[each] = found[f"{repository(each)}@{digest}"] = name
    return {further: name for further, name in found.items() if further != name}


def runtime_folder(tag: str) -> str:
    """Its name in DATA_DIR/data, unless `runtime-image` is set or system-default-registry has a path."""
    return f"{tag}-{hashlib.sha256(f'rancher/rke2-runtime:{tag}'.encode()).hexdigest()[:12]}"
