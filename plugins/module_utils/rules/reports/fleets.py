"""One row for each cluster of an inventory, from what its hosts say."""

from __future__ import annotations

import re
from collections import Counter
from dataclasses import dataclass, field
from typing import Any, Mapping, Sequence

from ..drains.pods import listing
from ..hosts import backups
from ..hosts.hosts import Host
from ..inputs.inventories import CLUSTER_GROUPS, Groups
from ..plans import plans
from ..releases import routes, targets, versions
from ..releases.routes import Hop
from ..releases.versions import Version
from . import documents, reports, statuses

Row = Mapping[str, Any]
HEAD = ("Cluster", "Nodes", "Versions", "Behind", "Next hop", "First certificate", "Unfinished")
NO_CLUSTER = ("all", "ungrouped", "", "rke2", "k3s", "k8s", "kube")
_ROLE = re.compile(r"(^|[_-])(servers?|agents?|masters?|workers?|nodes?|control[_-]?planes?|etcd)$", re.IGNORECASE)


@dataclass
class Cluster:
    """`members` are names in the inventory, and `hosts` are those of them that could be read."""

    name: str
    members: list[str]
    hosts: list[Host] = field(default_factory=list)


def _possible_clusters(groups: Groups) -> Groups:
    """The group `servers` is none, and `prod_servers` and `prod_agents` are the cluster `prod`."""
    merged: dict[str, set[str]] = {}
    for name, members in groups.items():
        merged.setdefault(_ROLE.sub("", name), set()).update(members)
    return {name: sorted(members) for name, members in merged.items() if name not in NO_CLUSTER}


def _group_of(own: set[str], others: set[str], groups: Groups) -> str:
    """The smallest group that has all of a cluster's hosts, and none of another's."""
    fitting = [name for name, x in groups.items() if own <= set(x) and not others & set(x)]
    return min(fitting, key=lambda name: (len(groups[name]), name), default="")


def name_of(given: str, members: Sequence[str], groups: Groups) -> str:
    """For the report of one cluster. The installers' own group is alike in every inventory, and so names none."""
    own = {name: each for name, each in _possible_clusters(groups).items() if name not in CLUSTER_GROUPS}
    return str(given or (_group_of(set(members), set(), own) or members[0] if members else ""))


def _by_authority(hosts: Sequence[Host], groups: Groups, names: Mapping[str, str]) -> list[tuple[Cluster, str]]:
    trusting: dict[str, list[Host]] = {}
    for host in [host for host in hosts if host.authority]:
        trusting.setdefault(host.authority, []).append(host)
    found, known = [], {host.name for each in trusting.values() for host in each}
    for alike in trusting.values():
        members = [host.name for host in alike]
        group = _group_of(set(members), known - set(members), groups)
        named = next(filter(None, map(names.get, members)), "")
        first = next((host.name for host in alike if host.is_server), members[0])
        found.append((Cluster(named or group or first, members, alike), group))
    return found


def divide(members: Sequence[str], hosts: Sequence[Host], groups: Groups, names: Mapping[str, str]) -> list[Cluster]:
    """Hosts that trust one certificate authority are one cluster. For any other host, only the inventory can tell.

    `names` has each host's evenkeel_cluster_name.
    """
    groups = _possible_clusters(groups)
    found, read = _by_authority(hosts, groups, names), {host.name: host for host in hosts}
    placed = {name for cluster, __ in found for name in cluster.members}
    known = placed.union(*(groups.get(group, ()) for __, group in found))
    unknown: dict[str, Cluster] = {}
    for name in [name for name in members if name not in placed]:
        named = names.get(name, "")
        # The largest group of its own is most likely the cluster's, and a smaller one that of its role.
        own = [group for group, x in groups.items() if name in x and not known & set(x)]
        label = named or max(own, key=lambda group: (len(groups[group]), group), default="")
        fitting = [x for x, group in found if (x.name == named if named else name in groups.get(group, ()))]
        fitting = fitting or [x for x, __ in found if len(found) == 1 and not label]
        cluster = fitting[0] if fitting else unknown.setdefault(label or name, Cluster(label or name, []))
        cluster.members.append(name)
        cluster.hosts += [read[name]] if name in read else []
    return sorted([*(cluster for cluster, __ in found), *unknown.values()], key=lambda cluster: cluster.name)


