"""Gets each hop's release onto the controller, and checks that each host has room for them all."""

from __future__ import annotations

from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import chain
from pathlib import Path

from ...module_utils.cluster import nodes
from ...module_utils.rules.findings import Failure, Finding, waive
from ...module_utils.rules.hosts import disks
from ...module_utils.rules.hosts.hosts import Host
from ...module_utils.rules.plans.plans import Survey
from ...module_utils.rules.releases import routes
from ...module_utils.rules.releases.routes import Hop
from ..releases import folders, web
from ..releases.sources import Source
from ..state.run import Run
from ..task import Task
from . import variables

KUBELETS_AT_ONCE = 4
# By host, the bytes that each hop needs for each use.
Needs = dict[str, list[Counter[str]]]


def _room(task: Task, seen: Survey, host: Host, needs: Needs) -> list[Finding]:
    wanted = disks.together(needs[host.name])
    asks = not disks.is_roomy(host, wanted) and any(node.ready and node.name == host.node for node in seen.nodes)
    thresholds = nodes.eviction_thresholds(task.api, host.node) if asks else disks.DEFAULT_THRESHOLDS
    return waive(disks.check(host, wanted, thresholds), seen.settings.waivers)


def _source(task: Task, hop: Hop) -> Source:
    """Files that lie directly in a folder or on a mirror are of one release, so they serve one hop at most."""
    run, chosen = task.run, variables.with_passwords(task)
    is_folder, may_lie_directly = chosen.artifacts and not web.is_url(chosen.artifacts), hop.release == chosen.target
    if is_folder and len(run.route) > 1:
        may_lie_directly = hop.release in folders.lying_in(chosen.artifacts, hop.release.distribution)
    downloads = run.folder / "downloads" / hop.release.tag
    return Source(
        chosen.artifacts, hop.release, downloads, task.waiter.doing, chosen.artifacts_ca, directly=may_lie_directly
    )


def why_unsettled(run: Run, hop: Hop) -> list[Finding]:
    needed = f"It is needed as {hop.reason}, with these files: {', '.join(hop.files)}."
    troubles = [each for each in run.setup.read().route_troubles if each.object == hop.channel]
    absent = Finding("artifact-missing", hop.channel, f"evenkeel_artifacts holds no release of {hop.channel}.")
    return [replace(each, problem=f"{each.problem} {needed}") for each in troubles or [absent]]


def _obtain(task: Task, seen: Survey, hop: Hop, needs: Needs, *, only_sizes: bool) -> list[Finding]:
    """One download and one check for each architecture."""
    run, plan, findings = task.run, task.run.plan.read(), []
    taking = [host for host in seen.hosts if hop in plan.to_stage.get(host.name, ())]
    hosts = [host.with_image_sets_of(hop.release, plan.charts) for host in taking]
    for architecture in sorted({host.architecture for host in hosts}):
        alike, source = [host for host in hosts if host.architecture == architecture], _source(task, hop)
        # What an earlier run has staged is only compared with the checksums.
        is_there = all(hop.release.tag in host.inspection.staged for host in alike)
        try:
            release = source.obtain(architecture, alike, only_sizes=only_sizes or is_there)
            with run.plan.edit() as edited:
                edited.releases[hop.release, architecture] = release
        except Failure as failure:
            findings += failure.findings
        for host in alike:
            backs_up = host.name in plan.to_back_up or hop != run.hop
            needs[host.name].append(disks.needs(host, hop.release, source.sizes, backs_up=backs_up))
    if findings and hop.reason != routes.TARGET:
        findings[0] = replace(findings[0], problem=f"{findings[0].problem} {hop.name} is needed as {hop.reason}.")
    return findings


def _how_to_fetch(run: Run) -> str:
    folder = run.setup.read().report_dir
    if not folder:
        return "The playbook evenkeel.cluster.fetch gets all the files, given the report of evenkeel.cluster.preflight."
    return (
        f"To get all the files, take {Path(folder, 'report.json')} to a machine with a route out, and run there:\n"
        "  ansible-playbook evenkeel.cluster.fetch -e evenkeel_from=report.json -e evenkeel_artifacts=releases"
    )


def fetch(task: Task, seen: Survey, *, only_sizes: bool) -> list[Finding]:
    findings: list[Finding] = []
    needs: Needs = defaultdict(list)
    only_sizes |= not all(hop.is_settled for hop in seen.route)
    for hop in seen.route:
        found = _obtain(task, seen, hop, needs, only_sizes=only_sizes or bool(findings)) if hop.is_settled else None
        findings += why_unsettled(task.run, hop) if found is None else found
    findings = list(dict.fromkeys(findings))
    lacking = [number for number, x in enumerate(findings) if x.id in ("artifact-missing", "artifact-unreachable")]
    for number in lacking[-1:]:
        remedy = f"{findings[number].remedy or 'add it.'} {_how_to_fetch(task.run)}"
        findings[number] = replace(findings[number], remedy=remedy)
    task.waiter.doing("checking the disks")
    with ThreadPoolExecutor(KUBELETS_AT_ONCE) as pool:
        hosts = [host for host in seen.hosts if host.name in needs]
        return findings + list(chain.from_iterable(pool.map(lambda host: _room(task, seen, host, needs), hosts)))
