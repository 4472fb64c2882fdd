"""The add-on charts that the running release ships, and that this server has not disabled."""

from __future__ import annotations

import hashlib
import re
from pathlib import Path

from ..rules.addons import Bundled
from ..rules.findings import Failure, Finding
from .installation import Installation

_CONTENT = re.compile(rb"""^\s*["']?chartContent["']?:\s*["']?([A-Za-z0-9+/=]+)""", re.MULTILINE)


def _content_sum(manifest: bytes) -> str:
    """Empty for a file of comments, which is how RKE2 retires or deselects some charts."""
    match = _CONTENT.search(manifest)
    return hashlib.sha256(match.group(1)).hexdigest() if match else ""


def enabled(installed: Installation) -> list[Bundled]:
    """RKE2 copies every chart to server/manifests at each start, and then deletes those that are disabled."""
    folder = (installed.data / "bin").resolve().parent / "charts"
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
