"""Settles which release evenkeel_version means, once for the whole run."""

from __future__ import annotations

from dataclasses import asdict, replace
from urllib.parse import quote

from ...module_utils.rules import targets, versions
from ...module_utils.rules.distributions import Distribution
from ...module_utils.rules.findings import Failure, Finding
from ...module_utils.rules.settings import Settings
from ...module_utils.rules.versions import Version
from .. import folders, web
from ..task import Task
from ..waiting import say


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


def choose_release(task: Task) -> None:
    run, settings = task.upgrade, task.settings
    wish, channel, hosts = settings.version, versions.channel(settings.version), run.hosts()
    if not channel and not versions.bare(wish):
        return
    distribution, is_folder = hosts[0].distribution, settings.artifacts and not web.is_url(settings.artifacts)
    kept = targets.kept(channel, [host for host in hosts if host.node not in settings.exclude_nodes])
    task.waiter.doing(f"looking up {wish}")
    if not channel:
        offered = folders.offered(settings.artifacts, distribution) if is_folder else set()
        release, why = targets.complete(wish, distribution, offered), "the one in evenkeel_artifacts"
    elif kept:
        release, why = kept, "as it was when this upgrade began. To take another, name it"
    elif is_folder and not settings.channel_url and channel not in ("stable", "testing"):
        release = targets.newest(channel, folders.offered(settings.artifacts, distribution))
        why = "the newest in evenkeel_artifacts"
    else:
        release, why = _ask_server(channel, distribution, settings), "says the channel server"
    say(f"{wish} is {release}, {why}.")
    run.save("release", str(release))
    run.save("channel", channel)
    run.save("settings", asdict(replace(run.settings, version=str(release))))
