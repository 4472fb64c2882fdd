"""Version steps and settings that are known to go wrong. To add one, add a line."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Collection, Iterator, Mapping

from . import backups, node_config
from .distributions import K3S, RKE2
from .findings import RERUN, Finding
from .hosts import Host
from .versions import Version

# Stands for a minor version's last patch release, whichever that is.
_LAST = 10**5

# Each minor's first release that has a change. Later minors have it throughout, and earlier ones never.
Since = Mapping[int, str]


@dataclass(frozen=True)
class Stop:
    """A server must run a release with `first` before one with `then`. `take` names one for each minor."""

    first: Since
    then: Since
    take: Mapping[int, str]
    datastore: str
    why: str


@dataclass(frozen=True)
class Rejected:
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
            datastore=backups.ETCD,
            why=_ZOMBIES,
        ),
    ],
    K3S.name: [
        Stop(
            # v1.33.13 has etcd 3.6. That it came with the same patch release as in RKE2 is an assumption.
            first={32: "v1.32.11+k3s3", 33: "v1.33.7+k3s3"},
            then={33: "v1.33.11+k3s1"},
            take={32: "v1.32.11+k3s3", 33: "v1.33.7+k3s3"},
            datastore=backups.ETCD,
            why=_ZOMBIES,
        ),
    ],
}
REJECTED = (
    Rejected(
        key="profile",
        value="cis-1.23",
        since={30: "v1.30.14+rke2r1", 31: "v1.31.10+rke2r1", 32: "v1.32.6+rke2r1", 33: "v1.33.2+rke2r1"},
        instead="cis",
    ),
)


def _has(version: Version, since: Since) -> bool:
    if version.minor not in since:
        return version.minor > max(since)
    first = Version.parse(since[version.minor])
    return (version.patch, version.revision) >= (first.patch, first.revision)


def _skipped(now: Version, target: Version, datastores: Collection[str]) -> Stop | None:
    for stop in STOPS[target.flavor]:
        crosses = _has(target, stop.then) and not _has(now, stop.then) and not _has(now, stop.first)
        if crosses and stop.datastore in datastores and now.minor in stop.take:
            return stop
    return None


def hops(running: Collection[Version], target: Version, datastores: Collection[str]) -> list[str]:
    """The fewest runs that take these servers to the target. A channel stands for a minor's last patch release."""
    found, now = [], min(running)
    while now != target:
        is_near = now.minor + 1 >= target.minor
        step = target if is_near else replace(target, minor=now.minor + 1, patch=_LAST)
        stop = _skipped(now, step, datastores)
        if stop:
            step = Version.parse(stop.take[now.minor] if is_near else stop.take.get(step.minor, stop.take[now.minor]))
            step = max([step, *(each for each in running if each.minor == step.minor)])
        found.append(f"v{step.major}.{step.minor}" if step.patch == _LAST else str(step))
        now = step
    return found


def check(host: Host, target: Version) -> Iterator[Finding]:
    now = Version.find(host.settled)
    stop = _skipped(now, target, [host.datastore]) if now else None
    if now and stop:
        problem = f"{host.node} cannot go from {now} straight to {target}: {stop.why}."
        yield Finding("known-bad-step", host.node, problem, f"upgrade to {stop.take[now.minor]} first.", waivable=True)
    for each in REJECTED:
        if each.value in node_config.words(host.inspection.settings.get(each.key, "")) and _has(target, each.since):
            problem = f"{host.node} has `{each.key}: {each.value}`, with which {target} does not start."
            remedy = f"change it to `{each.key}: {each.instead}`, then {RERUN}."
            yield Finding("known-bad-setting", host.node, problem, remedy, waivable=True)