def goal(wanted: str, newest: Version) -> Hop:
    """What a version means for a cluster that runs `newest`. One target serves a fleet with both distributions."""
    if versions.channel(wanted):
        return routes.unsettled(wanted, newest)
    named = Version.find(wanted)
    if named and named.flavor == newest.flavor:
        return Hop(named)
    kubernetes = named.kubernetes if named else wanted
    revision = newest.revision if kubernetes == newest.kubernetes else 1
    return Hop(Version.parse(f"{kubernetes}+{newest.distribution.revision}{revision}"))


def _behind(oldest: Version, target: Hop) -> str:
    minors = target.release.minor - oldest.minor
    if minors > 0:
        return f"{minors} minor version{'s' if minors > 1 else ''}"
    if target.is_settled and oldest < target.release:
        return "a patch release"
    return "no" if target.is_settled or minors < 0 else "no minor version"


def _next_hop(hosts: Sequence[Host], releases: Sequence[Version], target: Hop, via: Sequence[str]) -> str:
    servers = [each for host in hosts if host.is_server and (each := Version.find(host.settled))]
    is_there = min(releases) >= target.release or (
        not target.is_settled and min(releases).minor == target.release.minor
    )
    if is_there or not servers or max(releases) > target.release:
        return ""
    choices = routes.Choices(
        [each for each in map(Version.parse, via) if each.flavor == target.release.flavor],
        of_channel=lambda channel: targets.kept(channel, hosts),
    )
    route = routes.make(servers, target.release, choices, has_etcd=any(x.datastore == backups.ETCD for x in hosts))
    agents = {host.node: each for host in hosts if not host.is_server and (each := Version.find(host.settled))}
    return routes.with_agents([*route[:-1], target], max(servers), agents)[0].name


def _unfinished(hosts: Sequence[Host]) -> list[str]:
    """A release stays staged until the upgrade to it has been verified. The playbook stage alone takes no backup."""
    begun = [each for host in hosts if (each := Version.find(host.settled)) and each.tag in host.staged]
    kept = plans.newest_backup(hosts)
    destination = Version.find(kept.leads_to) if kept else None
    if destination and any(destination.tag in host.staged for host in hosts):
        begun.append(destination)
    taken_out = dict.fromkeys(f"{each.node} is taken out" for host in hosts for each in host.inspection.taken_out)
    return [*([f"the upgrade to {max(begun)}"] if begun else []), *taken_out, *statuses.unfinished_on_hosts(hosts)]


def row(cluster: Cluster, target: Hop | None, via: Sequence[str] = ()) -> dict[str, Any]:
    """As status.json has it."""
    hosts, read = cluster.hosts, {host.name for host in cluster.hosts}
    releases = list(filter(None, (Version.find(host.settled) for host in hosts)))
    ends = [(days, host.node, path) for host in hosts for path, days in host.inspection.certificates.items()]
    days, node, path = min(ends, default=(0, "", ""))
    return {
        "name": cluster.name,
        "hosts": cluster.members,
        "unread": [name for name in cluster.members if name not in read],
        "versions": {str(release): count for release, count in sorted(Counter(releases).items())},
        "target": target.name if target else None,
        "behind": _behind(min(releases), target) if target and releases else None,
        "next_hop": (_next_hop(hosts, releases, target, via) or None) if target and releases else None,
        "first_certificate": {"node": node, "path": path, "days": int(days // 1)} if ends else None,
        "unfinished": _unfinished(hosts),
    }


def _cells(each: Row) -> list[str]:
    count, first, releases = len(each["hosts"]), each["first_certificate"], each["versions"]
    read = count - len(each["unread"])
    days = first["days"] if first else 0
    return [
        each["name"],
        f"{read} of {count} read" if each["unread"] else str(count),
        ", ".join(f"{release} ({n})" if len(releases) > 1 else release for release, n in releases.items()) or "unknown",
        each["behind"] or "-",
        each["next_hop"] or "-",
        (f"in {days} days" if days >= 0 else f"EXPIRED {-days} days ago") if first else "unknown",
        listing(each["unfinished"], 2) or ("unknown" if each["unread"] else "nothing"),
    ]


def text(rows: Sequence[Row]) -> str:
    return "\n".join(["Clusters:", *reports.columns([[name.upper() for name in HEAD], *map(_cells, rows)])])


def markdown(rows: Sequence[Row], taken: str) -> str:
    return "\n".join(
        ["# Status of the clusters", "", f"Read at {taken}.", "", *documents.table(HEAD, map(_cells, rows))]
    )
