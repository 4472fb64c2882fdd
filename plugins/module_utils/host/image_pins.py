"""Keeps the kubelet from collecting images that the service has not imported itself.

The service pins an archive's images with two labels: containerd's, and one of its own. At each start it takes both
from every image that has its own, and then pins what it imports. So an image with only containerd's label stays pinned
through a start that skips its archive. Giving it the second label hands it back to the service.
"""

from __future__ import annotations

from typing import Collection, Iterable

from ..rules import formats
from . import images, journal, system
from .installation import Installation

PINNED = "io.cri-containerd.pinned=pinned"


def _services_label(installed: Installation) -> str:
    return f"io.cattle.{installed.distribution.name}.pinned"


def _held() -> set[str]:
    record = journal.read(journal.FOLDER / "pins.json")
    return set() if record is None else set(record["images"])


def _record(names: Collection[str]) -> None:
    path = journal.FOLDER / "pins.json"
    if names:
        system.replace(path, formats.dump({"images": sorted(names)}).encode())
    else:
        path.unlink(missing_ok=True)


def _label(installed: Installation, names: Iterable[str], value: str) -> None:
    """An empty value removes the service's label."""
    labels = [PINNED, f"{_services_label(installed)}={value}"]
    images.run_each(images.ctr(installed, "images", "label", name, *labels) for name in names)


def of_service(installed: Installation) -> set[str]:
    label = f"{_services_label(installed)}=pinned"
    return {name for name, image in images.present(installed).items() if label in image.labels}


def hold(installed: Installation, names: Iterable[str]) -> set[str]:
    """Return those of the images that containerd has."""
    with journal.alone("pins"):
        found, services = images.present(installed), f"{_services_label(installed)}=pinned"
        wanted = set(names) & set(found)
        if not wanted <= _held():
            _record(wanted | _held())
        _label(installed, (x for x in wanted if PINNED not in found[x].labels or services in found[x].labels), "")
        return wanted


def hand_back(installed: Installation, *, keep: Collection[str]) -> None:
    with journal.alone("pins"):
        held = _held()
        if held - set(keep) and images.containerd_runs():
            _label(installed, (held - set(keep)) & set(images.present(installed)), "pinned")
            _record(held & set(keep))
