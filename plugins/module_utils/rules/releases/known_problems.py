"""Version steps and settings that are known to go wrong. To add one, add a line."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Iterator, Mapping

from ..findings import Finding
from ..hosts import backups
from ..hosts.hosts import Host
from .distributions import K3S, RKE2
from .versions import Version

# Each minor's first release that has a change. Later minors have it throughout, and earlier ones never.
Since = Mapping[int, str]


@dataclass(frozen=True)
class Stop:
    """With embedded etcd, a release with `first` must come before one with `then`. `take` names one for each minor."""

    first: Since
    then: Since
    take: Mapping[int, str]
    why: str

    def is_met_by(self, release: Version) -> bool:
        return _has(release, self.first) and not _has(release, self.then)


@dataclass(frozen=True)
class Rejected:
    flavor: str
    key: str
    value: str
    since: Since
    instead: str


_ZOMBIES = "etcd would go from below 3.5.26 to 3.6, which can bring removed members back and break the quorum"
STOPS = {
    RKE2.name: [
        Stop(
            # etcd 3.5.26 came with the second revision. Upstream recommends the third.
            first={32: "v1.32.11+rke2r2", 33: "v1.33.7+rke2r2"},
            then={33: "v1.33.11+rke2r1"},
            take={32: "v1.32.11+rke2r3", 33: "v1.33.7+rke2r3"},
            why=_ZOMBIES,
        ),
    ],
    K3S.name: [
        Stop(
            # v1.33.13 has etcd 3.6. That it came with the same patch release as in RKE2 is an assumption.
            first={32: "v1.32.11+k3s3", 33: "v1.33.7+k3s3"},
            then={33: "v1.33.11+k3s1"},
            take={32: "v1.32.11+k3s3", 33: "v1.33.7+k3s3"},
            why=_ZOMBIES,
        ),
    ],
}
REJECTED = (
    Rejected(
        flavor=RKE2.name,
        key="profile",
        value="cis-1.23",
        since={30: "v1.30.14+rke2r1", 31: "v1.31.10+rke2r1", 32: "v1.32.6+rke2r1", 33: "v1.33.2+rke2r1"},
        instead="cis",
    ),
)
# The releases of October 2023. Before them etcd has no port 2382, through which its members are checked.
OLDEST = {
    RKE2.name: {26: "v1.26.10+rke2r1", 27: "v1.27.7+rke2r1", 28: "v1.28.3+rke2r1"},
    K3S.name: {26: "v1.26.10+k3s1", 27: "v1.27.7+k3s1", 28: "v1.28.3+k3s1"},
}
# Minor versions.
FIRST_WITH_KUBELET_DROP_INS = 32
FIRST_WITHOUT_CGROUP_V1 = 35


def _has(version: Version, since: Since) -> bool:
    if version.minor not in since:
        return version.minor > max(since)
    first = Version.parse(since[version.minor])
    return (version.patch, version.revision) >= (first.patch, first.revision)


def stop_between(now: Version, target: Version) -> Stop | None:
    for stop in STOPS[target.flavor]:
        if (
            _has(target, stop.then)
            and not _has(now, stop.then)
            and not _has(now, stop.first)
            and now.minor in stop.take
        ):
            return stop
    return None


def rejected_by(target: Version) -> list[Rejected]:
    return [each for each in REJECTED if each.flavor == target.flavor and _has(target, each.since)]


def too_old(node: str, now: Version | None) -> Iterator[Finding]:
    if now and not _has(now, OLDEST[now.flavor]):
        oldest = OLDEST[now.flavor]
        first = oldest.get(now.minor, oldest[min(oldest)])
        problem = f"{node} is on {now}. The oldest supported releases are {', '.join(oldest.values())}."
        remedy = f"upgrade it by hand to {first} or later, one minor version at a time."
        yield Finding("release-too-old", node, problem, remedy, waivable=True)


def check(host: Host, target: Version) -> Iterator[Finding]:
    now = Version.find(host.settled)
    yield from too_old(host.node, now)
    stop = stop_between(now, target) if now and host.datastore == backups.ETCD else None
    if now and stop:
        problem = f"{host.node} cannot go from {now} straight to {target}: {stop.why}."
        yield Finding("known-bad-step", host.node, problem, f"upgrade to {stop.take[now.minor]} first.", waivable=True)
