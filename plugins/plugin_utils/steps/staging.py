"""Puts a release and its images on a host."""

from __future__ import annotations

import contextlib
import tempfile
from collections.abc import Collection, Iterator
from pathlib import Path

from ...module_utils.host import operations
from ...module_utils.rules.findings import Finding, refuse, waive, warning
from ...module_utils.rules.hosts.hosts import Host
from ...module_utils.rules.releases import artifacts, rpms
from ...module_utils.rules.releases.routes import Hop
from ..ansible_internals import temporary_folder
from ..releases.sources import Release, Source
from ..state.files import exclusive
from ..task import Task


class NotDownloaded(Exception):
    """A host lacks a file that all were taken to have."""


def _will_run(task: Task, host: Host, hop: Hop) -> bool:
    return host.is_server or host.node in hop.agents or not task.is_planned or hop == task.run.route[-1]


@contextlib.contextmanager
def _one_etcd_member_at_a_time(task: Task, host: Host) -> Iterator[None]:
    """etcd waits for a majority of its members' disks at every write, and staging fills a disk's queue."""
    with contextlib.ExitStack() as stack:
        if host.etcd:
            task.waiter.doing("waiting while another member of etcd is staged")
            stack.enter_context(exclusive(temporary_folder() / "evenkeel-etcd-staging"))
        yield


def _copy(task: Task, host: Host, hop: Hop, release: Release) -> bool:
    """Copy only what the host lacks."""
    target, will_run = hop.release, _will_run(task, host, hop)
    own = [name for name in release if artifacts.image_set_of(name) in host.image_sets]
    program = target.distribution.programs[host.architecture]
    own += rpms.choose(release, host.packages, target) if host.packages else [program]
    sums = {name: release[name][1] for name in own}

    def stage(uploads: str) -> operations.Answer:
        return task.remote.call(
            operations.stage,
            target=target,
            sums=sums,
            run=task.lock_holder,
            channel=hop.channel,
            uploads=uploads,
            will_run=will_run,
        )

    task.waiter.doing(
        "checking the staged files, and getting the RPMs" if host.packages else "checking the staged files"
    )
    answer = stage(uploads="")
    if not all(release[name][0] for name in answer["missing"]):
        raise NotDownloaded
    if answer["missing"]:
        with _one_etcd_member_at_a_time(task, host):
            uploads = task.remote.upload({name: release[name][0] for name in answer["missing"]}, task.waiter.doing)
            task.waiter.doing("trying the new release and importing its images")
            answer = stage(uploads=uploads)
    return bool(answer["changed"])


def _pull(task: Task, host: Host, hop: Hop, release: Release, waivers: Collection[str]) -> bool:
    name, published = artifacts.image_list(host.architecture, hop.release), []
    if name in release:
        published = Path(release[name][0]).read_text(encoding="utf-8-sig", errors="replace").split()
    else:
        problem = f"Without {name}, the add-ons' new images are not pulled beforehand."
        task.warn([warning("images-from-registry", host.node, problem)])
    will_run = _will_run(task, host, hop)
    with _one_etcd_member_at_a_time(task, host):
        task.waiter.doing("pulling the new images")
        answer = task.remote.call(operations.pull, target=hop.release, names=published, will_run=will_run)
    failures = waive((Finding(**each) for each in answer["failures"]), waivers)
    refuse(failures)
    task.warn(failures)
    return bool(answer["changed"])


def stage_host(task: Task, host: Host, hop: Hop, release: Release, waivers: Collection[str]) -> None:
    task.changed |= _copy(task, host, hop, release)
    if host.pulls_images:
        task.changed |= _pull(task, host, hop, release, waivers)


def fetch_and_stage(task: Task, host: Host, hop: Hop, waivers: list[str], location: str, authority: str) -> None:
    host = host.with_image_sets_of(hop.release, host.inspection.charts)
    with tempfile.TemporaryDirectory(dir=temporary_folder()) as downloads:
        source = Source(location, hop.release, Path(downloads), task.waiter.doing, authority)
        release = source.obtain(host.architecture, [host], only_sizes=task.check_mode)
        if not task.check_mode:
            stage_host(task, host, hop, release, waivers)
