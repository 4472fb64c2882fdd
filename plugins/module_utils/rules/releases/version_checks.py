"""Whether the cluster can go to the target in one run, and the way there if not."""

from __future__ import annotations

from dataclasses import replace
from typing import Iterable, Iterator, Sequence

from ..findings import Finding
from ..plans import nodes, plans
from ..plans.plans import Entry, Survey
from . import known_problems
from .versions import Version, check_step

KUBELET_LAG = 3


def _commands(survey: Survey, releases: Iterable[str]) -> str:
    return "".join(f"\n  {survey.command} -e evenkeel_version={each}" for each in releases)


def with_hops(survey: Survey, found: Sequence[Finding]) -> Iterator[Finding]:
    """Say the way to a target that is too far once, for all servers."""
    target, shown = survey.settings.target, [node.version for node in survey.nodes if node.is_server]
    shown += [host.settled for host in survey.hosts if host.is_server]
    running = [each for each in map(Version.find, shown) if each]
    far = [each for each in found if each.id == "skipped-minor"]
    is_walkable = running and all(each.major == target.major and each <= target for each in running)
    if not (far and is_walkable):
        yield from found
        return
    hops = known_problems.hops(running, target, [host.datastore for host in survey.hosts])
    yield replace(far[0], remedy=f"go there in {len(hops)} runs:{_commands(survey, hops)}")
    yield from (each for each in found if each.id not in ("skipped-minor", "known-bad-step"))


def _skew(survey: Survey) -> Iterator[Finding]:
    """Agents wait for the servers, so until then one that lags must bear the new apiservers."""
    target = survey.settings.target
    servers = list(filter(None, (Version.find(node.version) for node in survey.nodes if node.is_server)))
    # Once a server has the new minor version, the way out is forward.
    for node in survey.nodes if {each.minor + 1 for each in servers} == {target.minor} else ():
        own = Version.find(node.version)
        if own and own.minor + KUBELET_LAG < target.minor:
            problem = f"{node.name} is on {own}, more than {KUBELET_LAG} minor versions behind {target}."
            remedy = f"get the cluster on one version first:{_commands(survey, [str(max(servers))])}"
            yield Finding("version-skew", node.name, problem, remedy, waivable=True)


def check(survey: Survey, plan: Sequence[Entry]) -> Iterator[Finding | None]:
    target = survey.settings.target
    hosts = {host.node: host for host in survey.hosts}
    for entry in plan:
        host = hosts.get(entry.node)
        shown = [entry.before, *([host.on_disk, host.running] if host else [])]
        gives_up = host is not None and host.gives_up_for(target)
        if host and gives_up:
            yield host.cannot_revert()
        elif (host or entry.role == "server") and entry.reason != plans.NEWER:
            yield check_step(entry.node, shown, target, server=entry.role == "server")
        if host and entry.action == plans.UPGRADE and not gives_up:
            yield from host.stale_pins(target)
            yield host.cannot_keep_pods(target) if survey.selected[host.name].keep_pods else None
        yield host.floating_address() if host else None
        if entry.unfinished and entry.role == "agent" and nodes.servers_behind(survey.nodes, target):
            run = f"the upgrade to {survey.lock.target}" if survey.lock.target else "the playbook that began it"
            remedy = f"finish it first: run {run} again. If it is beyond repair, delete its Node."
            yield replace(nodes.unfinished(entry.node), remedy=remedy)
    if any(entry.due and entry.role == "agent" for entry in plan):
        yield from nodes.servers_behind(survey.nodes, target, [entry.node for entry in plan if entry.due])
    yield from _skew(survey)
