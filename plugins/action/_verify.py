"""Checks every node against the plan, from live state."""

from __future__ import annotations

from ..module_utils.rules.findings import Finding, hold, refuse, waive
from ..module_utils.rules.hosts import host_checks
from ..module_utils.rules.plans import final_check, plans, rotations
from ..module_utils.rules.releases import routes
from ..module_utils.rules.releases.versions import Version
from ..plugin_utils.actions import Result, action
from ..plugin_utils.state.run import Run
from ..plugin_utils.steps import baseline, report_files, survey
from ..plugin_utils.task import Task


def _untidy(run: Run) -> dict[str, Version]:
    """A node that is left behind may yet be started again on its old release, which needs the old archives."""
    entries, chosen = run.entries, run.settings
    if not run.is_in_last_hop:
        return {}
    if any(entry.action == plans.LEAVE and (entry.staged or entry.reason == plans.NEWER) for entry in entries):
        return {}
    done = {entry.host for entry in entries if entry.action != plans.LEAVE and entry.node not in chosen.exclude_nodes}
    untidy = [host for host in run.hosts() if host.name in done and host.is_untidy(chosen.target)]
    origins = {**run.plan.read().before, **report_files.origins(run)}
    return {host.name: Version.find(origins[host.node]) or chosen.target for host in untidy}


def _refuse_missed_nodes(run: Run) -> None:
    """A node that missed its reboot looks like one that has had it."""
    finished = set(run.nodes_where(lambda state: state.is_finished))
    remedy = "give the role node every host of the lookup evenkeel.cluster.planned_hosts, or use --limit."
    missed = [entry.node for entry in run.entries if entry.due and entry.node not in finished]
    refuse(
        Finding("not-upgraded", name, f"{name} is in the plan, but no play has taken it.", remedy) for name in missed
    )


def _check_certificates(task: Task) -> None:
    run, restarted = task.run, task.run.nodes_where(lambda state: state.is_finished and state.restart)
    hosts = [host for host in run.hosts() if host.node in restarted and not run.kind.brings_back]
    found = waive((each for host in hosts for each in host_checks.not_renewed(host)), run.settings.waivers)
    task.warn([each for each in found if not each.blocks])
    # An earlier run may have done the servers.
    done = {entry.node for entry in run.entries if entry.action != plans.LEAVE} if run.kind.rotates else set()
    run.findings.add(*(rotations.outdated_kubeconfigs(x) for x in run.hosts() if x.is_server and x.node in done))
    refuse(found)


def verify(task: Task) -> Result:
    run, task.waiter.subject = task.run, "cluster"
    task.keep_lock(check_now=True)
    _refuse_missed_nodes(run)
    task.waiter.until("checking every node", lambda: hold(final_check.check(survey.read(task), run.entries)))
    _check_certificates(task)
    # Until every server is done, the add-ons may still roll, and the baseline is needed to judge them.
    # A node that is taken out is held to it when it comes back.
    if (run.kind.keeps_release and not run.kind.takes_out) or run.outcome.read().addons_are_proven:
        baseline.close(task)
    with run.outcome.edit() as outcome:
        outcome.is_verified = True
    is_out_of_plays = run.can_begin_next_hop
    with run.plan.edit() as plan:
        if is_out_of_plays:
            plan.pause_reason, plan.is_paused = (
                f"one run takes the agents through {routes.AGENT_HOPS} hops at most",
                True,
            )
        plan.to_tidy = _untidy(run) if run.kind.upgrades else {}
    return {}


ActionModule = action(verify, "verification")
