"""Preflight and the plan."""

from __future__ import annotations

import shlex
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import chain

from ...module_utils.cluster import (
    addon_workloads,
    attachments,
    charts,
    drain_facts,
    lock,
    longhorn,
    manifests,
    nodes,
    own_pod,
    pods,
    vms,
    webhooks,
)
from ...module_utils.cluster.addon_workloads import Key
from ...module_utils.cluster.addons import breakage
from ...module_utils.cluster.api import Refused
from ...module_utils.rules.addons import addons, rollouts
from ...module_utils.rules.addons.addons import Chart
from ...module_utils.rules.drains.pods import DrainOptions
from ...module_utils.rules.findings import Failure, Finding, Trouble, blockers, hold, refuse, waive
from ...module_utils.rules.hosts import disks
from ...module_utils.rules.hosts.hosts import Host
from ...module_utils.rules.plans import locks, plans, preflight, reboots
from ...module_utils.rules.plans.plans import Entry, Survey
from ...module_utils.rules.releases import artifacts
from ...module_utils.rules.reports import reports
from ..actions import Result
from ..releases.sources import Source
from ..run import Run
from ..task import Task
from ..waiting import Timeout, say
from . import gates, locking, overlap, pacing, rebooting, starts, volumes

ADDON_SETTLING_SECONDS = 30
KUBELETS_AT_ONCE = 4


def survey(task: Task) -> Survey:
    run = task.upgrade
    selected = {name: DrainOptions(**run.load(f"options {name}")) for name in run.load("selected")}
    live, held = nodes.every(task.api), lock.read(task.api)
    excluded = run.entries("excluded hosts")
    return Survey(run.settings, run.hosts(), live, selected, held, own_boot=own_pod.boot_id(), excluded_hosts=excluded)


def _command(task: Task) -> str:
    """The user's own, less the version. Other variables may be secret."""
    words = [word for source in task.variables.get("ansible_inventory_sources", ()) for word in ("-i", str(source))]
    words.append("evenkeel.cluster.upgrade")
    hosts, location = task.variables.get("evenkeel_hosts", "all"), task.upgrade.settings.artifacts
    if isinstance(hosts, str) and hosts not in ("", "all"):
        words += ["-e", f"evenkeel_hosts={hosts}"]
    if location:
        words += ["-e", f"evenkeel_artifacts={location}"]
    return shlex.join(["ansible-playbook", *words])


def _room(task: Task, seen: Survey, host: Host, sizes: Mapping[str, int]) -> list[Finding]:
    wanted = disks.needs(host, seen.settings.target, sizes, backs_up=host.name in task.upgrade.load("to back up"))
    asks = not disks.is_roomy(host, wanted) and any(node.ready and node.name == host.node for node in seen.nodes)
    thresholds = nodes.eviction_thresholds(task.api, host.node) if asks else disks.DEFAULT_THRESHOLDS
    return waive(disks.check(host, wanted, thresholds), seen.settings.waivers)


def _fetch(task: Task, seen: Survey, plan: Sequence[Entry], *, only_sizes: bool) -> list[Finding]:
    """One download and one check for each architecture. Then, whether it fits."""
    run, settings, findings = task.upgrade, task.settings, []
    staged, target = {entry.host for entry in plan if entry.staged}, settings.target
    in_use = {name for host in seen.hosts for name in host.inspection.charts}
    hosts = []
    for host in [host for host in seen.hosts if host.name in staged]:
        hosts.append(replace(host, image_sets=artifacts.sets_for(host.image_sets, target, in_use)))
        if hosts[-1] != host:
            run.remember(hosts[-1])
    source = Source(settings.artifacts, target, run.path("downloads"), task.waiter.doing, settings.artifacts_ca)
    for architecture in sorted({host.architecture for host in hosts}):
        alike = [host for host in hosts if host.architecture == architecture]
        # What an earlier run has staged is only compared with the checksums.
        is_there = all(target.tag in host.inspection.staged for host in alike)
        try:
            run.save(f"release {architecture}", source.obtain(architecture, alike, only_sizes=only_sizes or is_there))
        except Failure as failure:
            findings += failure.findings
        task.waiter.doing("checking the disks")
        with ThreadPoolExecutor(KUBELETS_AT_ONCE) as pool:
            findings += chain.from_iterable(pool.map(lambda host: _room(task, seen, host, source.sizes), alike))
    return findings


