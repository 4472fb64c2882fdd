"""Whether the cluster can take its route to the target."""

from __future__ import annotations

from dataclasses import replace
from typing import Iterator, Sequence

from ..findings import Finding
from ..hosts.hosts import Host
from ..plans import nodes, plans
from ..plans.plans import Entry, Survey
from . import routes, support
from .versions import Version, check_step


def _skew(survey: Survey, plan: Sequence[Entry], newest_server: Version) -> Iterator[Finding]:
    """An agent that no hop takes must bear the target's apiservers. One that a planned stop leaves pauses the route."""
    target = survey.settings.target
    in_reach = {entry.node for entry in plan if entry.due or entry.later}
    following = {name for hop in survey.route for name in hop.agents if name in in_reach}
    # Once a server has the target's minor version, the way out is forward.
    for entry in plan if newest_server.minor < target.minor else ():
        own = Version.find(entry.before)
        if own and entry.role == "agent" and entry.node not in following and routes.lags(own, target):
            problem = f"{entry.node} is on {own}, more than {routes.KUBELET_LAG} minor versions behind {target}."
            remedy = f"let the playbook evenkeel.cluster.upgrade take {entry.node} too, or choose a nearer target."
            yield Finding("version-skew", entry.node, problem, remedy, waivable=True)


def _restart(survey: Survey, host: Host) -> Iterator[Finding | None]:
    target = survey.settings.target
    taken = [hop.release for hop in survey.route[:-1] if hop.is_settled and (host.is_server or host.node in hop.agents)]
    # A pin fits one release at most, so the first that it does not fit tells enough.
    yield from next(filter(None, map(host.stale_pins, [*taken, target])), [])
    yield host.cannot_keep_pods(target) if survey.selected[host.name].keep_pods else None


def check(survey: Survey, plan: Sequence[Entry]) -> Iterator[Finding | None]:
    target, first = survey.settings.target, survey.releases[0]
    hosts = {host.node: host for host in survey.hosts}
    for entry in plan:
        host, is_server = hosts.get(entry.node), entry.role == "server"
        shown = [entry.before, *([host.on_disk, host.running] if host else [])]
        gives_up = host is not None and host.gives_up_for(target)
        if host and gives_up:
            yield host.cannot_revert()
        elif (host or is_server) and entry.reason != plans.NEWER:
            yield check_step(entry.node, shown, first if is_server else target, server=is_server)
        if host and entry.action == plans.UPGRADE and not gives_up:
            yield from _restart(survey, host)
        yield host.floating_address() if host else None
        if entry.unfinished and not is_server and nodes.servers_behind(survey.nodes, first):
            run = f"the upgrade to {survey.lock.target}" if survey.lock.target else "the playbook that began it"
            remedy = f"finish it first: run {run} again. If it is beyond repair, delete its Node."
            yield replace(nodes.unfinished(entry.node), remedy=remedy)
    if any(entry.due and entry.role == "agent" for entry in plan):
        yield from nodes.servers_behind(survey.nodes, target, [entry.node for entry in plan if entry.due])
    if servers := list(filter(None, (Version.find(node.version) for node in survey.nodes if node.is_server))):
        yield from _skew(survey, plan, max(servers))
        yield from support.check(survey.software, max(servers), target)
