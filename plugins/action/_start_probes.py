"""Starts a probe pod on each node that is to be proven."""

from __future__ import annotations

import time
from collections.abc import Mapping
from functools import partial

from ..module_utils.cluster import nodes
from ..module_utils.cluster.probes import Probes
from ..module_utils.rules.findings import warning
from ..module_utils.rules.proofs import baselines
from ..module_utils.rules.reports import reports
from ..plugin_utils.actions import Result, action
from ..plugin_utils.steps import baseline
from ..plugin_utils.task import Task


def _reachable(task: Task) -> dict[str, str]:
    ready = {node.name for node in task.waiter.until("reading the Nodes", partial(nodes.every, task.api)) if node.ready}
    excluded = task.run.settings.exclude_nodes
    entries = [entry for entry in task.run.entries if entry.host and entry.node not in excluded]
    return {entry.node: entry.host for entry in entries if entry.node in ready or entry.due}


def _for_baseline(task: Task, earlier: baselines.Baseline, hosts: Mapping[str, str]) -> list[str]:
    entries = task.run.entries
    due = [entry for entry in entries if entry.due]
    with task.run.outcome.edit() as outcome:
        outcome.addons_may_roll = earlier.job == reports.UPGRADE or any(entry.role == "server" for entry in due)
    names = baselines.to_probe(earlier, entries, hosts) if due else []
    if due and not names:
        baseline.record(task, [])
    return names


def start(task: Task) -> Result:
    run, moment, task.waiter.subject = task.run, task.options["moment"], "cluster"
    if task.check_mode:
        task.warn([warning("check-not-made", "cluster", "Check mode creates no probe pod, so no node is proven.")])
        return {}
    task.keep_lock(check_now=False)
    earlier, hosts = baseline.read(task), _reachable(task)
    names = _for_baseline(task, earlier, hosts) if moment == baseline.BEFORE else list(hosts)
    shared = Probes() if names else None
    if shared:
        baseline.keep_probes(task, shared)
        shared.start(task.api, {name: run.host(hosts[name]).pause_image for name in names})
    with run.probing.edit() as probing:
        probing.hosts, probing.baseline, probing.moment = hosts, earlier, moment
        probing.to_probe, probing.probes, probing.started = names, shared, time.monotonic()
        probing.earlier = len(run.proofs.read())
    return {}


ActionModule = action(start, "probes")
