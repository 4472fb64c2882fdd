"""Fills a folder with the files of every hop to a release."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from ..module_utils.rules.findings import Failure, Finding, Trouble, refuse
from ..module_utils.rules.inputs import fetches, settings
from ..module_utils.rules.inputs.fetches import Fetch
from ..module_utils.rules.releases import artifacts, routes, targets, versions
from ..module_utils.rules.releases.distributions import Distribution
from ..module_utils.rules.releases.routes import Hop
from ..module_utils.rules.releases.versions import Version, check_step
from ..plugin_utils.actions import Result, action
from ..plugin_utils.ansible_internals import command_line
from ..plugin_utils.releases import downloads, folders, sources, web
from ..plugin_utils.releases.channels import ChannelServer
from ..plugin_utils.steps import report_files, variables
from ..plugin_utils.task import Task
from ..plugin_utils.terminal import say


def _read(task: Task) -> Fetch:
    own, typed = task.context.variables_of(task.remote.name), command_line()
    given, unread = variables.given(own, fetches.NAMES)
    odd = variables.misspellings(own.raw, typed.extra_vars, also_known=fetches.NAMES)
    refuse([*unread, *odd, *map(settings.stray_words, typed.pairs)])
    return fetches.read(given)


def _server(chosen: Fetch, distribution: Distribution, architecture: str) -> ChannelServer:
    return ChannelServer(distribution, architecture, chosen.channel_url, chosen.mirror, chosen.artifacts_ca)


def _hop_chooser(chosen: Fetch, server: ChannelServer) -> Callable[[str], Version]:
    """The upgrade will take the folder's newest release of a minor version, so one that is there stays the hop."""
    return lambda channel: (
        targets.of_channel(channel, folders.at_hand(chosen.artifacts, server.distribution)) or server.hop(channel)
    )


def _route_of_report(chosen: Fetch) -> list[Hop]:
    try:
        route = fetches.route_in_report(Path(chosen.origin).expanduser().read_bytes(), chosen.origin)
    except OSError as error:
        raise Failure(
            Finding("bad-input", "evenkeel_from", f"Cannot read {chosen.origin}: {error.strerror}.")
        ) from None
    target = route[-1].release
    if chosen.version and not targets.may_mean(chosen.version, target):
        problem = f"The report is for {target}, and evenkeel_version is {chosen.version}."
        raise Failure(Finding("bad-input", "evenkeel_version", problem, "leave it out, or make another report."))
    architecture = artifacts.first_architecture([name for hop in route for name in hop.files])
    choose = _hop_chooser(chosen, _server(chosen, target.distribution, architecture))
    return [hop if hop.is_settled else replace(hop, release=choose(hop.channel)) for hop in route]


def _route_of_versions(chosen: Fetch) -> list[Hop]:
    """The datastore is not known, so the route has the stops that etcd needs."""
    distribution, named = fetches.distribution_of(chosen), list(map(Version.parse, chosen.via))
    server = _server(chosen, distribution, next(iter(chosen.architectures), "amd64"))
    if versions.channel(chosen.version):
        target = server.target(chosen.version)
    elif versions.bare(chosen.version):
        target = targets.complete(chosen.version, distribution, folders.at_hand(chosen.artifacts, distribution))
    else:
        target = Version.parse(chosen.version)
    refuse(routes.not_on_the_way(named, target))
    if not chosen.origin:
        return fetches.with_files(
            [*(Hop(each, routes.NAMED) for each in sorted({*named} - {target})), Hop(target)], chosen
        )
    origin = fetches.oldest_meant(chosen.origin, distribution)
    refuse([check_step("The cluster", [str(origin)], target, server=False)])
    for each in [each for each in named if each <= origin]:
        raise Failure(Finding("bad-input", routes.VIA, f"{routes.VIA} names {each}, and the cluster is past that."))
    choices = routes.Choices(
        named, lambda: folders.at_hand(chosen.artifacts, distribution), _hop_chooser(chosen, server)
    )
    return fetches.with_files(routes.make([origin], target, choices, has_etcd=True), chosen)


def _fill(task: Task, chosen: Fetch, hop: Hop) -> Counter[str]:
    folder, outcomes = folders.base_of(chosen.artifacts) / hop.name, Counter[str]()
    # The upgrade takes the first of these that it finds.
    folder = next(filter(Path.is_dir, map(Path, folders.subfolders(chosen.artifacts, hop.release))), folder)
    places = sources.places_of(chosen.mirror, hop.release)[0]
    place = next((each for each in places if Path(each).is_dir()), places[0])
    authority, task.waiter.subject = web.authority_file(chosen.artifacts_ca), hop.name
    say(f"{hop.name}, as {hop.reason}:")
    try:
        download = downloads.Download(hop.release, place, folder, authority, task.waiter.doing, task.check_mode)
        for name, outcome in download.files(hop.files):
            task.changed |= outcome in (downloads.FETCHED, downloads.DUE)
            outcomes[outcome] += 1
            say(f"  {name}: {outcome}")
    except OSError as error:
        raise report_files.unwritable("evenkeel_artifacts", folder, error) from None
    if not set(hop.files) & set(hop.release.distribution.programs.values()):
        say("  The hosts are installed from RPMs. Add those yourself, or let their repositories have them.")
    return outcomes


def _fetch(task: Task) -> None:
    chosen = _read(task)
    route = _route_of_report(chosen) if chosen.is_from_report else _route_of_versions(chosen)
    outcomes, findings = Counter[str](), []
    for hop in route:
        try:
            outcomes += _fill(task, chosen, hop)
        except Failure as failure:
            findings += failure.findings
    refuse(findings)
    folder = folders.base_of(chosen.artifacts)
    if task.check_mode:
        say(f"Check mode: {outcomes[downloads.DUE]} files would be fetched into {folder}.")
    else:
        counts = (
            f"{outcomes[downloads.FETCHED]} files were fetched, and {outcomes[downloads.PRESENT]} were there already"
        )
        say(f"Complete: {counts}.")
        say(f"Carry {folder} in, and name it in evenkeel_artifacts for the upgrade to {route[-1].name}.")


def fetch(task: Task) -> Result:
    try:
        _fetch(task)
    except Trouble as trouble:
        say(str(trouble))
        first = trouble.findings[0]
        return {"changed": task.changed, "failed": True, "msg": f"The folder is not complete [{first.id}]"}
    return {"changed": task.changed}


ActionModule = action(fetch, "fetch")
