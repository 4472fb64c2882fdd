"""Reads a tar file as a stream, whichever way it is compressed."""

from __future__ import annotations

import gzip
import json
import tarfile
import zlib
from typing import IO, Iterator

from ..rules.releases import image_imports
from . import unzstd

UNREADABLE = (OSError, EOFError, ValueError, LookupError, zlib.error, tarfile.TarError)


def blocks(file: IO[bytes], kind: str) -> Iterator[bytes]:
    """`kind` is the file's name or its media type."""
    if kind.endswith(("zst", "zstd")):
        return unzstd.blocks(file)
    plain = gzip.GzipFile(fileobj=file) if kind.endswith(("gz", "gzip")) else file
    return iter(lambda: plain.read(unzstd.BLOCK), b"")


class _Stream:
    def __init__(self, source: Iterator[bytes]) -> None:
        self._source = source

    def read(self, _size: int) -> bytes:
        """tarfile takes a block of any size, but an empty one for the end."""
        return next(filter(None, self._source), b"")


def members(source: Iterator[bytes]) -> Iterator[tuple[tarfile.TarInfo, IO[bytes] | None]]:
    """Each with its content, if it is a plain file."""
    with tarfile.open(fileobj=_Stream(source), mode="r|", bufsize=unzstd.BLOCK) as archive:  # type: ignore[call-overload]
        for member in archive:
            yield member, archive.extractfile(member) if member.isfile() else None


def image_names(source: Iterator[bytes]) -> list[str]:
    found: set[str] = set()
    for member, content in members(source):
        if content and member.name in ("index.json", "manifest.json"):
            found |= image_imports.names_in_index(member.name, json.load(content))
    return sorted(found)
