"""The final check. Unknown is never done."""

from __future__ import annotations

from typing import Sequence

from . import etcd, matching, nodes, plans
from .findings import RERUN, Finding, waive
from .plans import Entry, Survey


def check(survey: Survey, plan: Sequence[Entry]) -> list[Finding]:
    """Judge a fresh survey: only a node that the plan left behind may fall short."""
    settings = survey.settings
    hosts = {host.node: host for host in survey.hosts}
    left = {entry.node for entry in plan if entry.action == plans.LEAVE}
    found = matching.check(survey.hosts, survey.nodes, settings.exclude_nodes)
    for node in survey.nodes:
        host = hosts.get(node.name)
        found += filter(None, [nodes.not_ready(node)])
        if node.name in left:
            continue
        lacking = plans.shortfalls(node, host, settings.target) + (
            ["it is marked as unfinished"] if node.marked else []
        )
        if lacking:
            problem = f"{node.name} does not cleanly run {settings.target}: {'; '.join(lacking)}."
            found.append(Finding("not-upgraded", node.name, problem, f"{RERUN}."))
        if host and host.etcd:
            found += filter(None, [etcd.unhealthy(node.name, host.etcd)])
    return waive(found, settings.waivers)
