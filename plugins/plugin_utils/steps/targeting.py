"""Settles which release evenkeel_version means, once for the whole run."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from urllib.parse import quote

from ...module_utils.rules.findings import Failure, Finding
from ...module_utils.rules.inputs.settings import Settings
from ...module_utils.rules.releases import targets, versions
from ...module_utils.rules.releases.distributions import Distribution
from ...module_utils.rules.releases.versions import Version
from ..releases import folders, web
from ..task import Task
from ..waiting import say
from . import variables


def _ask_server(channel: str, distribution: Distribution, settings: Settings) -> Version:
    url = f"{(settings.channel_url or distribution.channels).rstrip('/')}/{quote(channel)}"
    try:
        release = Version.find(web.redirect_of(url, web.authority_file(settings.artifacts_ca)))
        reason, remedy = "it names no release", "check the channel's name, or name a release."
    except web.ERRORS as error:
        release = None
        reason, remedy = web.explain(error, f"name a release, such as v1.33.4+{distribution.revision}1.")
    if release is None:
        raise Failure(Finding("channel-unknown", channel, f"Cannot use {web.without_password(url)}: {reason}.", remedy))
    return release


def _of_the_last_job(task: Task, channel: str, distribution: Distribution) -> Version | None:
    """In an AWX workflow, the release that was planned and approved holds although the channel moves on."""
    earlier = task.variables.get("evenkeel_result")
    is_ours = isinstance(earlier, Mapping) and earlier.get("channel") == channel
    found = Version.find(str(earlier.get("target"))) if earlier and is_ours else None
    return found if found and found.distribution == distribution else None


def _resolve(task: Task, wanted: str) -> tuple[Version, str]:
    settings, channel, hosts = variables.with_passwords(task), versions.channel(wanted), task.run.hosts()
    distribution, is_folder = hosts[0].distribution, settings.artifacts and not web.is_url(settings.artifacts)
    task.waiter.doing(f"looking up {wanted}")
    if not channel:
        offered = folders.offered(settings.artifacts, distribution) if is_folder else set()
        return targets.complete(wanted, distribution, offered), "the one in evenkeel_artifacts"
    if planned := _of_the_last_job(task, channel, distribution):
        return planned, "as in the workflow's earlier jobs"
    if kept := targets.kept(channel, [host for host in hosts if host.node not in settings.exclude_nodes]):
        return kept, "as it was when this upgrade began. To take another, name it"
    if is_folder and not settings.channel_url and channel not in ("stable", "testing"):
        offered = folders.offered(settings.artifacts, distribution)
        return targets.newest(channel, offered), "the newest in evenkeel_artifacts"
    return _ask_server(channel, distribution, settings), "says the channel server"


def choose_release(task: Task) -> None:
    run, wanted = task.run, task.run.settings.version
    if not wanted:
        release = targets.of_the_servers(run.hosts())
    elif versions.channel(wanted) or versions.bare(wanted):
        release, why = _resolve(task, wanted)
        say(f"{wanted} is {release}, {why}.")
    else:
        return
    with run.setup.edit() as setup:
        setup.settings, setup.channel = replace(setup.settings, version=str(release)), versions.channel(wanted)
