"""Which of an inventory's hosts are the cluster."""

from __future__ import annotations

from typing import Any, Collection, Mapping, Sequence

from ..drains.pods import listing
from ..findings import Finding
from ..hosts.hosts import Host

Groups = Mapping[str, Sequence[str]]
CONTROLLER = ("localhost", "127.0.0.1", "::1")
# Those of lablabs.rke2, rke2-ansible and k3s-ansible. Kubespray's is k8s_cluster too.
CLUSTER_GROUPS = ("k8s_cluster", "rke2_cluster", "k3s_cluster")


def divide(chosen: Sequence[str], groups: Groups) -> tuple[list[str], list[str]]:
    """The hosts that must be nodes, and those that only may be: a bastion or a balancer beside an installer's group."""
    if set(chosen) != set(groups["all"]):
        return list(chosen), []
    members = {name for group in CLUSTER_GROUPS for name in groups.get(group, ())}
    hosts = [name for name in chosen if name in members or name not in CONTROLLER] or list(chosen)
    certain = [name for name in hosts if name in members or not members]
    return certain, [name for name in hosts if members and name not in members]


def _pattern(names: Collection[str], groups: Groups) -> str:
    whole = {group: set(members) for group, members in groups.items() if members and set(members) <= set(names)}
    parts, left = [], set(names)
    for group in sorted(whole, key=lambda group: (-len(whole[group]), group)):
        if whole[group] & left and group != "ungrouped":
            parts.append(group)
            left -= whole[group]
    return ",".join(parts + [name for name in names if name in left])


def several_clusters(hosts: Sequence[Host], groups: Groups) -> Finding | None:
    """Hosts that trust one certificate authority are of one cluster. Whoever is rotating it can waive this."""
    trusting: dict[str, list[str]] = {}
    for host in hosts:
        trusting.setdefault(host.authority, []).append(host.name)
    clusters = [names for authority, names in trusting.items() if authority]
    if len(clusters) <= 1:
        return None
    problem = f"The inventory holds {len(clusters)} clusters: {'; '.join(listing(names, 3) for names in clusters)}."
    ways = "".join(f"\n  -e evenkeel_hosts={_pattern(names, groups)}" for names in clusters)
    return Finding("several-clusters", "inventory", problem, f"take one at a time, with one of:{ways}", waivable=True)


def like_a_slice(variables: Mapping[str, Any]) -> str:
    """The job template's name, if the job may be a slice.

    AWX tells a slice nothing. But it runs the slices as a workflow that is named like their template.
    """
    for prefix in ("awx", "tower"):
        name = variables.get(f"{prefix}_job_template_name")
        if name and name == variables.get(f"{prefix}_workflow_job_name"):
            return str(name)
    return ""


def blame_slicing(findings: list[Finding], template: str) -> list[Finding]:
    """A slice sees a part of the inventory, which these findings would tell the user to fix or to exclude."""
    if not (template and any(each.id in ("node-not-in-inventory", "no-servers", "no-hosts") for each in findings)):
        return findings
    problem = f"This job is a slice of {template}: it sees only some of the hosts, and runs beside the other slices."
    return [Finding("job-sliced", template, problem, "set the job template's Job Slicing to 1.")]


def no_hosts(problem: str) -> Finding:
    return Finding("no-hosts", "inventory", problem, "check -i, --limit and evenkeel_hosts.")
