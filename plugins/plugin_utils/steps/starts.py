"""Asks of a host whether its service would start again."""

from __future__ import annotations

from dataclasses import asdict

from ...module_utils.rules.findings import Finding, refuse, waive
from ...module_utils.rules.hosts.hosts import Host
from ...module_utils.rules.inputs import reboot_modes
from ...module_utils.rules.releases.versions import Version
from ...module_utils.rules.reports import reports
from ...module_utils.rules.starts import starts
from ..actions import Result
from ..config import config_files, host_secrets
from ..run import Run
from ..task import Task


def _findings(task: Task, host: Host, target: Version, reboot: str) -> list[Finding]:
    def look() -> list[Finding]:
        read = host_secrets.read(task.remote)
        now, reboots = Version.find(host.settled), reboot in reboot_modes.REBOOTING
        return starts.check(
            host.node, read.configuration, read.conditions, config_files.load, now, target, reboots=reboots
        )

    found = task.waiter.until("checking that it would start again", look)
    # A restart of ours that broke off may have replaced the unit.
    return [each for each in found if not (each.id == "unit-not-reloaded" and host.restart_unfinished)]


def require_startable(task: Task, host: Host, target: Version, waivers: list[str], reboot: str = "") -> None:
    refuse(waive(_findings(task, host, target, reboot), waivers))


def _release(run: Run, host: Host) -> Version | None:
    """What a restart of the host would start, if it needs one."""
    if run.playbook == reports.REBOOT:
        return Version.find(host.settled)
    return run.settings.target if host.shortfalls(run.settings.target) else None


def foresee(task: Task) -> Result:
    """The preflight says it, together with all else."""
    run, host = task.upgrade, task.upgrade.host(task.remote.name)
    task.waiter.subject, release = host.node, _release(run, host)
    if release:
        run.save(f"start {host.name}", list(map(asdict, _findings(task, host, release, run.settings.reboot))))
    return {}


def foreseen(run: Run) -> dict[str, list[Finding]]:
    return {name: [Finding(**each) for each in run.load(f"start {name}", [])] for name in run.load("selected")}
