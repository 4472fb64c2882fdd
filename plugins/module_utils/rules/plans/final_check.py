"""The final check. Unknown is never done."""

from __future__ import annotations

from dataclasses import replace
from typing import Sequence

from ..findings import RERUN, Finding, waive
from ..hosts import etcd, host_checks, matching
from ..hosts.hosts import Host
from ..releases.versions import Version
from . import locks, nodes, plans
from .nodes import Node
from .plans import Entry, Survey


def check(survey: Survey, plan: Sequence[Entry], remedy: str = f"{RERUN}.") -> list[Finding]:
    """Judge a fresh survey: only a node that the plan left behind may fall short."""
    settings = survey.settings
    hosts = {host.node: host for host in survey.hosts}
    # A rolling reboot vouches only for the nodes that it takes.
    left = {entry.node for entry in plan if entry.release and not entry.due}
    left |= {entry.node for entry in plan if entry.action in (plans.LEAVE, plans.WAIT)}
    releases = {entry.node: Version.parse(entry.release) for entry in plan if entry.release and entry.node not in left}
    found = matching.check(survey.hosts, survey.nodes, settings.exclude_nodes)
    for node in survey.nodes:
        host = hosts.get(node.name)
        if node.taken_out:
            is_as_planned = any(entry.node == node.name and entry.action == plans.TAKE_OUT for entry in plan)
            found += [] if is_as_planned else [node.taken_out.finding()]
            continue
        found += filter(None, [nodes.unfit(node)])
        if node.name in left:
            continue
        release = releases.get(node.name, settings.target)
        lacking = plans.shortfalls(node, host, release) + (["it is marked as unfinished"] if node.marked else [])
        lacking += [host.crashing] if host and host.crashing else []
        if lacking:
            problem = f"{node.name} does not cleanly run {release}: {'; '.join(lacking)}."
            found.append(Finding("not-upgraded", node.name, problem, remedy))
        if host and host.etcd:
            found += filter(None, [etcd.unhealthy(node.name, host.etcd)])
    return waive(found, settings.waivers)


def as_plan(survey: Survey) -> list[Entry]:
    """Every node should be done, whatever --limit says, unless it is excluded or waived as NotReady."""
    waivers = survey.settings.waivers

    def choose(_survey: Survey, node: Node, _host: Host | None, entry: Entry) -> Entry:
        is_left = node.name in survey.settings.exclude_nodes
        is_left |= entry.reason == "NotReady" and f"node-not-ready:{node.name}" in waivers
        return entry if is_left else replace(entry, action=plans.DONE, reason="", later=False)

    return sorted(plans.make(survey, choose), key=lambda entry: (entry.role != "server", entry.node))


def audit(survey: Survey, plan: Sequence[Entry]) -> list[Finding]:
    """The final check, and what has drifted since without doing harm yet."""
    found = check(survey, plan, f"run the upgrade playbook with -e evenkeel_version={survey.settings.target}.")
    found += matching.check_exclusions(survey.hosts, survey.nodes, survey.settings.exclude_nodes, survey.excluded_hosts)
    found += filter(None, (host.rollback_in_the_way() for host in survey.hosts))
    found += [each for host in survey.hosts if host.etcd for each in etcd.troubles(host.node, host.etcd)]
    drift = [each for node in survey.nodes for each in nodes.health(node) if each.id == "node-cordoned"]
    found += [each for host in survey.hosts for each in host_checks.expired(host)]
    drift += [each for each in host_checks.for_restart(survey.hosts, survey.hosts) if each not in found]
    if survey.lock.holder:
        drift.append(locks.held(survey.lock))
    return waive(dict.fromkeys(found), survey.settings.waivers) + [replace(x, severity="warning") for x in drift]
