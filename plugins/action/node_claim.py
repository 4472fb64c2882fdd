"""Waits until the cluster can spare a node, and puts the node on the lock's list."""

from __future__ import annotations

import contextlib
import time
from dataclasses import replace
from functools import partial

from ..module_utils.cluster import lock, nodes, workloads
from ..module_utils.host import operations
from ..module_utils.rules.drains.pods import listing
from ..module_utils.rules.findings import Failure, Finding, Trouble, refuse, waive
from ..module_utils.rules.hosts.hosts import Host
from ..module_utils.rules.inputs import settings
from ..module_utils.rules.inputs.gates import BEFORE
from ..module_utils.rules.inputs.settings import Settings
from ..module_utils.rules.plans import job_kinds, plans, reboots
from ..module_utils.rules.plans import nodes as node_rules
from ..module_utils.rules.plans.plans import Entry
from ..module_utils.rules.releases.versions import Version
from ..plugin_utils import renewer
from ..plugin_utils.actions import Result, action
from ..plugin_utils.state.run import Run
from ..plugin_utils.steps import (
    claims,
    configuring,
    cordon,
    gates,
    hook_files,
    locking,
    node_queue,
    pacing,
    starts,
    steering,
    variables,
    volumes,
)
from ..plugin_utils.task import Task
from ..plugin_utils.terminal import say

NOT_CLAIMED: Result = {"claim": {}}
IN_ORDER = "take the play's hosts from the lookup evenkeel.cluster.planned_hosts, as playbooks/upgrade.yml does."


def _pass_gates(task: Task) -> None:
    run, entry, chosen, host = task.run, task.entry, task.settings, task.run.host(task.remote.name)
    if entry.role == "server" and entry.restarts:
        claims.await_etcd(task)
    with run.edit_node(entry.node) as state:
        # An earlier run may have patched it, or someone may have begun to repair it.
        may_be_altered = entry.unfinished and bool(chosen.hook_patch or run.kind.takes_out or run.kind.brings_back)
        state.may_have_changed = host.restart_unfinished or entry.action == plans.FINISH or may_be_altered
        state.is_claimed = True
    claims.claim(task)
    # An unfinished node is itself what the volumes and the user's gates would wait for.
    if not entry.unfinished and (volumes.is_present(run) or chosen.gates):
        if not chosen.keep_pods:
            volumes.await_spare(task, entry.node)
        gates.pass_gates(task, entry.node, BEFORE)
        claims.claim(task)
    release = Version.find(entry.release or run.release)
    if entry.restarts and run.kind.configures:
        refuse(waive(configuring.judge(task, configuring.read(task, host, chosen.config_dir)), chosen.waivers))
    elif entry.restarts and not run.kind.takes_out and release and not starts.was_just_checked(task):
        starts.require_startable(task, host, release, chosen.waivers, chosen.reboot)


def _start(task: Task, message: str) -> Result:
    entry = task.entry
    with task.run.edit_node(entry.node) as state:
        state.has_passed_gates, state.began = True, time.time()
    # Staging tells a host which run may restart it.
    if not entry.staged and not task.check_mode:
        task.waiter.until("telling the host", partial(task.remote.call, operations.admit, run=task.run.id))
        task.keep_lock(check_now=True)
    task.post_event(entry.node, "Started", message)
    return {"changed": True, "claim": claims.token(task, entry.node), "node": entry.node}


def _refuse_unfit_play(task: Task) -> None:
    run, entry, states = task.run, task.entry, task.run.nodes.read()
    # The play for the hops on the way has all hosts, and includes the role for one server at a time.
    is_one_of_several = len(task.variables["ansible_play_batch"]) > 1 and (run.is_in_last_hop or entry.role == "agent")
    if is_one_of_several and (task.context.keeps_hosts_in_step or not run.overlaps(entry.node)):
        raise task.bad_input("this play takes several hosts at once.", "give it `serial: 1`.")
    # A hook's task that cannot reach its host skips every rescue.
    if not run.overlaps(entry.node) and any(state.is_claimed for state in states.values()):
        raise Failure(
            Finding("not-planned", entry.node, "An earlier node was not released, so no further node starts.")
        )
    if entry.unfinished:
        return
    follows_servers = run.kind.upgrades and entry.role == "agent"
    for other in run.entries:
        is_open = other.due and not (other.node in states and states[other.node].is_finished)
        if is_open and (other.unfinished or (follows_servers and other.role == "server")):
            raise task.bad_input(f"{other.node} must be upgraded before {entry.node}.", IN_ORDER)
    if follows_servers and not run.outcome.read().addons_were_tried:
        raise task.bad_input("the add-ons must be proven before several agents start.", "give the play `serial: 1`.")


def _read_variables(task: Task) -> None:
    """This play's variables need not be those that the role prepare saw."""
    run, host = task.run, task.remote.name
    values, unread = variables.given(task.context.variables_of(host))
    refuse(unread)
    own = variables.parse({**values, "version": run.settings.version}, run.kind)
    unset = variables.parse({"version": run.settings.version}, run.kind)
    refuse(settings.in_one_play_only(task.settings, own, unset))
    hook_files.check(task, own)
    with run.host_state(host).edit() as state:
        state.settings = own


