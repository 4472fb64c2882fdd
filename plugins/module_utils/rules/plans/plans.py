"""Which nodes need work, and in what order."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from itertools import groupby
from typing import Any, Callable, Collection, Mapping, Sequence

from .. import labels
from ..config.changes import Difference
from ..drains.moves import DrainFacts
from ..drains.pods import DrainOptions, Pod
from ..drains.vms import Vm
from ..findings import Finding
from ..hosts import backups
from ..hosts.hosts import Host
from ..inputs.settings import Settings
from ..releases.routes import Hop
from ..releases.versions import Version
from ..storage.attachments import Attachment
from ..storage.storage import Storage
from .locks import Lock
from .nodes import Node, unrecovered

UPGRADE, FINISH, ROLL_BACK, DONE, LEAVE = "upgrade", "finish", "roll back", "done", "leave"
REBOOT, RESTART, PATCH, WAIT = "reboot", "restart", "patch", "wait"
CONFIGURE, ROTATE, TAKE_OUT = "configure", "rotate", "take out"
UNFINISHED = "an earlier run left it unfinished"
LIMITED, UNSELECTED = "outside --limit", "outside evenkeel_node_selector"
NEWER = "runs a newer release, and keeps it"


@dataclass(frozen=True)
class Survey:
    """Everything that was read from the hosts and the API."""

    settings: Settings
    hosts: Sequence[Host]
    nodes: Sequence[Node]
    selected: Mapping[str, DrainOptions]
    lock: Lock = field(default_factory=Lock)
    pods: Mapping[str, Sequence[Pod]] = field(default_factory=dict)
    leaders: Sequence[str] = ()
    drain_facts: DrainFacts = field(default_factory=DrainFacts)
    uses_flannel: bool = False
    attachments: Sequence[Attachment] = ()
    storage: Storage = field(default_factory=Storage)
    vms: Sequence[Vm] = ()
    upgrade_plans: Sequence[Mapping[str, Any]] = ()
    daemon_sets: Sequence[Mapping[str, Any]] = ()
    # By host: what speaks against its next start.
    starts: Mapping[str, Sequence[Finding]] = field(default_factory=dict)
    own_boot: str = ""
    excluded_hosts: Collection[str] = ()
    route: Sequence[Hop] = ()
    # The versions of Longhorn and KubeVirt.
    software: Mapping[str, str] = field(default_factory=dict)
    # By host, the fingerprint of its hooks in a rolling reboot.
    hooks: Mapping[str, str] = field(default_factory=dict)
    # By host, for a change of configuration.
    differences: Mapping[str, Difference] = field(default_factory=dict)

    @property
    def releases(self) -> list[Version]:
        """Those that the servers take, in order."""
        return [hop.release for hop in self.route] or [self.settings.target]


@dataclass(frozen=True)
class Entry:
    """`later` marks a node that a planned stop leaves. `release` is what it is to run, if not the run's target."""

    node: str
    host: str
    role: str
    before: str
    action: str
    reason: str = ""
    unfinished: bool = False
    staged: bool = False
    later: bool = False
    release: str = ""

    @property
    def restarts(self) -> bool:
        """Whether it is drained, and its service goes down."""
        return self.action in (UPGRADE, REBOOT, RESTART, PATCH, CONFIGURE, ROTATE, TAKE_OUT)

    @property
    def due(self) -> bool:
        return self.restarts or self.action in (FINISH, ROLL_BACK)

    def postponed(self, reason: str) -> Entry:
        return replace(self, action=LEAVE, reason=reason, later=True)


def shortfalls(node: Node, host: Host | None, target: Version) -> list[str]:
    """Every way in which the node does not cleanly run the target. Without a host, only the Node can tell."""
    found = host.shortfalls(target) if host else []
    return found + ([f"the kubelet is {node.version}"] if node.version != target.on_node else [])