def _workloads(task: Task, seen: Survey, names: Sequence[str]) -> Survey:
    """Add what the drains of these nodes will meet."""
    api, base = task.api, task.upgrade.load("longhorn")
    if not names:
        return seen
    # With two long lists at once, the server writes a page of one while a page of the other is parsed.
    with ThreadPoolExecutor(1) as beside:
        listing = beside.submit(pods.by_node, api)
        seen = replace(
            seen,
            attachments=attachments.on_nodes(api, set(names)),
            storage=longhorn.read(api, base) if base else seen.storage,
            upgrade_plans=api.items_if_defined("upgrade.cattle.io/v1", "plans"),
            daemon_sets=list(api.items("/apis/apps/v1/daemonsets")),
        )
    found = listing.result()
    launchers = (pod for name in names for pod in found.get(name, ()) if pod.is_launcher)
    facts = drain_facts.for_cluster(api, seen.nodes, list(chain.from_iterable(found.values())))
    uses_flannel = any(each.nodes or each.node_statuses for each in facts.webhooks) and webhooks.uses_flannel(api)
    return replace(seen, pods=found, vms=vms.behind(api, launchers), drain_facts=facts, uses_flannel=uses_flannel)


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
        task.waiter.until("checking the add-ons", look, ADDON_SETTLING_SECONDS)
    except Timeout as late:
        return list(dict.fromkeys(found + late.findings))
    return found


def _read_cluster(task: Task) -> tuple[Survey, list[Entry], list[Finding]]:
    playbook, foreseen = task.upgrade.playbook, starts.foreseen(task.upgrade)

    def look() -> tuple[Survey, list[Entry], list[Finding]]:
        seen = replace(survey(task), leaders=nodes.leaders(task.api), command=_command(task), starts=foreseen)
        rounds = rebooting.choose(task) if playbook == reports.REBOOT else None
        entries = reboots.make(seen, rounds[1]) if rounds else plans.make(seen)
        storage = volumes.detect(task)
        seen = _workloads(task, seen, [entry.node for entry in entries if entry.restarts])
        if rounds:
            return seen, entries, preflight.check_reboot(seen, entries, *rounds) + storage
        return seen, entries, preflight.check(seen, entries, only_stages=playbook == reports.STAGE) + storage

    try:
        locking.watch(task)
        return task.waiter.until("reading the cluster", look)
    except Trouble as trouble:
        if trouble.findings[0].id.startswith("api-"):
            trouble.findings += preflight.without_api(task.upgrade.settings, task.upgrade.hosts(), foreseen)
        raise


def _in_the_cluster(task: Task, seen: Survey, entries: Sequence[Entry]) -> list[Finding]:
    """The checks that need further requests."""
    findings = gates.foresee(task, entries)
    if any(entry.action == plans.UPGRADE and entry.role == "server" for entry in entries):
        findings += task.waiter.until("reading the charts", lambda: _chart_risks(task))
        findings += task.waiter.until("reading the DaemonSets", lambda: _blocked_rollouts(task, seen))
        # Charts fail by design while the servers are mixed, and a node that is out takes its pods with it.
        if not plans.has_begun(seen) and not any(entry.unfinished for entry in entries):
            findings += _broken_addons(task, seen)
    return preflight.not_yet_blocking(findings) if task.upgrade.playbook == reports.STAGE else findings


def _needs_lock(run: Run, seen: Survey) -> bool:
    if run.playbook == reports.STAGE:
        return any(entry.staged for entry in run.plan)
    untidy = run.playbook == reports.UPGRADE and any(host.is_untidy(run.settings.target) for host in seen.hosts)
    return seen.lock != locks.Lock() or untidy or any(entry.due or entry.staged for entry in run.plan)


def plan(task: Task) -> Result:
    """The checks cover the nodes that a planned stop leaves for later: a canary should not begin what cannot end."""
    run, restarts_only = task.upgrade, task.upgrade.playbook == reports.REBOOT
    task.waiter.subject = "cluster"
    refuse(host.rollback_in_the_way() for host in run.hosts())
    seen, whole, findings = _read_cluster(task)
    findings += _in_the_cluster(task, seen, whole)
    entries = whole if run.playbook == reports.STAGE else pacing.apply(run, whole)
    is_shut_out = any(entry.due for entry in whole) and not any(entry.due for entry in entries)
    plan_only = task.check_mode or run.playbook == reports.PREFLIGHT or is_shut_out
    run.save("to back up", plans.to_back_up(seen, entries))
    if not restarts_only and not any(x.id in ("downgrade", "skipped-minor", "wrong-distribution") for x in findings):
        findings += _fetch(task, seen, entries, only_sizes=plan_only or bool(blockers(findings)))
    run.set_plan(entries)
    findings += overlap.arrange(task, entries, seen.nodes)
    run.note(each for each in findings if not each.blocks)
    pace = reports.pace_text(run.settings, pacing.closed(run), upgrades=not restarts_only)
    say(reports.plan_text("" if restarts_only else run.settings.version, entries, findings, pace, run.width))
    refuse(findings)
    run.save("plan only", plan_only)
    run.save("needs lock", _needs_lock(run, seen))
    return {"changed": task.check_mode and any(entry.due for entry in entries)}
