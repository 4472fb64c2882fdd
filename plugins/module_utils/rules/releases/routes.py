"""The releases that the servers take on the way to a target, and when the agents have to follow."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Callable, Collection, Iterable, Mapping, Sequence

from ..findings import Finding
from ..hosts.backups import Backup
from . import known_problems
from .versions import Version

KUBELET_LAG = 3
# playbooks/upgrade.yml has this many plays for agents, as Ansible cannot repeat a play.
AGENT_HOPS = 3
# Stands for a minor version's last patch release, whichever that is. It is the highest that can be parsed.
_UNKNOWN_PATCH = 99999
VIA = "evenkeel_via"
TARGET, NAMED = "it is the target", f"{VIA} names it"
BEGUN, SKEW = "an earlier run began this hop", "the agents must catch up before the servers go on"


@dataclass(frozen=True)
class Hop:
    """Every server takes `release`, and before the last hop only the `agents` follow.

    `channel` is the one that the release was chosen for. `files` are upstream's names of what the nodes need.
    """

    release: Version
    reason: str = TARGET
    channel: str = ""
    agents: Sequence[str] = ()
    files: Sequence[str] = ()

    @property
    def is_settled(self) -> bool:
        """False if no release of its minor version could be found."""
        return self.release.patch != _UNKNOWN_PATCH

    @property
    def name(self) -> str:
        return str(self.release) if self.is_settled else self.channel


@dataclass(frozen=True)
class Choices:
    """`named` must be hops. `offered` gives the releases at hand, and `of_channel` a minor version's, if it can.

    Neither is called for a target that takes one hop.
    """

    named: Collection[Version] = ()
    offered: Callable[[], Collection[Version]] = tuple
    of_channel: Callable[[str], Version | None] = lambda _channel: None


def unsettled(channel: str, like: Version) -> Hop:
    return Hop(replace(like, minor=int(channel.rpartition(".")[2]), patch=_UNKNOWN_PATCH), channel=channel)


def _step(now: Version, newest: Version, target: Version, choices: Choices) -> Hop:
    """`now` is the oldest server's release, and `newest` one that no server can go back from."""
    channel = f"v{now.major}.{now.minor + 1}"
    reason = f"a server cannot skip {channel}"
    named = [each for each in choices.named if now < each < target and newest <= each and each.minor <= now.minor + 1]
    if named:
        return Hop(min(named), reason if now.minor < min(named).minor < target.minor else NAMED)
    if target.minor <= now.minor + 1:
        return Hop(target)
    if newest.minor > now.minor:
        return Hop(newest, reason)
    release = choices.of_channel(channel)
    return Hop(release, reason, channel) if release else replace(unsettled(channel, now), reason=reason)


def _with_stop(now: Version, newest: Version, hop: Hop, choices: Choices) -> Hop:
    """The required stop that has to come first, or else the hop itself."""
    stop = known_problems.stop_between(now, hop.release)
    if stop is None:
        return hop

    def fitting(releases: Iterable[Version]) -> list[Version]:
        ahead = [each for each in releases if now < each < hop.release and newest <= each]
        return [each for each in ahead if each.minor <= now.minor + 1 and stop.is_met_by(each)]

    # The stop takes the place of a hop in its minor version, unless that is the target.
    advised = fitting(map(Version.parse, stop.take.values()))
    found = fitting([newest]) or fitting(choices.offered()) or (advised[:1] if hop.reason == TARGET else advised)
    return Hop(max(found), f"it is a required stop: without it, {stop.why}") if found else hop


def make(servers: Collection[Version], target: Version, choices: Choices, *, has_etcd: bool) -> list[Hop]:
    """A target that cannot be reached is one hop, and the preflight says what is wrong with it."""
    if not servers or any((x.flavor, x.major) != (target.flavor, target.major) or x > target for x in servers):
        return [Hop(target)]
    route: list[Hop] = []
    now, newest = min(servers), max(servers)
    while now < target:
        hop = _step(now, max(now, newest), target, choices)
        if has_etcd:
            hop = _with_stop(now, max(now, newest), hop, choices)
        # A stop does the work of a channel's release in the same minor version.
        if route and route[-1].channel and now.minor == hop.release.minor:
            route.pop()
        route.append(hop)
        # An unknown release may turn out to be any of its minor version, so the stops are those that the first needs.
        now = hop.release if hop.is_settled or hop.reason == TARGET else replace(hop.release, patch=0)
    return route or [Hop(target)]


def lags(kubelet: Version, apiserver: Version) -> bool:
    return kubelet.minor + KUBELET_LAG < apiserver.minor


def with_begun_hop(route: Sequence[Hop], servers: Collection[Version], backup: Backup | None) -> list[Hop]:
    """When the last server has a hop's release, the add-ons are yet to be proven, and agents may have to follow.

    `backup` is the newest. That of the next hop is taken only once all this is done.
    """
    release, target = max(servers), route[-1].release
    is_midway = backup is not None and backup.target == str(release) and backup.leads_to != backup.target
    goes_on = backup is not None and (backup.leads_to == str(target) or target.minor > release.minor)
    # To name a later release of its minor version is the way past a hop that cannot be finished.
    is_replaced = route[0].reason == NAMED and route[0].release.minor == release.minor
    has_begun = is_midway and goes_on and not is_replaced and min(servers) == release < route[0].release
    return [Hop(release, BEGUN), *route] if has_begun else list(route)


def with_agents(route: Sequence[Hop], newest_server: Version, agents: Mapping[str, Version]) -> list[Hop]:
    """Agents wait for as long as the skew policy lets them.

    When one has to move, so do all that could not wait until the end: the playbook has plays for few such hops.
    """
    hops, now, target = list(route), dict(agents), route[-1].release
    if newest_server.minor < hops[0].release.minor and any(lags(each, hops[0].release) for each in now.values()):
        hops.insert(0, Hop(newest_server, SKEW))
    for number, (hop, following) in enumerate(zip(hops, hops[1:])):
        if any(lags(each, following.release) for each in now.values()):
            moving = [name for name, each in now.items() if lags(each, target) and each.minor < hop.release.minor]
            hops[number] = replace(hop, agents=moving)
            now.update(dict.fromkeys(moving, hop.release))
    return hops


def not_on_the_way(named: Iterable[Version], target: Version) -> list[Finding]:
    """One that the servers are past is no fault: the same command must be able to go on."""
    return [
        Finding("bad-input", VIA, f"{VIA} names {each}, which is not on the way to {target}.")
        for each in named
        if each > target or (each.flavor, each.major) != (target.flavor, target.major)
    ]
