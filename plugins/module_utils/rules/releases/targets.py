"""Turns a channel, or a version without its revision, into one release."""

from __future__ import annotations

from typing import Collection, Iterable, Sequence

from ..drains.pods import listing
from ..findings import Failure, Finding
from ..hosts.hosts import Host
from . import versions
from .distributions import Distribution
from .versions import Version

VARIABLE = "evenkeel_version"


def kept(channel: str, hosts: Sequence[Host]) -> Version | None:
    """What an unfinished upgrade has staged for this channel, unless the cluster has been taken past that since."""
    staged = [Version.parse(host.inspection.channels[channel]) for host in hosts if channel in host.inspection.channels]
    running = filter(None, (Version.find(host.settled) for host in hosts))
    return max(staged) if staged and max(staged) >= max(running, default=max(staged)) else None


def of_the_servers(hosts: Sequence[Host]) -> Version:
    """The cluster's release, for a playbook that is given none."""
    for group in ([host for host in hosts if host.is_server], hosts):
        found = list(filter(None, (Version.find(host.settled) for host in group)))
        if found:
            return max(found)
    raise Failure(Finding("bad-input", VARIABLE, "No host can tell which release it runs.", "run the status playbook."))


def _names(releases: Iterable[Version]) -> str:
    return listing([str(each) for each in sorted(releases, reverse=True)]) or "none"


def of_channel(channel: str, offered: Collection[Version]) -> Version | None:
    """`latest`, or a minor version's channel, among these releases."""
    fitting = [each for each in offered if channel in ("latest", f"v{each.major}.{each.minor}")]
    return max((each for each in fitting if str(each) == each.on_node), default=None)


def newest(channel: str, offered: Collection[Version]) -> Version:
    found = of_channel(channel, offered)
    if found is None:
        problem = f"evenkeel_artifacts holds no release for the channel {channel}. It has {_names(offered)}."
        raise Failure(
            Finding("artifact-missing", channel, problem, "add the release's files, in a folder of its name.")
        )
    return found


def may_mean(wanted: str, release: Version) -> bool:
    """What the channels stable, latest and testing name cannot be told from their names."""
    spellings = (str(release), release.kubernetes, f"v{release.major}.{release.minor}")
    return wanted in spellings or not wanted.startswith("v")


def complete(bare: str, distribution: Distribution, offered: Collection[Version]) -> Version:
    fitting = [each for each in offered if versions.bare(str(each).partition("+")[0]) == bare]
    if len(fitting) != 1:
        spellings = " or ".join(map(str, sorted(fitting))) or f"{bare}+{distribution.revision}1, or a later revision"
        raise Failure(Finding("bad-input", VARIABLE, f"{VARIABLE} {bare} lacks the revision.", f"write {spellings}."))
    return fitting[0]