def _may_start(task: Task, headline: str) -> bool:
    task.keep_lock(check_now=False)
    if not node_queue.enter(task) or pacing.pauses(task):
        return False
    position = task.waiter.position()
    say(f"{headline} [{position}]" if position else headline)
    _pass_gates(task)
    # The gates can take hours.
    if (task.run.failed and not task.entry.unfinished) or pacing.pauses(task):
        claims.give_back(task, task.settings.gate_timeout)
        return False
    return True


def _claim_in_a_run(task: Task) -> Result:
    run, entry, task.is_timed = task.run, task.run.entry_of(task.remote.name), False
    own = task.context.variables_of(task.remote.name)
    if "evenkeel_job" in own.raw and own.value("evenkeel_job") != run.kind.name:
        problem = f"evenkeel_job is {own.value('evenkeel_job')} here, but the role prepare has planned {run.kind.name}."
        raise task.bad_input(problem, "set it in the play of the role prepare, and not in the inventory.")
    if entry is None or not entry.due or not run.kind.restarts_nodes or run.node(entry.node).is_finished:
        return NOT_CLAIMED
    task.waiter.subject, release = entry.node, entry.release or run.release
    due = [each.node for each in run.entries if each.due]
    place = f"Node {due.index(entry.node) + 1} of {len(due)}"
    goal = f"from {entry.before} to {release}" if entry.action == plans.UPGRADE else f"{entry.action} on {release}"
    goal = "bring back" if run.kind.brings_back else goal
    if len(run.route) > 1:
        goal += f" (hop {run.setup.read().hop + 1} of {len(run.route)})"
    if not run.starts_no_node:
        task.is_timed = True
        _refuse_unfit_play(task)
        _read_variables(task)
    if run.starts_no_node or not _may_start(task, f"{place}: {entry.node}, {goal}"):
        task.is_timed = False
        node_queue.wait_for_the_others(task, entry.node)
        return NOT_CLAIMED
    with run.edit_node(entry.node) as state:
        state.release = release
    result, chosen = _start(task, f"{place}: {goal}."), task.settings
    steering.take_node(task, entry.node)
    if chosen.keep_pods and entry.restarts:
        task.waiter.until("marking the Node", partial(workloads.mark, task.api, entry.node))
    return {
        **result,
        "version": release,
        "cordon": entry.restarts,
        "restart": entry.restarts and not run.kind.takes_out,
        "swap": run.kind.upgrades or run.kind.reboots,
        "config_dir": chosen.config_dir,
        "rotate_certificates": run.kind.rotates,
        "reason": chosen.reason,
        "drain": entry.restarts and not chosen.keep_pods,
        "soak": bool(chosen.soak) and not pacing.is_last(run, entry.node),
        "hooks": [moment for moment in settings.NODE_HOOKS if chosen.hook(moment)],
    }


def _plan_alone(task: Task, host: Host) -> None:
    """Nobody else can finish a node once this holds the lock, so there is no waiting for that."""
    node, held, live = nodes.read(nodes.fetch(task.api, host.node)), lock.read(task.api), nodes.every(task.api)
    refuse(each.taken_out.finding() for each in live if each.taken_out)
    unfinished = {*node_rules.unrecovered(held.out, live), *(each.name for each in live if each.marked)}
    if unfinished and held.target:
        raise Failure(reboots.upgrade_unfinished(min(unfinished)))
    if unfinished and node.name not in unfinished:
        remedy = f"run the playbook that began it for {listing(sorted(unfinished))} first, with --limit."
        raise Failure(replace(node_rules.unfinished(min(unfinished)), remedy=remedy))
    volumes.detect(task)
    with task.run.plan.edit() as plan:
        entry = Entry(node.name, host.name, host.role, node.version, plans.RESTART, release=host.settled)
        plan.entries = [replace(entry, unfinished=node.name in unfinished)]


def _claim_alone(task: Task) -> Result:
    timeout, waivers, allow_downtime = task.read("timeout", "waivers", "allow_downtime").values()
    host = task.waiter.until("reading the host", task.remote.facts)
    task.waiter.subject = host.node
    refuse([host.rollback_in_the_way()])
    run = Run.begin(job_kinds.LONE_CLAIM)
    task.join(run)
    with run.setup.edit() as setup:
        setup.settings = Settings(gate_timeout=timeout, waivers=waivers, allow_downtime=allow_downtime)
    run.remember(host)
    try:
        renewer.renew_while(task, run.folder.exists)
        locking.detect_other_run(task)
        task.waiter.until("reading the cluster", partial(_plan_alone, task, host))
        if not task.check_mode:
            locking.take(task)
        task.keep_lock(check_now=False)
        _pass_gates(task)
        return _start(task, "A playbook has claimed it with node_claim.")
    except Trouble:
        with contextlib.suppress(Trouble):
            if run.node(host.node).is_claimed and not task.entry.unfinished:
                claims.give_back(task, cordon.UNDO_SECONDS)
        locking.release(task)
        task.end_run()
        raise


def claim(task: Task) -> Result:
    if task.options["claim"]:
        task.keep_lock(check_now=False)
        claims.claim(task)
        return {"claim": task.options["claim"], "node": task.entry.node}
    return _claim_in_a_run(task) if task.has_run else _claim_alone(task)


ActionModule = action(claim, "gate")
