"""What the hosts' certificates and configuration say against a restart. None of it needs the API."""

from __future__ import annotations

import contextlib
import ipaddress
from dataclasses import replace
from typing import Iterator, Mapping, Sequence

from ..config import command_lines
from ..drains.pods import listing
from ..findings import RERUN, Finding, warning
from ..releases import known_problems
from ..releases.distributions import Distribution
from ..releases.versions import Version
from .hosts import Host
from .inspections import MUST_MATCH, NEAR_EXPIRY_DAYS, is_authority

_BOOLEANS = {"yes": "true", "on": "true", "1": "true", "no": "false", "off": "false", "0": "false"}


def expired(host: Host) -> Iterator[Finding]:
    left = host.inspection.certificates
    for path in sorted(path for path in left if left[path] <= 0):
        problem = f"The certificate {path} on {host.node} expired {-left[path]:.0f} days ago."
        remedy = f"renew it with {_how_to_renew(host, path)}, then {RERUN}."
        yield Finding("certificate-expired", f"{host.node}:{path}", problem, remedy, waivable=True)


def _how_to_renew(host: Host, path: str) -> str:
    if is_authority(path):
        return f"`{host.flavor} certificate rotate-ca`"
    return "the playbook evenkeel.cluster.rotate_certificates"


def _expiring(host: Host) -> Iterator[Finding]:
    left = host.inspection.certificates
    near = sorted((path for path in left if 0 < left[path] < NEAR_EXPIRY_DAYS), key=left.__getitem__)
    if near:
        problem = f"Certificates on {host.node} expire, the first in {left[near[0]]:.0f} days: {listing(near, 2)}."
        yield warning("certificate-expiring", host.node, problem, "a restart renews all but the authorities.")


def not_renewed(host: Host) -> Iterator[Finding]:
    """For a host that has just restarted, which should have renewed whatever was near its end."""
    for path, days in sorted(host.inspection.certificates.items()):
        if days < NEAR_EXPIRY_DAYS and not is_authority(path):
            end = "has expired" if days <= 0 else f"ends in {days:.0f} days"
            problem = f"The restart of {host.node} has not renewed {path}, which {end}."
            remedy = "run the playbook evenkeel.cluster.rotate_certificates. If it stays, nothing uses it: remove it."
            found = Finding("certificate-not-renewed", f"{host.node}:{path}", problem, remedy, waivable=True)
            yield found if days <= 0 else replace(found, severity="warning")


def compared(distribution: Distribution, settings: Mapping[str, str]) -> dict[str, str]:
    """The value of each setting that servers compare when they start."""
    found = {}
    for key, default in {**MUST_MATCH, **distribution.must_match}.items():
        value = ",".join(command_lines.words(settings.get(key, "").lower())) or default
        found[key] = _BOOLEANS.get(value, value)
    if not found["cluster-dns"]:
        with contextlib.suppress(ValueError, IndexError):
            ranges = found["service-cidr"].split(",")
            found["cluster-dns"] = ",".join(str(ipaddress.ip_network(each, strict=False)[10]) for each in ranges)
    return found


def _mismatches(servers: Sequence[Host]) -> Iterator[Finding]:
    by_node = {host.node: compared(servers[0].distribution, host.inspection.settings) for host in servers}
    for key in by_node[servers[0].node]:
        values = {node: own[key] for node, own in by_node.items()}
        if len(set(values.values())) > 1 and any(key in host.inspection.settings for host in servers):
            shown = "; ".join(f"{node} has {value}" for node, value in values.items())
            problem = f"`{key}` must be the same on all servers, or one will not start again: {shown}."
            yield Finding("config-mismatch", key, problem, f"make them agree, then {RERUN}.", waivable=True)


def _removed_apis(servers: Sequence[Host], target: Version) -> Iterator[Finding]:
    for api, minor in sorted({pair for host in servers for pair in host.inspection.deprecated.items()}):
        if tuple(map(int, minor.split("."))) <= (target.major, target.minor):
            problem = f"Something still requests {api}, which Kubernetes {minor} no longer serves."
            yield warning("api-removed", api, problem, "find the client in the audit log, and update it.")


def not_writable(node: str, folder: str) -> Finding:
    return Finding("not-writable", folder, f"{folder} on {node} is not writable.", f"mount it writable, then {RERUN}.")


def for_restart(hosts: Sequence[Host], restarting: Sequence[Host]) -> Iterator[Finding]:
    """Whichever release is started."""
    for host in restarting:
        yield from expired(host)
        yield from _expiring(host)
        if host.inspection.newer_config:
            files = listing(host.inspection.newer_config, 3)
            problem = f"{files} changed after the service started on {host.node}: a restart brings that into effect."
            yield warning("config-newer", host.node, problem, "check that the change is meant.")
    if any(host.is_server for host in restarting):
        yield from _mismatches([host for host in hosts if host.is_server])


def check(hosts: Sequence[Host], restarting: Sequence[Host], releases: Sequence[Version]) -> Iterator[Finding]:
    """`releases` are those of the route. The steps after the first were chosen to be safe."""
    yield from for_restart(hosts, restarting)
    for host in restarting:
        yield from known_problems.check(host, releases[0])
        yield from (not_writable(host.node, folder) for folder in host.inspection.read_only)
        if host.inspection.manager:
            problem = f"{host.node} is managed by {host.inspection.manager}, which would undo or fight an upgrade."
            yield Finding("managed-elsewhere", host.node, problem, "upgrade it there instead.", waivable=True)
    if any(host.is_server for host in restarting):
        yield from _removed_apis([host for host in hosts if host.is_server], releases[-1])
