"""Asks of a host whether its service would start again."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from functools import partial

from ...module_utils.rules.findings import Finding, refuse, waive
from ...module_utils.rules.hosts.hosts import Host
from ...module_utils.rules.inputs import reboot_modes
from ...module_utils.rules.releases.versions import Version
from ...module_utils.rules.starts import starts
from ..config import config_files, host_secrets
from ..task import Task


def findings(task: Task, host: Host, releases: Sequence[Version], reboot: str) -> list[Finding]:
    def look() -> list[Finding]:
        read = host_secrets.read(task.remote)
        now, reboots = Version.find(host.settled), reboot in reboot_modes.REBOOTING
        check = partial(starts.check, host.node, read.configuration, read.conditions, config_files.load, now)
        return starts.first_of_each([check(release, reboots=reboots) for release in releases])

    found = task.waiter.until("checking that it would start again", look)
    # A restart of ours that broke off may have replaced the unit.
    return [each for each in found if not (each.id == "unit-not-reloaded" and host.restart_unfinished)]


def require_startable(task: Task, host: Host, target: Version, waivers: Collection[str], reboot: str = "") -> None:
    refuse(waive(findings(task, host, [target], reboot), waivers))
