"""Writes container images as an OCI archive, without a container engine."""

from __future__ import annotations

import hashlib
import io
import json
import tarfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any

import zstandard

from .places import LAB
from .support import cached, fingerprint

MEDIA = "application/vnd.oci.image"


@dataclass(frozen=True)
class Layer:
    blob: Path
    digest: str
    unpacked_digest: str


@dataclass(frozen=True)
class Image:
    name: str
    layers: Sequence[Layer]
    command: Sequence[str] = ()


def _digest(data: bytes) -> str:
    return f"sha256:{hashlib.sha256(data).hexdigest()}"


def add_file(archive: tarfile.TarFile, name: str, data: bytes, mode: int = 0o644) -> None:
    entry = tarfile.TarInfo(name)
    entry.size, entry.mode = len(data), mode
    archive.addfile(entry, io.BytesIO(data))


def layer(name: str, files: Mapping[str, Path | str]) -> Layer:
    """A layer of programs (given as paths) and symbolic links (given as strings)."""

    def build(folder: Path) -> None:
        buffer = io.BytesIO()
        with tarfile.open(fileobj=buffer, mode="w") as archive:
            for parent in sorted({str(parent) for path in files for parent in PurePosixPath(path).parents} - {"."}):
                entry = tarfile.TarInfo(parent)
                entry.type, entry.mode = tarfile.DIRTYPE, 0o755
                archive.addfile(entry)
            for path, source in files.items():
                if isinstance(source, Path):
                    add_file(archive, path, source.read_bytes(), 0o755)
                else:
                    entry = tarfile.TarInfo(path)
                    entry.type, entry.linkname = tarfile.SYMTYPE, source
                    archive.addfile(entry)
        packed = zstandard.ZstdCompressor(level=1, threads=-1).compress(buffer.getvalue())
        (folder / "blob").write_bytes(packed)
        (folder / "digests").write_text(f"{_digest(packed)} {_digest(buffer.getvalue())}")

    ours = [source for source in files.values() if isinstance(source, Path) and LAB in source.parents]
    key = fingerprint(repr(files).replace(str(LAB), ""), *ours)
    folder = cached(f"layer-{name}", key, build)
    return Layer(folder / "blob", *(folder / "digests").read_text().split())


def _documents(images: Sequence[Image]) -> tuple[list[dict[str, Any]], dict[str, bytes]]:
    """A reference to each image's manifest, and the manifests and configurations by digest."""
    documents: dict[str, bytes] = {}

    def describe(kind: str, document: Mapping[str, Any]) -> dict[str, Any]:
        data = json.dumps(document).encode()
        documents[_digest(data)] = data
        return {"mediaType": f"{MEDIA}.{kind}.v1+json", "digest": _digest(data), "size": len(data)}

    manifests = []
    for image in images:
        config = {
            "architecture": "amd64",
            "os": "linux",
            "config": {"Env": ["PATH=/bin"], "Cmd": list(image.command), "Labels": {"name": image.name}},
            "rootfs": {"type": "layers", "diff_ids": [item.unpacked_digest for item in image.layers]},
        }
        layers = [
            {"mediaType": f"{MEDIA}.layer.v1.tar+zstd", "digest": item.digest, "size": item.blob.stat().st_size}
            for item in image.layers
        ]
        manifest = describe("manifest", {"schemaVersion": 2, "config": describe("config", config), "layers": layers})
        manifests.append({**manifest, "annotations": {"io.containerd.image.name": image.name}})
    return manifests, documents


def write_registry(root: Path, images: Sequence[Image]) -> dict[str, Path]:
    """Lay the images out as a registry serves them, and return each folder under its URL path."""
    manifests, documents = _documents(images)
    for image, manifest in zip(images, manifests, strict=True):
        repository, _, tag = image.name.partition("/")[2].partition(":")
        for kind in ("manifests", "blobs"):
            (root / repository / kind).mkdir(parents=True, exist_ok=True)
            for digest, data in documents.items():
                (root / repository / kind / digest).write_bytes(data)
        (root / repository / "manifests" / tag).write_bytes(documents[manifest["digest"]])
        for item in image.layers:
            (root / repository / "blobs" / item.digest).symlink_to(item.blob)
    return {f"/v2/{folder.relative_to(root)}": folder for folder in root.glob("rancher/*/*")}


def write_archive(path: Path, images: Sequence[Image]) -> None:
    """Write a .tar.zst in which the index and manifests precede the layers, so that one pass can read it."""
    manifests, documents = _documents(images)
    with (
        zstandard.ZstdCompressor(level=1).stream_writer(path.open("wb")) as stream,
        tarfile.open(fileobj=stream, mode="w|") as archive,
    ):
        add_file(archive, "oci-layout", b'{"imageLayoutVersion": "1.0.0"}')
        add_file(archive, "index.json", json.dumps({"schemaVersion": 2, "manifests": manifests}).encode())
        blobs = {item.digest: item.blob.read_bytes() for image in images for item in image.layers}
        for digest, data in {**documents, **blobs}.items():
            add_file(archive, f"blobs/{digest.replace(':', '/')}", data)
