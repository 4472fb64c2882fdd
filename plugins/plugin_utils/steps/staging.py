"""Staging on every host before the first restart, and clearing up after the last."""

from __future__ import annotations

import tempfile
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

from ansible import constants

from ...module_utils.rules.findings import Finding, refuse, waive, warning
from ...module_utils.rules.hosts.hosts import Host
from ...module_utils.rules.releases import artifacts, rpms
from ...module_utils.rules.releases.versions import Version
from ..actions import Result
from ..releases.sources import Release, Source
from ..remote import STAGING_SECONDS
from ..task import Task


class _NotDownloaded(Exception):
    """A host lacks a file that all were taken to have."""


def _copy(task: Task, host: Host, target: Version, release: Release) -> bool:
    """Copy only what the host lacks."""
    own = [name for name in release if artifacts.image_set_of(name) in host.image_sets]
    program = target.distribution.programs[host.architecture]
    own += rpms.choose(release, host.packages, target) if host.packages else [program]
    arguments = {
        "version": str(target),
        "run": task.run.id if task.run and task.run.locked else "",
        "files": {name: release[name][1] for name in own},
        "name": task.run.load("channel") if task.run else None,
    }
    task.waiter.doing(
        "checking the staged files, and getting the RPMs" if host.packages else "checking the staged files"
    )
    answer = task.remote.call("stage", STAGING_SECONDS, **arguments)
    if not all(release[name][0] for name in answer["missing"]):
        raise _NotDownloaded
    if answer["missing"]:
        uploads = task.remote.upload({name: release[name][0] for name in answer["missing"]}, task.waiter.doing)
        task.waiter.doing("trying the new release and importing its images")
        answer = task.remote.call("stage", STAGING_SECONDS, uploads=uploads, **arguments)
    return bool(answer["changed"])


def _pull(task: Task, host: Host, target: Version, release: Release, waivers: Collection[str]) -> bool:
    name, published = artifacts.image_list(host.architecture, target), []
    if name in release:
        published = Path(release[name][0]).read_text(encoding="utf-8-sig", errors="replace").split()
    else:
        problem = f"Without {name}, the add-ons' new images are not pulled beforehand."
        task.warn([warning("images-from-registry", host.node, problem)])
    task.waiter.doing("pulling the new images")
    answer = task.remote.call("pull", STAGING_SECONDS, version=str(target), images=published)
    failures = waive((Finding(**each) for each in answer["failures"]), waivers)
    refuse(failures)
    task.warn(failures)
    return bool(answer["changed"])


def stage_host(task: Task, host: Host, target: Version, release: Release, waivers: Collection[str]) -> None:
    task.changed |= _copy(task, host, target, release)
    if host.pulls_images:
        task.changed |= _pull(task, host, target, release, waivers)


def stage_alone(task: Task, host: Host, target: Version, waivers: list[str], location: str, authority: str) -> None:
    host = replace(host, image_sets=artifacts.sets_for(host.image_sets, target, host.inspection.charts))
    with tempfile.TemporaryDirectory(dir=constants.DEFAULT_LOCAL_TMP) as downloads:
        source = Source(location, target, Path(downloads), task.waiter.doing, authority)
        release = source.obtain(host.architecture, [host], only_sizes=task.check_mode)
        if not task.check_mode:
            stage_host(task, host, target, release, waivers)


def stage(task: Task) -> Result:
    run = task.upgrade
    host = run.host(task.remote.name)
    task.keep_lock(check_now=False)
    target, waivers = run.settings.target, run.settings.waivers
    try:
        stage_host(task, host, target, run.load(f"release {host.architecture}"), waivers)
    except _NotDownloaded:
        stage_alone(task, host, target, waivers, task.settings.artifacts, task.settings.artifacts_ca)
    run.save(f"staged {host.name}", value=True)
    return {"changed": task.changed}


def tidy(task: Task) -> Result:
    task.keep_lock(check_now=False)
    return {"changed": task.remote.call("tidy", version=task.upgrade.settings.version)["changed"]}
