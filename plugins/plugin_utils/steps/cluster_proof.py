"""The proof of every node at once, and the baseline that it records or is compared with.

One task starts all the probes, a task for each host tries its own, and one task judges and removes them.
"""

from __future__ import annotations

import time
from collections.abc import Sequence
from dataclasses import asdict
from functools import partial

from ...module_utils.cluster import baselines as stored
from ...module_utils.cluster import nodes, probes
from ...module_utils.cluster.api import now
from ...module_utils.cluster.probes import Probes
from ...module_utils.rules.findings import Finding, Trouble, refuse, warning
from ...module_utils.rules.plans import plans
from ...module_utils.rules.proofs import baselines, proofs
from ...module_utils.rules.proofs.baselines import Baseline
from ...module_utils.rules.proofs.proofs import Proof
from ...module_utils.rules.reports import reports
from ..actions import Result
from ..prober import Prober, Site
from ..run import Run
from ..task import Task
from ..waiting import say
from .proof import PATIENCE_SECONDS, peers_of

BEFORE, AFTER = "baseline", "all-nodes"


def _baseline(run: Run) -> Baseline:
    return Baseline(**run.load("baseline", {}))


def hosts(run: Run) -> list[str]:
    """Those that the next play of probes is for."""
    wanted = set(run.load("to probe", ()))
    return [host for node, host in run.load("probed hosts", ()) if node in wanted]


def _order(run: Run, moment: str, names: Sequence[str]) -> None:
    run.save("moment", moment)
    run.save("to probe", names)


def _survey(task: Task) -> list[str]:
    """Read the baseline, and find the nodes that can run a probe."""
    run = task.upgrade
    run.save("baseline", asdict(task.waiter.until("reading the baseline", partial(stored.read, task.api))))
    ready = {node.name for node in task.waiter.until("reading the Nodes", partial(nodes.every, task.api)) if node.ready}
    entries = [entry for entry in run.plan if entry.host and entry.node not in run.settings.exclude_nodes]
    run.save("probed hosts", [(entry.node, entry.host) for entry in entries if entry.node in ready or entry.due])
    return [node for node, __ in run.load("probed hosts")]


def is_unfinished(task: Task) -> bool:
    """Whether an earlier run of this playbook recorded a baseline, and did not get to the end of its job."""
    return task.waiter.until("reading the baseline", partial(stored.read, task.api)).job == task.upgrade.playbook


def plan_baseline(task: Task) -> None:
    """With the lock held, before the first restart."""
    run, names = task.upgrade, _survey(task)
    earlier, due = _baseline(run), [entry for entry in run.plan if entry.due]
    run.save("add-ons roll", earlier.job == reports.UPGRADE or any(entry.role == "server" for entry in due))
    _order(run, BEFORE, baselines.to_probe(earlier, run.plan, names) if due else [])
    if due and not hosts(run):
        _record(task, [])


def plan_comparison(task: Task) -> None:
    if task.check_mode:
        task.warn([warning("check-not-made", "cluster", "Check mode creates no probe pod, so no node is proven.")])
    _order(task.upgrade, AFTER, [] if task.check_mode else _survey(task))


def _renewed(task: Task) -> Probes:
    shared = Probes(**task.upgrade.load("probes"))
    task.keep_lock(check_now=False)
    shared.renew(task.api)
    task.waiter.every(probes.RENEW_SECONDS, partial(shared.renew, task.api))
    return shared


def start(task: Task) -> Result:
    run, task.waiter.subject = task.upgrade, "cluster"
    run.save("probes", asdict(Probes()))
    _renewed(task).start(task.api, {host.node: host.pause_image for host in map(run.host, hosts(run))})
    run.save("probes started", time.monotonic())
    return {}


def probe(task: Task) -> Result:
    """It never fails, so that every host reaches the task that judges."""
    run, host = task.upgrade, task.upgrade.host(task.remote.name)
    moment, baseline, task.waiter.subject, task.is_a_step = run.load("moment"), _baseline(run), host.node, False
    required = baseline.required_of(host.node) if moment == AFTER and baseline.passed else None
    try:
        shared, timeout = _renewed(task), task.settings.start_timeout
        own, peers = Site(task, host.node, host.name), peers_of(task, host.node, baseline)
        # All the probes were started together. Were each given its own time, a broken cluster would take hours.
        age = time.monotonic() - run.load("probes started")
        left = max(0, min(timeout, PATIENCE_SECONDS) - age)
        cap = max(0, timeout - age) if required else left
        proof = Prober(task, shared, own, peers, is_drained=False).prove(required, left, cap)
    except Trouble as trouble:
        run.append("probe troubles", trouble.as_data())
    else:
        run.record_proof(moment, proof)
    return {}


def _record(task: Task, found: Sequence[Proof]) -> None:
    run = task.upgrade
    has_charts = any(entry.action == plans.UPGRADE and entry.role == "server" for entry in run.plan)
    crds = task.waiter.until("reading the charts' CRDs", partial(stored.crds_of_charts, task.api)) if has_charts else {}

    def decide(earlier: Baseline) -> Baseline:
        task.change_lock()
        baseline = baselines.begin(earlier, run.playbook, f"{now()[:19]}Z", found, crds)
        run.save("baseline", asdict(baseline))
        return baseline

    task.waiter.until("recording the baseline", partial(stored.update, task.api, decide))


def _compare(task: Task, found: Sequence[Proof]) -> list[Finding]:
    """A node that has no room for a probe is not broken, so what could not be checked is only reported."""
    baseline, waivers = _baseline(task.upgrade), task.upgrade.settings.waivers
    # Without a baseline, the nodes are compared with each other.
    usual = set() if baseline.passed else {check for each in found for check in each.dependable}
    verdicts = {each.node: baseline.judge(each, baseline.required_of(each.node, usual), waivers) for each in found}
    broken = {name: each for name, each in verdicts.items() if each and each.id == proofs.NOT_WORKING}
    return [*broken.values(), *proofs.notes(each for each in found if each.node not in broken)]


def judge(task: Task) -> Result:
    run, moment, task.waiter.subject = task.upgrade, task.upgrade.load("moment"), "cluster"
    _renewed(task).remove(task.api)
    _order(run, moment, [])
    troubles = dict.fromkeys(Finding(**each) for findings in run.entries("probe troubles") for each in findings)
    found = sorted((proof for when, proof in run.proofs() if when == moment), key=lambda proof: proof.node)
    if moment == BEFORE:
        refuse(troubles)
        _record(task, found)
    findings = proofs.notes(found) if moment == BEFORE else _compare(task, found)
    say(proofs.summary(found))
    told = {(each["id"], each["object"]) for each in run.entries("findings")}
    task.warn([each for each in findings if not each.blocks and (each.id, each.object) not in told])
    refuse([*(Finding(**each) for each in run.load("audit", ())), *findings, *troubles])
    return {}


def finish(task: Task) -> None:
    """From now on, the next job takes a baseline of its own."""

    def decide(baseline: Baseline) -> Baseline:
        task.change_lock()
        return baselines.finish(baseline, task.upgrade.playbook)

    if task.upgrade.locked:
        task.waiter.until("closing the baseline", partial(stored.update, task.api, decide))
