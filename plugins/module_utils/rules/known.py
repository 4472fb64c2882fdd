"""Version steps and settings that are known to go wrong. To add one, add a line."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Iterator, Mapping

from . import backups, node_config
from .findings import RERUN, Finding
from .hosts import Host
from .versions import Version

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


STOPS = (
    Stop(
        # etcd 3.5.26 came with the second revision. Upstream recommends the third.
        first={32: "v1.32.11+rke2r2", 33: "v1.33.7+rke2r2"},
        then={33: "v1.33.11+rke2r1"},
        take={32: "v1.32.11+rke2r3", 33: "v1.33.7+rke2r3"},
        datastore=backups.ETCD,
        why="etcd would go from below 3.5.26 to 3.6, which can bring removed members back and break the quorum",
    ),
)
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


def check(host: Host, target: Version) -> Iterator[Finding]:
    now = Version.find(host.settled)
    for stop in STOPS:
        crosses = now and _has(target, stop.then) and not _has(now, stop.then) and not _has(now, stop.first)
        if now and crosses and host.datastore == stop.datastore and now.minor in stop.take:
            problem = f"{host.node} cannot go from {now} straight to {target}: {stop.why}."
            remedy = f"upgrade to {stop.take[now.minor]} first."
            yield Finding("known-bad-step", host.node, problem, remedy, waivable=True)
    for each in REJECTED:
        if each.value in node_config.words(host.inspection.settings.get(each.key, "")) and _has(target, each.since):
            problem = f"{host.node} has `{each.key}: {each.value}`, with which {target} does not start."
            remedy = f"change it to `{each.key}: {each.instead}`, then {RERUN}."
            yield Finding("known-bad-setting", host.node, problem, remedy, waivable=True)
