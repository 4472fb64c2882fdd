"""The units and scripts in RKE2's tarball: the lab's own, or upstream's where the lab is given those."""

from __future__ import annotations

import os
from pathlib import Path

from .places import LAB, UPSTREAM_BUNDLE
from .support import LabError

OWN = LAB / "bundle"
KILLALL = "bin/rke2-killall.sh"


def upstream(release: str) -> Path | None:
    """A bundle in a folder that is named after the release is preferred to one that serves every release."""
    folders = (UPSTREAM_BUNDLE / release / "bundle", UPSTREAM_BUNDLE / "bundle")
    found = next((folder for folder in folders if (folder / KILLALL).is_file()), None)
    if found is None and os.environ.get("EVENKEEL_LAB_BUNDLE"):
        raise LabError(f"EVENKEEL_LAB_BUNDLE names {UPSTREAM_BUNDLE}, which has no bundle/{KILLALL} for {release}.")
    return found


def files(release: str) -> dict[str, bytes]:
    """By their paths in the tarball."""
    found = {KILLALL: (OWN / "rke2-killall.sh").read_bytes()}
    for role, other in (("server", "agent"), ("agent", "server")):
        unit = (OWN / "rke2.service.in").read_text().format(role=role, other=other, release=release)
        found[f"lib/systemd/system/rke2-{role}.service"] = unit.encode()
        found[f"lib/systemd/system/rke2-{role}.env"] = b"HOME=/root\n"
    if folder := upstream(release):
        found = {path: (folder / path).read_bytes() for path in found}
    return {
        **found,
        "bin/rke2-uninstall.sh": (OWN / "rke2-uninstall.sh").read_bytes(),
        "share/rke2/LICENSE.txt": b"GPL-3.0-or-later\n",
        "share/rke2/rke2-cis-sysctl.conf": b"vm.overcommit_memory=1\n",
    }