def blank_entry(survey: Survey, node: Node, host: Host | None, out: Sequence[str]) -> Entry:
    """Its action is LEAVE if the node is out of this run's reach, and else yet to be chosen."""
    unfinished = node.marked or node.name in out or bool(host and host.restart_unfinished)
    unfinished |= bool(host and host.hangs and not node.ready)
    role = host.role if host else ("server" if node.is_server else "agent")
    entry = Entry(node.name, host.name if host else "", role, node.version, "", "", unfinished)
    if host is None or node.name in survey.settings.exclude_nodes:
        return replace(entry, action=LEAVE, reason="excluded")
    if not node.ready and not unfinished:
        return replace(entry, action=LEAVE, reason="NotReady")
    if host.name not in survey.selected:
        return replace(entry, action=LEAVE, reason=LIMITED, staged=True)
    if not unfinished and not labels.matches(node.labels, labels.selector(survey.settings.node_selector)):
        return replace(entry, staged=True).postponed(UNSELECTED)
    return replace(entry, staged=True)


def _upgrade(survey: Survey, node: Node, host: Host | None, entry: Entry) -> Entry:
    target = survey.settings.target
    lacking = shortfalls(node, host, target)
    if not lacking and not entry.unfinished and node.ready:
        return replace(entry, action=DONE, reason="", staged=False, later=False)
    if entry.action:
        return entry
    if entry.unfinished and not lacking:
        return replace(entry, action=FINISH, reason=UNFINISHED, staged=False)
    if host and host.gives_up_for(target):
        return replace(entry, action=UPGRADE, reason=f"revert its restart into {host.restart_target}", staged=False)
    if entry.unfinished:
        return replace(entry, action=UPGRADE, reason=UNFINISHED)
    return replace(entry, action=UPGRADE, reason=lacking[0] if node.version == target.on_node else "")


def upgrades_a_server(plan: Sequence[Entry]) -> bool:
    """Only then do the add-ons change."""
    return any(entry.action == UPGRADE and entry.role == "server" for entry in plan)


def to_taint(plan: Sequence[Entry]) -> set[str]:
    """The nodes that are drained after the first, by this run or by a later one. No pod should move onto them."""
    drained = [entry.node for entry in plan if entry.restarts]
    later = [entry.node for entry in plan if (entry.later and entry.reason != UNSELECTED) or entry.action == WAIT]
    return {*drained[1:], *later} if drained else set()


def _is_newer(entry: Entry, target: Version) -> bool:
    release = Version.find(entry.before)
    return release is not None and release.flavor == target.flavor and release > Version.parse(target.on_node)


def _keep_newer(plan: list[Entry], target: Version) -> list[Entry]:
    """To name the release that the unfinished nodes ran gives an upgrade up. The nodes that it has finished stay."""
    unfinished = [entry for entry in plan if entry.unfinished]
    if not unfinished or not all(entry.due and not entry.staged for entry in unfinished):
        return plan
    newer = [entry for entry in plan if not entry.unfinished and _is_newer(entry, target)]
    return [replace(x, action=LEAVE, reason=NEWER, staged=False, later=False) if x in newer else x for x in plan]


def make(survey: Survey, choose: Callable[[Survey, Node, Host | None, Entry], Entry] = _upgrade) -> list[Entry]:
    """Servers, then agents. An unfinished node goes first, and leaders last so that few elections are held.

    As upstream advises, servers with only etcd go before those with only a control plane. Agents go zone by zone.
    """
    hosts = {host.node: host for host in survey.hosts}
    position = {host.node: index for index, host in enumerate(survey.hosts)}
    leaders = [*survey.leaders, *(host.node for host in survey.hosts if host.etcd and host.etcd.leads)]
    out = unrecovered(survey.lock.out, survey.nodes)
    zones = {node.name: node.labels.get(survey.settings.topology_key, "") for node in survey.nodes}

    def order(entry: Entry) -> tuple[object, ...]:
        place = position.get(entry.node, len(position))
        urgency = (not entry.due, entry.node not in out, not entry.unfinished)
        host = hosts.get(entry.node)
        tier = (host.has_apiserver + (host.datastore == backups.REMOTE)) if host else 0
        rank = (entry.role != "server", entry.node not in survey.lock.out, not (host and host.hangs), tier)
        zone = zones[entry.node] if entry.role == "agent" else ""
        return *urgency, *rank, leaders.count(entry.node), zone, place

    pairs = [(node, hosts.get(node.name)) for node in survey.nodes]
    plan = [choose(survey, *pair, blank_entry(survey, *pair, out)) for pair in pairs]
    return sorted(_keep_newer(plan, survey.settings.target) if choose is _upgrade else plan, key=order)


