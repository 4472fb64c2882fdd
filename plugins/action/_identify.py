"""Makes sure that the hosts are one cluster, and settles the release and the route."""

from __future__ import annotations

from dataclasses import replace

from ..module_utils.rules.drains.pods import listing
from ..module_utils.rules.findings import Failure, blockers, refuse, waive
from ..module_utils.rules.inputs import inventories
from ..module_utils.rules.plans import plans, repairs, rollbacks, rotations
from ..module_utils.rules.reports import fleets
from ..plugin_utils.actions import Result, action
from ..plugin_utils.state.run import Run
from ..plugin_utils.steps import targeting
from ..plugin_utils.task import Task
from ..plugin_utils.terminal import say


def _find_expired(task: Task) -> bool:
    """Return whether certificates are to be renewed before the API is asked."""
    run, selected = task.run, task.run.setup.read().selected
    left = {*run.settings.exclude_nodes, *(each.node for each in run.taken_out.values())}
    hosts = [host for host in rotations.without_drain(run.hosts()) if host.name in selected and host.node not in left]
    if not hosts:
        return False
    refuse(waive(rotations.authorities(run.hosts()), run.settings.waivers))
    names = listing([host.node for host in hosts], 20)
    say(f"Plan: these nodes have no valid certificates, so they come first, with no drain: {names}.")
    with run.plan.edit() as plan:
        plan.expired, plan.changes_nothing = [host.name for host in hosts], task.check_mode
    return True


def _name_the_cluster(task: Task) -> None:
    """Now that the servers are known, and the hosts that are no nodes."""
    run = task.run
    names = [host.name for host in sorted(run.hosts(), key=lambda host: (not host.is_server, host.name))]
    with run.setup.edit() as setup:
        setup.cluster_name = fleets.name_of(setup.settings.cluster_name, names, task.variables["groups"])


def _name_the_node(run: Run) -> None:
    host = repairs.named_host(run.hosts(), run.setup.read().selected, run.settings.node)
    with run.setup.edit() as setup:
        setup.settings = replace(setup.settings, node=host.node)


def identify(task: Task) -> Result:
    """`stranded` is a server whose unfinished restart the API is waiting for."""
    run, task.waiter.subject = task.run, "inventory"
    with run.setup.edit() as setup:
        states = {name: run.host_state(name).read() for name in setup.hosts}
        setup.excluded += [state.ignored.object for state in states.values() if state.ignored]
        setup.hosts = [name for name in setup.hosts if not states[name].ignored]
        setup.selected = [name for name in setup.selected if not states[name].ignored]
        setup.is_identified = True
    _name_the_cluster(task)
    if not setup.selected:
        raise Failure(inventories.no_hosts("None of the chosen hosts is a node."))
    several = inventories.several_clusters(run.hosts(), task.variables["groups"])
    several_clusters = blockers(waive(filter(None, [several]), run.settings.waivers))
    refuse([] if run.kind.only_shows else several_clusters)
    refuse(dict.fromkeys(each for state in states.values() for each in state.bad_variables))
    if run.kind.restores_backup:
        refuse([rollbacks.limited(setup.hosts, setup.selected)])
        refuse(each.finding() for host, each in run.taken_out.items() if host in setup.hosts)
    if run.settings.node:
        _name_the_node(run)
    if run.kind.needs_version or run.kind.follows_servers:
        task.waiter.subject = "input"
        targeting.choose_release(task)
    if run.kind.needs_version:
        targeting.choose_route(task)
    has_expired = run.kind.rotates and _find_expired(task)
    can_resume = run.kind.restarts_nodes and not (task.check_mode or has_expired)
    stranded = plans.stranded(run.hosts()) if can_resume else []
    first = next((host.name for host in stranded if host.name in setup.selected), "")
    return {
        "stranded": first,
        "has_expired": has_expired,
        "has_api": any(host.serves_api for host in run.hosts()),
        "is_fleet": bool(several_clusters),
    }


ActionModule = action(identify, "identification")
