"""Which nodes a rotation of the certificates must take before the API can be used, and what it cannot renew."""

from __future__ import annotations

from typing import Iterator, Sequence

from ..findings import Finding, warning
from ..hosts import backups, restart_jobs
from ..hosts.hosts import Host
from ..hosts.inspections import LEAF_DAYS, is_authority
from . import plans

# Without one of these a node is cut off from the API, or the API is down.
_ESSENTIAL = ("/agent/client-kubelet.crt", "/tls/client-admin.crt", "/tls/serving-kube-apiserver.crt", "/tls/etcd/")


def has_expired(host: Host) -> bool:
    ended = [path for path, days in host.inspection.certificates.items() if days <= 0 and not is_authority(path)]
    return any(part in path for path in ended for part in _ESSENTIAL)


def _is_rotating(host: Host) -> bool:
    return host.restart_unfinished and host.restart_job == restart_jobs.ROTATE


def has_finished_since(discovered: Host, now: Host) -> bool:
    """A killed run's last call to the host lives on for some seconds, and may see its rotation through."""
    return _is_rotating(discovered) and not now.restart_unfinished


def without_drain(hosts: Sequence[Host]) -> list[Host]:
    """In upstream's order: etcd's members, the other servers, the agents. It goes on with those that a run began."""
    stranded = plans.stranded(hosts)

    def was_begun(host: Host) -> bool:
        return _is_rotating(host) and (host.restart_had_expired or host in stranded)

    due = [host for host in hosts if has_expired(host) or was_begun(host)]
    return sorted(due, key=lambda host: (not host.is_server, host.datastore != backups.ETCD, host.has_apiserver))


def can_come_up(hosts: Sequence[Host], waiting: Sequence[str]) -> bool:
    """Whether a server that has just been renewed can be waited for, while the `waiting` hosts are still expired.

    A member that restarts cannot connect to a peer whose certificate has expired.
    """
    members = [host for host in hosts if host.datastore == backups.ETCD]
    valid = [host for host in members if host.name not in waiting]
    return any(host.serves_api for host in hosts) and (not members or len(valid) > len(members) // 2)


def authorities(hosts: Sequence[Host]) -> Iterator[Finding]:
    """All nodes share them, so each is told once, under the path that the first server has it at."""
    ending: dict[str, tuple[float, str]] = {}
    for host in sorted(hosts, key=lambda host: not host.is_server):
        for path, days in sorted(host.inspection.certificates.items(), reverse=True):
            if is_authority(path) and days < LEAF_DAYS:
                ending.setdefault(path.rpartition("/tls/")[2].rpartition("/agent/")[2], (days, f"{host.node}:{path}"))
    for name, (days, place) in sorted(ending.items()):
        remedy = f"renew it with `{hosts[0].flavor} certificate rotate-ca`, as upstream's manual describes."
        if days <= 0:
            problem = f"The certificate authority {place} expired {-days:.0f} days ago. No rotation renews it."
            yield Finding("authority-expired", name, problem, remedy, waivable=True)
        else:
            problem = f"The certificate authority {place} ends in {days:.0f} days, before the new certificates will."
            yield warning("authority-expiring", name, problem, remedy)


def outdated_kubeconfigs(server: Host) -> Finding:
    problem = "The admin kubeconfig is new. Each copy of the old one works only until its own certificate expires."
    return warning("kubeconfig-outdated", "cluster", problem, f"copy {server.kubeconfig} from a server again.")