def cut(plan: Sequence[Entry], kept: int, reason: str) -> list[Entry]:
    """Leave all but the first `kept` due nodes for later. An unfinished node is never postponed."""
    return keep(plan, {entry.node for entry in [entry for entry in plan if entry.due][:kept]}, reason)


def keep(plan: Sequence[Entry], names: Collection[str], reason: str) -> list[Entry]:
    return [x.postponed(reason) if x.due and not (x.node in names or x.unfinished) else x for x in plan]


def batches(turns: Sequence[Entry], width: int) -> list[list[Entry]]:
    """The nodes that may go together. Agents that an earlier run left unfinished may each need the others back."""

    def kind(entry: Entry) -> object:
        return entry.unfinished if entry.role == "agent" and (entry.unfinished or width > 1) else entry.node

    return [list(batch) for __, batch in groupby(turns, kind)]


def _has_swapped(hosts: Sequence[Host]) -> bool:
    """Whether a server has been given another release, whichever, and has not got through the restart."""
    return any(host.is_server and host.restart_unfinished and host.on_disk != host.settled for host in hosts)


def has_begun(survey: Survey) -> bool:
    """Whether a server runs the target, or may have: the datastore is then no longer the old release's."""
    target = survey.settings.target
    shown = any(node.is_server and node.version == target.on_node for node in survey.nodes)
    return shown or _has_swapped(survey.hosts) or any(x.is_server and x.running == str(target) for x in survey.hosts)


def backed_up(hosts: Sequence[Host], target: str) -> list[str]:
    """The servers that hold a backup from when this upgrade began."""
    kept = [(host.name, host.inspection.backup) for host in hosts]
    return [name for name, backup in kept if backup and (backup.target == target or _has_swapped(hosts))]


def backups_of(hosts: Sequence[Host], target: str) -> dict[str, backups.Backup]:
    """By host, the newest backup from before an upgrade to the target."""
    kept = [(host.name, each) for host in hosts for each in reversed(host.inspection.backups)]
    return {name: backup for name, backup in kept if backup.target == target}


def newest_backup(hosts: Sequence[Host]) -> backups.Backup | None:
    return max((each for host in hosts for each in host.inspection.backups), key=lambda each: each.id, default=None)


def backups_on_the_way(hosts: Sequence[Host], destination: str) -> list[backups.Backup]:
    """The newest backup of each hop of the upgrade to this release, in the order of the hops."""
    kept = sorted((each for host in hosts for each in host.inspection.backups), key=lambda each: each.id)
    by_hop = {each.target: each for each in kept if each.leads_to == destination}
    return [by_hop[release] for release in sorted(by_hop, key=Version.parse)]


def to_back_up(survey: Survey, plan: Sequence[Entry]) -> list[str]:
    """Each server with the data takes a copy, so that the loss of one does not take the backup with it."""
    if not any(entry.role == "server" and entry.action == UPGRADE and entry.staged for entry in plan):
        return []
    # A cluster that someone else has left mixed is backed up as it is.
    is_ours = any(entry.unfinished for entry in plan) or backed_up(survey.hosts, survey.settings.version)
    if has_begun(survey) and is_ours:
        return []
    left = survey.settings.exclude_nodes
    taking = {
        entry.host for entry in plan if entry.staged or (entry.action in (DONE, FINISH) and entry.node not in left)
    }
    holders = [host for host in survey.hosts if host.name in taking and host.datastore not in ("", backups.REMOTE)]
    well = [host for host in holders if not (host.etcd and host.etcd.problem)]
    return [host.name for host in well or holders]


def stranded(hosts: Sequence[Host]) -> list[Host]:
    """The servers whose unfinished restart has to be finished without the API, as none serves it."""
    # An apiserver on a host of its own goes on telling its version when etcd is gone.
    members = [host.etcd for host in hosts if host.etcd]
    has_datastore = not members or any(not member.problem for member in members)
    if any((host.serves_api and has_datastore) or host.rolls_back for host in hosts):
        return []
    return [host for host in hosts if host.is_server and host.restart_unfinished]
