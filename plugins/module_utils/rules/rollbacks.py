"""Which backup a rollback restores, where, and what speaks against it."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Iterator, Sequence
from urllib.parse import urlsplit

from . import backups, matching, plans
from .backups import Backup
from .findings import RERUN, Failure, Finding, waive, warning
from .hosts import Host, Rollback
from .nodes import Node
from .plans import Entry
from .settings import Settings


@dataclass(frozen=True)
class Way:
    """`journal` is that of an unfinished rollback, which this one resumes."""

    backup: Backup
    restorer: Host
    journal: Rollback | None


def _joins(host: Host) -> str:
    return urlsplit(host.inspection.settings.get("server", "")).hostname or ""


def _is_joined_by(host: Host, other: Host) -> bool:
    return bool({_joins(other), _joins(other).partition(".")[0]} & {host.node, host.name, *host.addresses})


def choose(hosts: Sequence[Host]) -> Way:
    """A server without `server:` would found an empty cluster once its data is gone. So that one restores."""
    holders = [host for host in hosts if host.datastore not in ("", backups.REMOTE)]
    journal = next((host.rollback for host in hosts if host.rolls_back), None)
    founders = [host for host in holders if host.datastore == backups.ETCD and not _joins(host)]
    if len(founders) > 1:
        names = " and ".join(host.node for host in founders)
        problem = f"{names} have no `server:` setting, so each would found a cluster of its own."
        raise Failure(Finding("rollback-no-way", names, problem, f"give all but one that setting, then {RERUN}."))
    able = [host for host in holders if host.node == journal.restorer] if journal else founders or holders
    for host in sorted(able, key=lambda host: -sum(_is_joined_by(host, other) for other in holders)):
        backup = host.inspection.backup
        if backup and (journal is None or journal.backup == backup.id):
            return Way(backup, host, journal)
    where = journal.restorer if journal else founders[0].node if founders else "any server"
    remedy = "if you have one, put its folder in DATA_DIR/evenkeel/backups there. See docs/rollback.md."
    raise Failure(Finding("backup-missing", "datastore", f"There is no backup to restore on {where}.", remedy))


def _is_due(way: Way, hosts: Sequence[Host]) -> bool:
    if way.journal or any(host.on_disk != way.backup.releases.get(host.node, host.on_disk) for host in hosts):
        return True
    # The same command, given once more, must not throw away what has happened since.
    restored = any(host.rollback and host.rollback.backup == way.backup.id for host in hosts)
    return not restored and any(host.restart_unfinished or host.running != host.on_disk for host in hosts)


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


def losses(backup: Backup) -> str:
    return (
        f"The backup {backup.id} was taken at {backup.taken}, before the upgrade to {backup.target}.\n"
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


def check(
    way: Way, hosts: Sequence[Host], nodes: Sequence[Node], settings: Settings, *, longhorn: bool
) -> list[Finding]:
    """`nodes` is empty if the API does not answer."""
    found = list(_nodes(way, hosts, settings))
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
