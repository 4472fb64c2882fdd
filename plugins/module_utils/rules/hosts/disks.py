"""Whether a release and a backup fit, without pushing the kubelet into evicting pods."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass
from typing import Iterator, Mapping, Sequence

from ..findings import RERUN, Finding
from ..quantities import show
from ..releases import artifacts
from ..releases.versions import Version
from .hosts import Host

# What a folder is for.
STORE, IMAGES, PROGRAMS, KUBELET = "store", "images", "programs", "kubelet"
SIGNALS = {"nodefs.available": KUBELET, "imagefs.available": IMAGES}
# An archive unpacks to about three times its size, and containerd keeps each layer both as it came and unpacked.
UNPACKED, IMPORTED = 3, 6
PULLED, PACKAGES = 2 << 30, 50 << 20


@dataclass(frozen=True)
class Threshold:
    """The free space below which the kubelet evicts pods: a `size` in bytes, or a `percent` of the disk."""

    size: float = 0
    percent: float = 0


DEFAULT_THRESHOLDS = dict.fromkeys(SIGNALS, Threshold(percent=5))


def needs(host: Host, target: Version, sizes: Mapping[str, int], *, backs_up: bool) -> Counter[str]:
    """The bytes that are still to come, for each use. `sizes` are those of the release's files."""
    program = sizes.get(host.distribution.programs.get(host.architecture, ""), PACKAGES if host.packages else 0)
    archives = sum(size for name, size in sizes.items() if artifacts.image_set_of(name) in host.image_sets)
    found = Counter({PROGRAMS: program * UNPACKED, STORE: host.inspection.datastore_size if backs_up else 0})
    if target.tag not in host.inspection.staged:
        # The tarball, its content, and a copy of what that replaces.
        found[STORE] += archives + program * (1 + 2 * UNPACKED)
        found[IMAGES] += archives * IMPORTED + (PULLED if host.pulls_images else 0)
    return found


def together(by_hop: Sequence[Counter[str]]) -> Counter[str]:
    """Every hop's files stay until the end, but each program replaces the one before."""
    total: Counter[str] = sum(by_hop, Counter())
    total[PROGRAMS] = max((each[PROGRAMS] for each in by_hop), default=0)
    return total


def is_roomy(host: Host, wanted: Mapping[str, int]) -> bool:
    """Whether so much stays free that the kubelet's thresholds are not worth asking for."""
    return all(disk.free - sum(wanted.values()) > disk.size / 2 for disk in host.inspection.disks.values())


def check(host: Host, wanted: Mapping[str, int], thresholds: Mapping[str, Threshold]) -> Iterator[Finding]:
    disks = host.inspection.disks
    for disk in {disk.device: disk for disk in reversed(list(disks.values()))}.values():
        uses = [use for use in disks if disks[use].device == disk.device]
        limits = [thresholds.get(signal, Threshold()) for signal, use in SIGNALS.items() if use in uses]
        reserve = max((limit.size or disk.size * limit.percent / 100 for limit in limits), default=0)
        need = sum(wanted.get(use, 0) for use in uses)
        if need + reserve > disk.free:
            below = f", and the kubelet evicts pods below {show(reserve)}" if reserve else ""
            problem = f"{disk.folder} on {host.node} has {show(disk.free)} free. The upgrade needs {show(need)}{below}."
            remedy = f"free {show(need + reserve - disk.free)} there, then {RERUN}."
            yield Finding("disk-space", host.node, problem, remedy, waivable=True)
