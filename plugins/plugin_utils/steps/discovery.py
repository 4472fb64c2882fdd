"""Reads the hosts, makes sure that they are one cluster, and finds the way to its API."""

from __future__ import annotations

import contextlib
import itertools
from dataclasses import asdict, replace

from ...module_utils.rules.drains.pods import DrainOptions
from ...module_utils.rules.findings import Failure, Finding, NotYet, Trouble, hold, refuse, waive, warning
from ...module_utils.rules.hosts import etcd
from ...module_utils.rules.hosts.hosts import Host
from ...module_utils.rules.inputs import inventories, reboot_modes, settings
from ...module_utils.rules.reports import reports
from .. import connecting
from ..actions import Result
from ..run import storable
from ..task import Task
from ..waiting import Timeout, say
from . import beginning, hooks, targeting

SETTLING_SECONDS, BOOTING_SECONDS = 30, 180


def _read_host(task: Task) -> None:
    """A boot, an election or a static pod's restart passes. Whatever lasts is for the preflight to judge."""
    run = task.upgrade

    def read() -> Host:
        try:
            host = task.remote.facts() if run.plan else task.remote.facts("inspect", reboot=run.settings.reboot)
        except Trouble as trouble:
            raise Failure(*trouble.findings) from None
        run.remember(host)
        return host

    def reached() -> Host:
        """A run that was killed may have left it rebooting."""
        try:
            return read()
        except Failure as failure:
            may_reboot = run.settings.reboot in reboot_modes.REBOOTING and task.remote.name not in run.load("uncertain")
            raise (
                NotYet(*failure.findings) if may_reboot and failure.findings[0].id == "host-unreachable" else failure
            ) from None

    def settled(host: Host) -> None:
        if host.service_state == "active" and not (host.etcd and host.etcd.alarms):
            hold([etcd.unhealthy(host.node, host.etcd) if host.etcd else None])
            absent = [component for component, version in host.control_plane.items() if not version]
            hold(Finding("not-started", host.node, f"{component} is not running.") for component in absent)
        if host.crashing or (host.service_state == "activating" and not host.old_processes):
            raise NotYet(Finding("not-started", host.node, f"{host.not_up}."))

    first = task.waiter.until("reading the host", reached, BOOTING_SECONDS)
    if first.has_apiserver:
        run.save(f"login {first.name}", task.remote.login())
    if first.restart_unfinished or first.rolls_back or run.playbook in (reports.STATUS, reports.ROLLBACK):
        return
    looks = itertools.chain([first], iter(read, None))
    patience = BOOTING_SECONDS if first.service_state == "activating" or first.crashing else SETTLING_SECONDS
    with contextlib.suppress(Timeout):
        task.waiter.until("reading the host", lambda: settled(next(looks)), patience)


def _read_variables(task: Task) -> None:
    """Their faults are told once the hosts are known to be one cluster: two clusters have good reason to differ."""
    run, name = task.upgrade, task.remote.name
    try:
        own = task.settings
        odd = waive(beginning.misspellings(task.variables), own.waivers)
        refuse(odd + settings.disagreements(name, storable(own), run.settings))
        hooks.check(task, own)
    except Failure as failure:
        run.append("bad variables", failure.as_data())
    else:
        options = DrainOptions(
            own.leave_pods, own.delete_pods, own.waivers, own.allow_downtime, own.stop_vms, own.keep_pods
        )
        run.save(f"options {name}", asdict(replace(options, patches=bool(own.hook_patch))))


def _may_be_ignored(task: Task, why: Finding) -> bool:
    """If it is a Node after all, the preflight misses its host."""
    run = task.upgrade
    is_excluded = why.id == "host-unsupported" and why.object in run.settings.exclude_nodes
    return not run.load("identified") and (is_excluded or task.remote.name in run.load("uncertain"))


def discover(task: Task) -> Result:
    run, name = task.upgrade, task.remote.name
    task.keep_lock(check_now=False)
    try:
        _read_host(task)
    except Failure as failure:
        if _may_be_ignored(task, failure.findings[0]):
            run.append("ignored", name)
            run.append("excluded hosts", failure.findings[0].object)
            task.warn([warning("host-ignored", name, f"{name} is left out. {failure.findings[0].problem}")])
            return {}
        if run.playbook != reports.STATUS:
            raise
        # The status shows the other hosts first, and fails afterwards.
        run.append("unread", failure.as_data())
    if name == task.variables["inventory_hostname"] and not run.load("identified"):
        _read_variables(task)
    return {}


def identify(task: Task) -> Result:
    """Whichever phase comes first after the discovery calls this."""
    run, task.waiter.subject = task.upgrade, "inventory"
    if run.load("identified"):
        return {}
    ignored = set(run.entries("ignored"))
    hosts, selected = ([name for name in run.load(key) if name not in ignored] for key in ("hosts", "selected"))
    if not selected:
        raise beginning.no_hosts("None of the chosen hosts is a node.")
    several = inventories.several_clusters(run.known_hosts(), task.variables["groups"])
    refuse(waive(filter(None, [several]), run.settings.waivers))
    refuse(dict.fromkeys(Finding(**each) for findings in run.entries("bad variables") for each in findings))
    if run.playbook == reports.ROLLBACK:
        beginning.require_every_host(hosts, selected)
    for key, value in (("hosts", hosts), ("selected", selected), ("identified", True)):
        run.save(key, value)
    if run.playbook in (*reports.NEED_VERSION, reports.VERIFY, reports.REBOOT):
        task.waiter.subject = "input"
        targeting.choose_release(task)
    return {}


def credentials(task: Task) -> Result:
    """Runs on the server that the lookup chose, with no_log."""
    run, admin = task.upgrade, ""
    servers = sorted((host for host in run.known_hosts() if host.has_apiserver), key=lambda x: x.restart_unfinished)
    if not connecting.users_own(task)[0]:
        if not servers and run.entries("unread"):
            return {}
        if not servers:
            remedy = "add the servers to the inventory. To upgrade only some hosts, use --limit."
            raise Failure(Finding("no-servers", "inventory", "None of the hosts is a server with an API.", remedy))
        path = run.host(task.remote.name).kubeconfig
        admin = task.remote.admin_kubeconfig(path)
        if not admin:
            problem = f"Cannot read {path} on {task.remote.name}."
            raise Failure(Finding("kubeconfig-unusable", path, problem, "set evenkeel_kubeconfig."))
    if connecting.choose_ways(task, servers, admin):
        say("The API's port does not answer from here, so requests go through SSH.")
    return {"kubeconfig": admin} if admin else {}
