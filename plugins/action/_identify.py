"""Makes sure that the hosts are one cluster, and settles the release and the route."""

from __future__ import annotations

from ..module_utils.rules.findings import Failure, blockers, refuse, waive
from ..module_utils.rules.inputs import inventories
from ..module_utils.rules.plans import plans, rollbacks
from ..plugin_utils.actions import Result, action
from ..plugin_utils.steps import targeting
from ..plugin_utils.task import Task


def identify(task: Task) -> Result:
    """`stranded` is a server whose unfinished restart the API is waiting for."""
    run, task.waiter.subject = task.run, "inventory"
    with run.setup.edit() as setup:
        states = {name: run.host_state(name).read() for name in setup.hosts}
        setup.excluded += [state.ignored.object for state in states.values() if state.ignored]
        setup.hosts = [name for name in setup.hosts if not states[name].ignored]
        setup.selected = [name for name in setup.selected if not states[name].ignored]
        setup.is_identified = True
    if not setup.selected:
        raise Failure(inventories.no_hosts("None of the chosen hosts is a node."))
    several = inventories.several_clusters(run.hosts(), task.variables["groups"])
    several_clusters = blockers(waive(filter(None, [several]), run.settings.waivers))
    refuse([] if run.kind.only_shows else several_clusters)
    refuse(dict.fromkeys(each for state in states.values() for each in state.bad_variables))
    if run.kind.restores_backup:
        refuse([rollbacks.limited(setup.hosts, setup.selected)])
    if run.kind.needs_version or run.kind.follows_servers:
        task.waiter.subject = "input"
        targeting.choose_release(task)
    if run.kind.needs_version:
        targeting.choose_route(task)
    stranded = plans.stranded(run.hosts()) if run.kind.restarts_nodes and not task.check_mode else []
    first = next((host.name for host in stranded if host.name in setup.selected), "")
    return {"stranded": first, "is_fleet": bool(several_clusters)}


ActionModule = action(identify, "identification")
