"""Checks that a hop of the route is complete, and makes the plan for the next."""

from __future__ import annotations

from dataclasses import replace

from ..module_utils.cluster import nodes
from ..module_utils.cluster.api import now
from ..module_utils.rules.findings import hold, refuse
from ..module_utils.rules.plans import final_check, hops, plans
from ..module_utils.rules.plans.plans import Survey
from ..module_utils.rules.reports import reports
from ..plugin_utils.actions import Result, action
from ..plugin_utils.steps import node_queue, pacing, survey
from ..plugin_utils.task import Task
from ..plugin_utils.terminal import say


def _verified(task: Task) -> Survey:
    seen = replace(survey.read(task), leaders=nodes.leaders(task.api))
    hold(final_check.check(seen, task.run.entries))
    return seen


def begin(task: Task) -> Result:
    """The preflight has checked the whole route, and each node's gates look at the cluster again."""
    run, task.waiter.subject = task.run, "cluster"
    task.keep_lock(check_now=True)
    seen = task.waiter.until("checking every node", lambda: _verified(task))
    ahead = run.route[run.setup.read().hop + 1 :]
    if pacing.pauses_before_hop(task, ahead[0]):
        return {}
    with run.nodes.edit() as states, run.plan.edit() as plan:
        plan.restarted.append([name for name, state in states.items() if state.is_finished])
        states.clear()
    with run.setup.edit() as setup:
        setup.hop += 1
    with run.outcome.edit() as outcome:
        outcome.addons_were_tried = outcome.addons_are_proven = False
        outcome.addon_versions = {}
    entries = pacing.cut(run, hops.make(seen, ahead))
    with run.plan.edit() as plan:
        plan.entries, plan.to_back_up = entries, plans.to_back_up(hops.aimed_at(seen, run.hop), entries)
        # Nothing keeps the kubelet from collecting an image that was pulled hours ago.
        pulling = [entry.host for entry in entries if entry.staged and run.host(entry.host).pulls_images]
        plan.to_stage, plan.hop_started = {host: [run.hop] for host in pulling}, now()
    refuse(node_queue.arrange(task, seen.nodes))
    say(f"Hop {run.setup.read().hop + 1} of {len(run.route)}")
    say(reports.plan_text(run.hop.name, entries, [], width=run.plan.read().width))
    return {}


ActionModule = action(begin, "next hop")
