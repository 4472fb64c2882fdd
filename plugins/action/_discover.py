"""Reads a host's role, versions and health."""

from __future__ import annotations

import contextlib
import itertools
from dataclasses import replace
from functools import partial

from ..module_utils.rules.findings import Failure, Finding, NotYet, Trouble, hold, refuse, waive, warning
from ..module_utils.rules.hosts import etcd, services
from ..module_utils.rules.hosts.hosts import Host
from ..module_utils.rules.hosts.inspections import NEAR_EXPIRY_DAYS, Inspection
from ..module_utils.rules.inputs import reboot_modes, settings
from ..module_utils.rules.plans import rotations
from ..plugin_utils.actions import Result, action
from ..plugin_utils.steps import hook_files, variables
from ..plugin_utils.task import Task
from ..plugin_utils.waiting import Timeout

SETTLING_SECONDS = 30
BOOTING_SECONDS = 180


def _require_settled(host: Host) -> None:
    if host.service_state == "active" and not (host.etcd and host.etcd.alarms):
        hold([etcd.unhealthy(host.node, host.etcd) if host.etcd else None])
        absent = [component for component, version in host.control_plane.items() if not version]
        hold(Finding(services.NOT_STARTED, host.node, f"{component} is not running.") for component in absent)
    if host.crashing or (host.service_state == "activating" and not host.old_processes):
        raise NotYet(Finding(services.NOT_STARTED, host.node, f"{host.not_up}."))


def _earlier_inspection(task: Task) -> Inspection:
    """A restart should have renewed the certificates that were near their end."""
    found = task.run.host(task.remote.name).inspection
    was_near = min(found.certificates.values(), default=NEAR_EXPIRY_DAYS) < NEAR_EXPIRY_DAYS
    return replace(found, certificates=task.remote.certificates()) if was_near else found


def _read_host(task: Task) -> None:
    """A boot, an election or a static pod's restart passes. Whatever lasts is for the preflight to judge."""
    run, setup, remote = task.run, task.run.setup.read(), task.remote
    reboot = setup.settings.reboot

    def read(*, may_be_booting: bool = False) -> Host:
        try:
            host = remote.facts() if run.entries else remote.inspect(asks_os=reboot == reboot_modes.IF_REQUIRED)
        except Trouble as trouble:
            is_off = not run.kind.brings_back and remote.name in run.taken_out
            waits = may_be_booting and trouble.findings[0].id == "host-unreachable" and not is_off
            raise (NotYet if waits else Failure)(*trouble.findings) from None
        if run.entries:
            host = replace(host, inspection=_earlier_inspection(task))
        run.remember(host)
        return host

    # A run that was killed may have left it rebooting.
    may_be_booting = (reboot in reboot_modes.REBOOTING or run.kind.brings_back) and remote.name not in setup.uncertain
    first = task.waiter.until("reading the host", partial(read, may_be_booting=may_be_booting), BOOTING_SECONDS)
    if first.has_apiserver:
        with run.host_state(first.name).edit() as state:
            state.login = remote.login()
    if first.restart_unfinished or first.rolls_back or run.kind.only_shows or run.kind.restores_backup:
        return
    if rotations.has_expired(first):
        return
    looks = itertools.chain([first], iter(read, None))
    patience = BOOTING_SECONDS if first.service_state == "activating" or first.crashing else SETTLING_SECONDS
    with contextlib.suppress(Timeout):
        task.waiter.until("reading the host", lambda: _require_settled(next(looks)), patience)


def _read_variables(task: Task) -> None:
    """Their faults are told once the hosts are known to be one cluster: two clusters have good reason to differ."""
    run, name = task.run, task.remote.name
    own = task.context.variables_of(name)
    with run.host_state(name).edit() as state:
        try:
            given, unread = variables.given(own)
            refuse(unread)
            state.settings = chosen = variables.parse(given, run.kind)
            odd = waive(variables.misspellings(own.raw), chosen.waivers)
            refuse(odd if run.kind.only_shows else odd + settings.disagreements(name, chosen, run.settings))
            hook_files.check(task, chosen)
        except Failure as failure:
            state.bad_variables = failure.findings


def discover(task: Task) -> Result:
    run, setup, name = task.run, task.run.setup.read(), task.remote.name
    task.keep_lock(check_now=False)
    try:
        _read_host(task)
    except Failure as failure:
        why = failure.findings[0]
        is_excluded = why.id == "host-unsupported" and why.object in setup.settings.exclude_nodes
        # If it is a Node after all, the preflight misses its host.
        if not setup.is_identified and (is_excluded or name in setup.uncertain):
            with run.host_state(name).edit() as state:
                state.ignored = why
            task.warn([warning("host-ignored", name, f"{name} is left out. {why.problem}")])
            return {}
        if not run.kind.only_shows:
            raise
        # The status shows the other hosts first, and fails afterwards.
        with run.host_state(name).edit() as state:
            state.unread = failure.findings
    if name in setup.selected and not setup.is_identified:
        _read_variables(task)
    return {}


ActionModule = action(discover, "discovery")
