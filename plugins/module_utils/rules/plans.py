"""Which nodes need work, and in what order."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, Mapping, Sequence

from . import backups
from .attachments import Attachment
from .budgets import Budget
from .hosts import Host
from .locks import Lock
from .nodes import Node, still_out
from .pods import Pod, Wishes
from .settings import Settings
from .storage import Storage
from .versions import Version
from .vms import Vm

UPGRADE, FINISH, ROLL_BACK, DONE, LEAVE = "upgrade", "finish", "roll back", "done", "leave"


@dataclass(frozen=True)
class Survey:
    """Everything that was read from the hosts and the API."""

    settings: Settings
    hosts: Sequence[Host]
    nodes: Sequence[Node]
    selected: Mapping[str, Wishes]
    lock: Lock = field(default_factory=Lock)
    pods: Mapping[str, Sequence[Pod]] = field(default_factory=dict)
    leaders: Sequence[str] = ()
    budgets: Sequence[Budget] = ()
    attachments: Sequence[Attachment] = ()
    storage: Storage = field(default_factory=Storage)
    vms: Sequence[Vm] = ()
    upgrade_plans: Sequence[Mapping[str, Any]] = ()
    daemon_sets: Sequence[Mapping[str, Any]] = ()
    command: str = "ansible-playbook -i INVENTORY evenkeel.cluster.upgrade"


@dataclass(frozen=True)
class Entry:
    node: str
    host: str
    role: str
    before: str
    action: str
    reason: str = ""
    unfinished: bool = False
    staged: bool = False

    @property
    def due(self) -> bool:
        return self.action in (UPGRADE, FINISH, ROLL_BACK)


def shortfalls(node: Node, host: Host | None, target: Version) -> list[str]:
    """Every way in which the node does not cleanly run the target. Without a host, only the Node can tell."""
    found = host.shortfalls(target) if host else []
    return found + ([f"the kubelet is {node.version}"] if node.version != target.on_node else [])


def _entry(survey: Survey, node: Node, host: Host | None, out: Sequence[str]) -> Entry:
    settings = survey.settings
    lacking = shortfalls(node, host, settings.target)
    unfinished = node.marked or node.name in out or bool(host and host.restart_unfinished)
    staged = False
    if not lacking and not unfinished and node.ready:
        action, reason = DONE, ""
    elif host is None or node.name in settings.exclude_nodes:
        action, reason = LEAVE, "excluded"
    elif not node.ready and not unfinished:
        action, reason = LEAVE, "NotReady"
    elif host.name not in survey.selected:
        action, reason, staged = LEAVE, "outside --limit", True
    elif unfinished:
        action, reason, staged = UPGRADE if lacking else FINISH, "an earlier run left it unfinished", True
    else:
        action, reason, staged = UPGRADE, lacking[0] if node.version == settings.target.on_node else "", True
    role = host.role if host else ("server" if node.is_server else "agent")
    return Entry(node.name, host.name if host else "", role, node.version, action, reason, unfinished, staged)


def make(survey: Survey) -> list[Entry]:
    """Servers, then agents. An unfinished node goes first, and leaders last so that few elections are held.

    As upstream advises, servers with only etcd go before those with only a control plane.
    """
    hosts = {host.node: host for host in survey.hosts}
    position = {host.node: index for index, host in enumerate(survey.hosts)}
    leaders = [*survey.leaders, *(host.node for host in survey.hosts if host.etcd and host.etcd.leads)]
    out = still_out(survey.lock.out, survey.nodes)

    def order(entry: Entry) -> tuple[int, ...]:
        place = position.get(entry.node, len(position))
        urgency = (not entry.due, entry.node not in out, not entry.unfinished)
        host = hosts.get(entry.node)
        tier = (host.has_apiserver + (host.datastore == backups.REMOTE)) if host else 0
        rank = (entry.role != "server", entry.node not in survey.lock.out, tier)
        return *urgency, *rank, leaders.count(entry.node), place

    return sorted((_entry(survey, node, hosts.get(node.name), out) for node in survey.nodes), key=order)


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


def to_back_up(survey: Survey, plan: Sequence[Entry]) -> list[str]:
    """Each server with the data takes a copy, so that the loss of one does not take the backup with it."""
    if not any(entry.role == "server" and entry.action == UPGRADE for entry in plan):
        return []
    # A cluster that someone else has left mixed is backed up as it is.
    is_ours = any(entry.unfinished for entry in plan) or backed_up(survey.hosts, survey.settings.version)
    if has_begun(survey) and is_ours:
        return []
    left = survey.settings.exclude_nodes
    taking = {entry.host for entry in plan if entry.staged or (entry.action == DONE and entry.node not in left)}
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
