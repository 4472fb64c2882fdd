"""Which backup a rollback restores, where, and what speaks against it."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Collection, Iterable, Iterator, Sequence
from urllib.parse import urlsplit

from ..drains.pods import listing
from ..findings import RERUN, Failure, Finding, waive, warning
from ..hosts import backups, matching
from ..hosts.backups import Backup
from ..hosts.hosts import Host, Rollback
from ..inputs.settings import Settings
from . import plans
from .nodes import Node
from .plans import Entry

JOURNAL = "/var/lib/evenkeel/rollback.json"


@dataclass(frozen=True)
class Way:
    """`journal` is that of an unfinished rollback, which this one resumes."""

    backup: Backup
    restorer: Host
    journal: Rollback | None


def _joins(host: Host) -> str:
    return urlsplit(host.inspection.settings.get("server", "")).hostname or ""


def _names(other: Host, names: Iterable[str]) -> bool:
    return bool({_joins(other), _joins(other).partition(".")[0]} & set(names))


def _is_joined_by(host: Host, other: Host) -> bool:
    return _names(other, [host.node, host.name, *host.addresses])


def next_number(hosts: Sequence[Host]) -> int:
    return 1 + max((host.rollback.number for host in hosts if host.rollback), default=0)


def _left_out(host: Host) -> Finding:
    problem = f"{host.node} was left out of a rollback, and the cluster has gone on without it."
    rejoin = "stop it, move server/db aside and point `server:` at another server; " if host.etcd else ""
    remedy = f"{rejoin}delete {JOURNAL} there, and start it on a release that is not newer than the servers'."
    return Finding("rollback-no-way", host.node, problem, remedy)


def _unfinished(hosts: Sequence[Host]) -> Rollback | None:
    """The journal of the rollback to resume. One that a host has kept while it was away must restore nothing."""
    journals = [(host, host.rollback) for host in hosts if host.rollback]
    behind = [host for host in hosts if host.rolls_back]
    if not behind:
        return None
    last = max((each for __, each in journals), key=lambda each: (each.number, Rollback.STATES.index(each.state)))
    ended = [host.on_disk == each.release for host, each in journals if each.id == last.id and not host.rolls_back]
    if not all(ended) or not any(each.id == last.id and host.rolls_back for host, each in journals):
        raise Failure(*map(_left_out, behind))
    # If its restorer is lost before any other server has given up its data, the rollback can begin anew.
    is_bound = last.has_reached(Rollback.RESTORING) or any(host.node == last.restorer for host in hosts)
    return last if is_bound else None


def choose(hosts: Sequence[Host], named: str = "") -> Way:
    """A server without `server:` would found an empty cluster once its data is gone. So that one restores.

    Unless `named` is a backup that a server holds, it is the restorer's newest.
    """
    holders, journal = [host for host in hosts if host.datastore not in ("", backups.REMOTE)], _unfinished(hosts)
    founders = [host for host in holders if host.datastore == backups.ETCD and not _joins(host)]
    if len(founders) > 1:
        names = " and ".join(host.node for host in founders)
        problem = f"{names} have no `server:` setting, so each would found a cluster of its own."
        raise Failure(Finding("rollback-no-way", names, problem, f"give all but one that setting, then {RERUN}."))
    able = [host for host in holders if host.node == journal.restorer] if journal else founders or holders
    if journal and not able:
        problem = f"{journal.restorer} has restored the backup, and is no longer among the hosts."
        remedy = f"bring it back. To restore once more without it, delete {JOURNAL} on every host."
        raise Failure(Finding("rollback-no-way", journal.restorer, problem, remedy))
    is_held = any(each.id == named for host in holders for each in host.inspection.backups)
    held_id = named if is_held else ""
    wanted = journal.backup if journal else held_id
    for host in sorted(able, key=lambda host: -sum(_is_joined_by(host, other) for other in holders)):
        for backup in host.inspection.backups:
            if wanted in ("", backup.id):
                return Way(backup, host, journal)
    where = able[0].node if len(able) == 1 else "any server"
    problem = f"There is no backup {f'{wanted} ' if wanted else ''}to restore on {where}."
    remedy = "if you have one, put its folder in DATA_DIR/evenkeel/backups there. See docs/rollback.md."
    raise Failure(Finding("backup-missing", "datastore", problem, remedy))


def _strays(way: Way, hosts: Sequence[Host]) -> list[str]:
    return [host.node for host in hosts if host.on_disk != way.backup.releases.get(host.node, host.on_disk)]


def _was_restored(way: Way, hosts: Sequence[Host]) -> bool:
    journals = [host.rollback for host in hosts if host.rollback and host.rollback.backup == way.backup.id]
    return way.journal is None and any(each.state == Rollback.DONE for each in journals)


def _is_due(way: Way, hosts: Sequence[Host]) -> bool:
    if _strays(way, hosts) or any(host.rolls_back for host in hosts):
        return True
    # The same command, given once more, must not throw away what has happened since.
    return not _was_restored(way, hosts) and any(x.restart_unfinished or x.running != x.on_disk for x in hosts)


def make(way: Way, hosts: Sequence[Host]) -> list[Entry]:
    """In the order in which the nodes start."""
    due = _is_due(way, hosts)

    def order(host: Host) -> tuple[int, ...]:
        is_member = host.datastore != backups.REMOTE
        return host.node != way.restorer.node, not host.is_server, not is_member, not _is_joined_by(way.restorer, host)

    def entry(host: Host) -> Entry:
        reason = f"to {way.backup.releases.get(host.node, 'an unknown release')}"
        reason += ", restoring the backup" if host.node == way.restorer.node and way.backup.sums else ""
        before = host.running or host.on_disk
        return Entry(host.node, host.name, host.role, before, *((plans.ROLL_BACK, reason) if due else (plans.DONE, "")))

    return [entry(host) for host in sorted(hosts, key=order)]


def further_back(backup: Backup, hosts: Sequence[Host]) -> list[str]:
    """How to return to before each earlier hop of the same upgrade."""
    earlier = [each for each in plans.backups_on_the_way(hosts, backup.leads_to) if each.id < backup.id]
    return [
        f"To return to before the hop to {each.target} instead, confirm {each.id} and waive backup-older:{each.id}."
        for each in reversed(earlier)
    ]


def losses(backup: Backup, hosts: Sequence[Host]) -> str:
    is_hop = backup.target != backup.leads_to or further_back(backup, hosts)
    hop = f"the hop to {backup.target} of " if is_hop else ""
    return (
        f"The backup {backup.id} was taken at {backup.taken}, before {hop}the upgrade to {backup.leads_to}.\n"
        "  Lost: every Kubernetes object that was made since, and every change to one. Deleted ones come back.\n"
        "  Not restored: the content of volumes. Pods lose their emptyDirs, unless evenkeel_leave_pods names them.\n"
        "  All workloads and the API stop at once, whatever their budgets."
    )


def _nodes(way: Way, hosts: Sequence[Host], settings: Settings) -> Iterator[Finding]:
    releases = way.backup.releases
    for host in hosts:
        wanted = releases.get(host.node)
        if wanted is None:
            problem = f"{host.node} joined after the backup, and has no release to go back to."
            remedy = "shut it down and name it in evenkeel_exclude_nodes. Afterwards, join it anew."
            yield Finding("rollback-no-way", host.node, problem, remedy)
        elif wanted not in (host.on_disk, *host.inspection.kept):
            problem = f"{host.node} no longer has the files of {wanted}."
            yield Finding("rollback-no-way", host.node, problem, f"install that release there, then {RERUN}.")
    for name in sorted(set(releases) - {host.node for host in hosts}):
        if name in settings.exclude_nodes:
            problem = f"{name} is excluded. Keep it off until it has {releases[name]} and, if a server, no server/db."
            yield warning("node-excluded", name, problem)
        else:
            remedy = f"add it to the inventory. If it is gone for good, use -e evenkeel_exclude_nodes={name}."
            yield Finding("node-not-in-inventory", name, f"The backup has the Node {name}, and no host is it.", remedy)


def _exclusions(way: Way, nodes: Sequence[Node], settings: Settings, names: Collection[str]) -> Iterator[Finding]:
    """Only the API knows a Node that joined after the backup, and only until the restore."""
    known = {*names, *way.backup.releases, *(node.name for node in nodes)}
    for name in [name for name in dict.fromkeys(settings.exclude_nodes) if name not in known]:
        if nodes and not way.journal:
            yield matching.unmatched(name, known)
        elif matching.misspelling_of(name, known) and not way.journal:
            yield replace(matching.unmatched(name, known), waivable=True)
        else:
            problem = f"{name} is excluded, and is in neither the backup nor the inventory. It may have joined since."
            yield warning("exclusion-unmatched", name, problem)


def _rejoins(way: Way, hosts: Sequence[Host]) -> Iterator[Finding]:
    """A server that has given up its data can join only through the one that its `server:` names."""
    by_node, started = {host.node: host for host in hosts}, {way.restorer.node}
    for host in [by_node[entry.node] for entry in make(way, hosts)[1:] if by_node[entry.node].etcd]:
        remedy = f"point its `server:` setting at {way.restorer.node}, then {RERUN}."
        if not _joins(host):
            problem = f"{host.node} has no `server:` setting, so it would found a cluster of its own."
            yield Finding("rollback-no-way", host.node, problem, remedy)
        if host.distribution.is_one_program and not host.inspection.has_token:
            problem = f"{host.node} has no `token:` setting, without which K3s would start empty instead of rejoining."
            yield Finding("rollback-no-way", host.node, problem, f"give it the one in server/token, then {RERUN}.")
        for name, addresses in way.backup.addresses.items():
            if name not in started and _names(host, [name, *addresses]):
                problem = f"{host.node} would have to rejoin through {name}, which will not be running by then."
                yield Finding("rollback-no-way", host.node, problem, remedy)
        started.add(host.node)


def _newer(way: Way, hosts: Sequence[Host]) -> Iterator[Finding]:
    """Ids are times. So a confirmation that is left in an inventory cannot confirm a later rollback."""
    newest, holder = max((each.id, host.node) for host in hosts for each in host.inspection.backups)
    if newest != way.backup.id and not way.journal:
        problem = f"{holder} has a newer backup than {way.backup.id}: {newest}."
        remedy = f"confirm that one, with its folder copied to {way.restorer.node} if it is not there."
        yield Finding("backup-older", way.backup.id, problem, remedy, waivable=True)


def check(
    way: Way,
    hosts: Sequence[Host],
    nodes: Sequence[Node],
    settings: Settings,
    excluded_hosts: Collection[str] = (),
    *,
    longhorn: bool,
) -> list[Finding]:
    """`nodes` is empty if the API does not answer."""
    if not _is_due(way, hosts):
        problem = f"No server has a backup {settings.confirm_rollback}."
        unknown = Finding("backup-missing", "datastore", problem, "the playbook evenkeel.cluster.status lists them.")
        return [] if settings.confirm_rollback in ("", way.backup.id) else [unknown]
    found = [*_nodes(way, hosts, settings), *_rejoins(way, hosts), *_newer(way, hosts)]
    found += _exclusions(way, nodes, settings, [*excluded_hosts, *(host.node for host in hosts)])
    if way.backup.datastore != way.restorer.datastore and not way.journal:
        problem = f"The backup is of {way.backup.datastore}, and {way.restorer.node} has {way.restorer.datastore} now."
        remedy = "see upstream's manual for the way back to the other datastore."
        found.append(Finding("rollback-no-way", way.restorer.node, problem, remedy))
    if _was_restored(way, hosts):
        problem = f"This backup has been restored before. Only {listing(_strays(way, hosts))} has another release."
        remedy = "install the old release there by hand: a second restore would lose all that has happened since."
        found.append(Finding("restored-already", way.backup.id, problem, remedy, waivable=True))
    if nodes and not way.journal:
        told = {each.key for each in found}
        found += [each for each in matching.check(hosts, nodes, settings.exclude_nodes) if each.key not in told]
    if longhorn or way.backup.longhorn:
        problem = (
            "Longhorn's records go back in time, and its replicas do not. It may take a stale replica for a good one, "
            "and forgets the volumes and replicas that were made since."
        )
        remedy = "back up each volume in Longhorn first."
        found.append(Finding("rollback-longhorn", "longhorn", problem, remedy, waivable=True))
    if settings.confirm_rollback != way.backup.id:
        remedy = f"if you accept the losses above, add -e evenkeel_confirm_rollback={way.backup.id}"
        found.append(Finding("rollback-unconfirmed", way.backup.id, "A rollback needs your confirmation.", remedy))
    return waive(found, settings.waivers)


def limited(hosts: Collection[str], selected: Collection[str]) -> Finding | None:
    if set(hosts) <= set(selected):
        return None
    problem = "A rollback takes every node, so it does not go with --limit."
    return Finding("bad-input", "--limit", problem, "name nodes that are gone in evenkeel_exclude_nodes.")
