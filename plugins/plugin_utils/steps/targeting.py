"""Settles which release evenkeel_version means, and each hop on the way there, once for the whole run."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

from ...module_utils.rules.findings import Failure, Finding, refuse
from ...module_utils.rules.hosts import backups
from ...module_utils.rules.hosts.hosts import Host
from ...module_utils.rules.inputs.settings import Settings
from ...module_utils.rules.plans import plans
from ...module_utils.rules.releases import routes, targets, versions
from ...module_utils.rules.releases.routes import Hop
from ...module_utils.rules.releases.versions import Version
from ..releases import folders, web
from ..releases.channels import ChannelServer
from ..task import Task
from ..terminal import say
from . import variables


class Releases:
    """Where the releases for a cluster are learnt of."""

    def __init__(self, task: Task, settings: Settings, hosts: Sequence[Host]) -> None:
        self._task, self.settings = task, settings
        self.hosts = [host for host in hosts if host.node not in settings.exclude_nodes]
        first, location = hosts[0], settings.artifacts
        self.distribution, self.is_folder = first.distribution, bool(location) and not web.is_url(location)
        self.server = ChannelServer(
            first.distribution, first.architecture, self.settings.channel_url, location, self.settings.artifacts_ca
        )
        # Why the channel server gave no release for a hop.
        self.troubles: list[Finding] = []

    @cached_property
    def in_folder(self) -> set[Version]:
        return folders.offered(self.settings.artifacts, self.distribution) if self.is_folder else set()

    @cached_property
    def at_hand(self) -> set[Version]:
        return folders.at_hand(self.settings.artifacts, self.distribution) if self.is_folder else set()

    @cached_property
    def _last_job(self) -> Mapping[str, Any]:
        """In an AWX workflow, the releases that were planned and approved hold although the channels move on."""
        earlier = self._task.variables.get("evenkeel_result")
        return earlier if isinstance(earlier, Mapping) else {}

    def _ours(self, names: Sequence[object]) -> list[Version]:
        found = (Version.find(str(name)) for name in names)
        return [each for each in found if each and each.distribution == self.distribution]

    def for_target(self, wanted: str) -> tuple[Version, str]:
        """The release, and how it was chosen."""
        channel = versions.channel(wanted)
        if not channel:
            return targets.complete(wanted, self.distribution, self.in_folder), "the one in evenkeel_artifacts"
        if self._last_job.get("channel") == channel and (planned := self._ours([self._last_job.get("target")])):
            return planned[0], "as in the workflow's earlier jobs"
        if kept := targets.kept(channel, self.hosts):
            return kept, "as it was when this upgrade began. To take another, name it"
        if self.is_folder and not self.settings.channel_url and channel not in ("stable", "testing"):
            return targets.newest(channel, self.in_folder), "the newest in evenkeel_artifacts"
        return self.server.target(channel), "says the channel server"

    def for_hop(self, channel: str) -> Version | None:
        planned = targets.of_channel(channel, self._ours(self._last_job.get("route") or ()))
        settled = targets.kept(channel, self.hosts) or planned
        # To take a release out of the folder is a way to give it up.
        if settled and (not self.is_folder or settled in self.at_hand):
            return settled
        if self.is_folder and not self.settings.channel_url:
            return targets.of_channel(channel, self.at_hand)
        self._task.waiter.doing(f"looking up {channel}")
        try:
            return self.server.hop(channel)
        except Failure as failure:
            self.troubles += failure.findings
            return None


def _of_the_run(task: Task) -> Releases:
    return Releases(task, variables.with_passwords(task), task.run.hosts())


def choose_release(task: Task) -> None:
    run, wanted = task.run, task.run.settings.version
    if not wanted:
        release = targets.of_the_servers(run.hosts())
    elif versions.channel(wanted) or versions.bare(wanted):
        task.waiter.doing(f"looking up {wanted}")
        release, why = _of_the_run(task).for_target(wanted)
        say(f"{wanted} is {release}, {why}.")
    else:
        return
    with run.setup.edit() as setup:
        setup.settings, setup.channel = replace(setup.settings, version=str(release)), versions.channel(wanted)


def _route(releases: Releases) -> list[Hop]:
    chosen, servers = releases.settings, [host for host in releases.hosts if host.is_server]
    running = {each for host in servers for each in map(Version.find, (host.settled, host.on_disk)) if each}
    named = list(map(Version.parse, chosen.via))
    refuse(routes.not_on_the_way(named, chosen.target))
    if not running:
        return [Hop(chosen.target)]
    has_etcd = any(x.datastore == backups.ETCD and f"known-bad-step:{x.node}" not in chosen.waivers for x in servers)
    choices = routes.Choices(named, lambda: releases.at_hand, releases.for_hop)
    route = routes.make(running, chosen.target, choices, has_etcd=has_etcd)
    if max(running) > chosen.target or chosen.target.distribution != releases.distribution:
        return route
    newest = plans.newest_backup(servers)
    waiting = [x for x in releases.hosts if not x.is_server and f"version-skew:{x.node}" not in chosen.waivers]
    agents = {host.node: release for host in waiting if (release := Version.find(host.settled))}
    return routes.with_agents(routes.with_begun_hop(route, running, newest), max(running), agents)


def _with_files(hop: Hop, hosts: Sequence[Host]) -> Hop:
    charts = {name for host in hosts for name in host.inspection.charts}
    names = (name for host in hosts for name in host.with_image_sets_of(hop.release, charts).files_of(hop.release))
    return replace(hop, files=list(dict.fromkeys(names)))


def choose_route(task: Task) -> None:
    """A playbook of the user's own has the plays for one hop."""
    run, releases = task.run, _of_the_run(task)
    if run.settings.via and not run.setup.read().takes_hops:
        problem = f"{routes.VIA} needs several hops, and this playbook takes one."
        raise Failure(Finding("bad-input", routes.VIA, problem, "use the playbook evenkeel.cluster.upgrade."))
    route = _route(releases) if run.setup.read().takes_hops else [Hop(run.settings.target)]
    unsettled = {hop.channel for hop in route if not hop.is_settled}
    with run.setup.edit() as setup:
        route[-1] = replace(route[-1], channel=setup.channel)
        setup.route = [_with_files(hop, releases.hosts) for hop in route]
        setup.route_troubles = [each for each in releases.troubles if each.object in unsettled]
