"""Asks of a host whether its service would start again."""

from __future__ import annotations

import contextlib
import time
from collections.abc import Collection, Sequence
from functools import partial

from ...module_utils.rules.findings import Finding, Trouble, refuse, waive
from ...module_utils.rules.hosts.hosts import Host
from ...module_utils.rules.inputs import reboot_modes, settings
from ...module_utils.rules.releases.versions import Version
from ...module_utils.rules.starts import starts
from ..config import config_files, host_secrets
from ..remote import Remote
from ..task import Task

FRESH_SECONDS = 10


def _look(remote: Remote, host: Host, releases: Sequence[Version], reboot: str) -> list[Finding]:
    read = host_secrets.read(remote)
    now, reboots = Version.find(host.settled), reboot in reboot_modes.REBOOTING
    check = partial(starts.check, host.node, read.configuration, read.conditions, config_files.load, now)
    found = starts.first_of_each([check(release, reboots=reboots) for release in releases])
    # A restart of ours that broke off may have replaced the unit.
    return [each for each in found if not (each.id == "unit-not-reloaded" and host.restart_unfinished)]


def findings(task: Task, host: Host, releases: Sequence[Version], reboot: str) -> list[Finding]:
    return task.waiter.until("checking that it would start again", partial(_look, task.remote, host, releases, reboot))


def require_startable(task: Task, host: Host, target: Version, waivers: Collection[str], reboot: str = "") -> None:
    refuse(waive(findings(task, host, [target], reboot), waivers))


def check_next_node(task: Task) -> None:
    """Use time in which the task only waits. Any trouble is left for that node's own claim to find and report."""
    run, chosen = task.run, task.settings
    begun = set(run.nodes_where(lambda state: state.has_left_queue))
    entry = next((each for each in run.entries if each.due and each.node not in begun), None)
    release = entry and Version.find(entry.release or run.release)
    # A hook may change any host.
    if not (entry and release) or run.overlaps(entry.node) or any(map(chosen.hook, settings.NODE_HOOKS)):
        return
    with contextlib.suppress(Trouble):
        found = _look(task.other_host(entry.host), run.host(entry.host), [release], chosen.reboot)
        refuse(waive(found, chosen.waivers))
        with run.edit_node(entry.node) as state:
            state.was_startable_at = time.monotonic()


def was_just_checked(task: Task) -> bool:
    moment = task.run.node(task.entry.node).was_startable_at
    return moment is not None and time.monotonic() < moment + FRESH_SECONDS
