"""Gets the release onto the controller, and checks that each host has room for it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from itertools import chain

from ...module_utils.cluster import (
    nodes,
)
from ...module_utils.rules.findings import Failure, Finding, waive
from ...module_utils.rules.hosts import disks
from ...module_utils.rules.hosts.hosts import Host
from ...module_utils.rules.plans.plans import Entry, Survey
from ...module_utils.rules.releases import artifacts
from ..releases.sources import Source
from ..task import Task
from . import variables

KUBELETS_AT_ONCE = 4


def _room(task: Task, seen: Survey, host: Host, sizes: Mapping[str, int], backing_up: Sequence[str]) -> list[Finding]:
    wanted = disks.needs(host, seen.settings.target, sizes, backs_up=host.name in backing_up)
    asks = not disks.is_roomy(host, wanted) and any(node.ready and node.name == host.node for node in seen.nodes)
    thresholds = nodes.eviction_thresholds(task.api, host.node) if asks else disks.DEFAULT_THRESHOLDS
    return waive(disks.check(host, wanted, thresholds), seen.settings.waivers)


def fetch(task: Task, seen: Survey, plan: Sequence[Entry], *, only_sizes: bool) -> list[Finding]:
    """One download and one check for each architecture. Then, whether it fits."""
    run, settings, findings = task.run, variables.with_passwords(task), []
    staged, target = {entry.host for entry in plan if entry.staged}, settings.target
    in_use = {name for host in seen.hosts for name in host.inspection.charts}
    hosts = []
    for host in [host for host in seen.hosts if host.name in staged]:
        hosts.append(replace(host, image_sets=artifacts.sets_for(host.image_sets, target, in_use)))
        if hosts[-1] != host:
            run.remember(hosts[-1])
    source = Source(settings.artifacts, target, run.folder / "downloads", task.waiter.doing, settings.artifacts_ca)
    for architecture in sorted({host.architecture for host in hosts}):
        alike = [host for host in hosts if host.architecture == architecture]
        # What an earlier run has staged is only compared with the checksums.
        is_there = all(target.tag in host.inspection.staged for host in alike)
        try:
            release = source.obtain(architecture, alike, only_sizes=only_sizes or is_there)
            with run.plan.edit() as edited:
                edited.releases[architecture] = release
        except Failure as failure:
            findings += failure.findings
        task.waiter.doing("checking the disks")
        room = partial(_room, task, seen, sizes=source.sizes, backing_up=run.plan.read().to_back_up)
        with ThreadPoolExecutor(KUBELETS_AT_ONCE) as pool:
            findings += chain.from_iterable(pool.map(room, alike))
    return findings
