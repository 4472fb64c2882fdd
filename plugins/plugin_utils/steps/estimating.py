"""Estimates a run, says how much of it is left, and records what it took. No run fails for the sake of these."""

from __future__ import annotations

import contextlib
import math
import time
from collections.abc import Sequence
from dataclasses import replace

from ...module_utils.cluster import durations as stored
from ...module_utils.cluster.api import now
from ...module_utils.rules.durations import since_1970
from ...module_utils.rules.findings import Trouble
from ...module_utils.rules.plans import estimates
from ...module_utils.rules.plans.estimates import Durations, NodeTime
from ...module_utils.rules.plans.plans import Entry
from ...module_utils.rules.reports import reports
from ..state.records import Estimate
from ..state.run import Run
from ..task import Task


def _job(run: Run) -> str:
    return reports.UPGRADE if run.kind.needs_version else run.kind.name


def read_earlier_runs(task: Task) -> None:
    with contextlib.suppress(Trouble), task.run.plan.edit() as plan:
        plan.durations = stored.read(task.api, _job(task.run))


def known(run: Run) -> Durations:
    """With the nodes that this run has done."""
    plan = run.plan.read()
    return estimates.with_nodes(plan.durations, run.node_times.read(), plan.before)


def estimate(run: Run, whole: Sequence[Entry]) -> None:
    """For this run alone, if a planned stop leaves nodes for a later one."""
    with run.plan.edit() as plan:
        due, stops = [entry for entry in plan.entries if entry.due], any(entry.later for entry in plan.entries)
        wanted = ((name, hop.release.tag) for name, hops in plan.to_stage.items() for hop in hops)
        lacking = {tag for name, tag in wanted if tag not in run.host(name).staged}
        plan.releases_to_copy = len(lacking) if run.kind.needs_version else 0
        if run.kind.only_stages or not any(entry.due for entry in whole) or (stops and not due):
            return
        most = run.settings.stop_after - len(due) if run.settings.stop_after else math.inf
        plan.later_hops = [] if stops or run.is_in_last_hop else estimates.later_restarts(run.route[1:], whole, most)
        hops = [due, *plan.later_hops]
        seconds = estimates.of_run(plan.durations, hops, plan.width, run.settings.soak, plan.releases_to_copy)
        basis = estimates.basis(plan.durations, [x for each in hops for x in each], plan.releases_to_copy)
        plan.estimate = Estimate(round(seconds), basis)


def position(run: Run) -> str:
    """How far the run is, and how long it has left. Empty until it has changed anything."""
    plan, states, times = run.plan.read(), run.nodes.read(), known(run)
    if plan.estimate is None or not run.locked or run.failed:
        return ""
    due = [entry for entry in plan.entries if entry.due]
    left = [entry for entry in due if not (entry.node in states and states[entry.node].is_finished)]
    begun = [entry for entry in left if entry.node in states and states[entry.node].began]
    ages = (time.time() - states[entry.node].began for entry in begun)
    spent = sum(map(min, ages, times.of_nodes(begun))) / max(1, len(begun))
    hops = [left, *plan.later_hops[run.setup.read().hop :]]
    seconds = estimates.of_hops(times, hops, plan.width, run.settings.soak, spent)
    # Before the first node, some of the staging and the backup is still to come.
    if not states and not plan.restarted:
        seconds = max(seconds, plan.estimate.seconds - (time.time() - since_1970(run.setup.read().started)))
    return f"{len(due) - len(left)}/{len(due)} done, ~{estimates.about(seconds)} left"


def note_node(run: Run, entry: Entry) -> None:
    """A node that an earlier run began has taken only a part of its time."""
    state = run.node(entry.node)
    if state.began and not entry.unfinished:
        run.node_times.add(NodeTime(entry.node, entry.role, state.began, time.time(), state.soaked))


def _measured(run: Run, *, has_timed_the_end: bool) -> Durations:
    plan, times, found = run.plan.read(), run.node_times.read(), replace(known(run), taken=f"{now()[:19]}Z")
    started, first = since_1970(run.setup.read().started), min((each.began for each in times), default=time.time())
    steps = [each for each in run.steps.read() if each.step == "staging" and plan.releases_to_copy]
    spans = [(since_1970(each.started), since_1970(each.started) + each.seconds) for each in steps]
    staging = estimates.covered(span for span in spans if span[0] < first)
    if steps and all(each.ok for each in steps):
        found = replace(found, staging=round(staging / plan.releases_to_copy, 1))
    # The wait for a killed run's lock, and the rest of its node, are no part of an ordinary run.
    if times and not run.lock.read().silent_heartbeat and not any(entry.unfinished for entry in run.entries):
        found = replace(found, before=round(max(0, first - started - staging), 1))
        rest = time.time() - first - estimates.covered((each.began, each.ended) for each in times)
        found = replace(found, after=round(rest / (len(plan.restarted) + 1), 1)) if has_timed_the_end else found
    return found


def record(task: Task, *, has_timed_the_end: bool) -> None:
    run = task.run
    if run.locked and (run.node_times or run.plan.read().releases_to_copy):
        with contextlib.suppress(Trouble):
            stored.write(task.api, _job(run), _measured(run, has_timed_the_end=has_timed_the_end))
