"""What the preflight asks of the add-ons before the first server."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from ...module_utils.cluster import (
    addon_workloads,
    charts,
    manifests,
)
from ...module_utils.cluster.addon_workloads import Key
from ...module_utils.cluster.addons import breakage
from ...module_utils.cluster.api import Refused
from ...module_utils.rules.addons import addons, rollouts
from ...module_utils.rules.addons.addons import Chart
from ...module_utils.rules.findings import Failure, Finding, hold, waive
from ...module_utils.rules.plans import plans
from ...module_utils.rules.plans.plans import Entry, Survey
from ..task import Task
from ..waiting import Timeout

SETTLING_SECONDS = 30


def _chart_risks(task: Task) -> list[Finding]:
    """A new release runs the Jobs of the user's own charts again too."""
    found: list[Finding] = []
    for chart in [chart for chart in charts.every(task.api) if chart.managed and chart.policy == "reinstall"]:
        try:
            found += filter(None, [addons.reinstall_risk(chart, charts.release_of(task.api, chart))])
        except Refused:
            raise
        except Failure as unreadable:
            found += unreadable.findings
    return waive((replace(each, severity="warning") for each in found), task.settings.waivers)


def _addons(task: Task, seen: Survey) -> tuple[dict[str, list[Key]], list[Chart]]:
    """The workloads of each of K3s's plain manifests, and the release's charts that the chart controller manages."""
    packaged = {each.name: manifests.parts(each) for host in seen.hosts for each in host.inspection.manifests}
    names = sorted({name for host in seen.hosts for name in host.inspection.charts})
    names += [part.name for parts in packaged.values() for part in parts if part.is_chart]
    plain = {name: [part.key for part in parts if not part.is_chart] for name, parts in packaged.items()}
    found = (charts.find(task.api, "kube-system", name) for name in names)
    return plain, [chart for chart in found if chart and chart.managed]


def _blocked_rollouts(task: Task, seen: Survey) -> list[Finding]:
    if not rollouts.waived_down(seen.nodes, seen.settings.waivers):
        return []
    keys, managed = _addons(task, seen)
    for chart in managed:
        try:
            release = charts.release_of(task.api, chart)
        except Refused:
            raise
        except Failure:
            # A release that cannot be read is reported as a broken add-on, or fails its proof.
            continue
        if release:
            keys.setdefault(chart.name, []).extend(addons.workloads_of(chart.name, release))
    return addon_workloads.blocked(task.api, keys, seen.settings.waivers)


def _broken_addons(task: Task, seen: Survey) -> list[Finding]:
    waivers, found = seen.settings.waivers, list[Finding]()

    def look() -> None:
        found.clear()
        plain, managed = _addons(task, seen)
        for name, keys in plain.items():
            found.extend(addons.before_upgrade(name, addon_workloads.unfinished(task.api, keys, waivers, {}), waivers))
        for chart in managed:
            try:
                found.extend(breakage(task.api, chart, waivers))
            except Refused:
                raise
            except Failure as unreadable:
                found.append(addons.broken(chart.name, unreadable.findings[0].problem.rstrip("."), waivers))
        hold(found)

    try:
        task.waiter.until("checking the add-ons", look, SETTLING_SECONDS)
    except Timeout as late:
        return list(dict.fromkeys(found + late.findings))
    return found


def check(task: Task, seen: Survey, entries: Sequence[Entry]) -> list[Finding]:
    if not plans.upgrades_a_server(entries):
        return []
    findings = task.waiter.until("reading the charts", lambda: _chart_risks(task))
    findings += task.waiter.until("reading the DaemonSets", lambda: _blocked_rollouts(task, seen))
    # Charts fail by design while the servers are mixed, and an unfinished node takes its pods with it.
    if not plans.has_begun(seen) and not any(entry.unfinished for entry in entries):
        findings += _broken_addons(task, seen)
    return findings
