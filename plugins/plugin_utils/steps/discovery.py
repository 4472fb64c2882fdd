"""The start of a run: its input, its hosts and the way to the API."""

from __future__ import annotations

import contextlib
import getpass
import itertools
import secrets
import socket
from dataclasses import asdict

from ...module_utils.cluster import gates
from ...module_utils.cluster.api import now
from ...module_utils.rules import etcd, reports, settings
from ...module_utils.rules.findings import Failure, Finding, NotYet, Trouble, hold, refuse
from ...module_utils.rules.gates import Gate
from ...module_utils.rules.hosts import Host
from ...module_utils.rules.pods import Wishes
from .. import connecting
from ..actions import Result, record_failure
from ..remote import ADMIN_KUBECONFIG
from ..run import Run, storable
from ..task import Task
from ..waiting import Timeout
from . import backup, report_files

CONTROLLER = ("localhost", "127.0.0.1", "::1")
SETTLING_SECONDS, BOOTING_SECONDS = 30, 180


def _identity() -> str:
    user = "unknown"
    # An execution environment may run under a user id that has no name.
    with contextlib.suppress(KeyError, OSError):
        user = getpass.getuser()
    return f"{user}@{socket.gethostname()}/{secrets.token_hex(4)}"


def _no_hosts(problem: str) -> Failure:
    return Failure(Finding("no-hosts", "inventory", problem, "check -i, --limit and evenkeel_hosts."))


def _prepare(task: Task, run: Run) -> None:
    hosts, in_play = task.options["hosts"], set(task.variables["ansible_play_hosts_all"])
    if set(hosts) == set(task.variables["groups"]["all"]):
        hosts = [name for name in hosts if name not in CONTROLLER] or hosts
    first = next((name for name in hosts if name in in_play), task.remote.name)
    run.save("first", first)
    # The play's first host may be outside the cluster, and so lack the variables of the cluster's group.
    given = {**task.given(), **({} if first == task.remote.name else task.given(task.variables["hostvars"][first]))}
    report_files.choose_folder(task, given.get("report_dir"))
    if not hosts:
        raise _no_hosts("The inventory holds no host to upgrade.")
    chosen = task.settings_from(given)
    run.save("settings", asdict(storable(chosen)))
    connecting.require_libraries()
    gates.validate(Gate(**each) for each in chosen.gates)
    backup.choose_folder(task, chosen.backup_dir)
    hosts = [name for name in hosts if name not in chosen.exclude_nodes]
    selected = [name for name in hosts if name in in_play]
    if not selected:
        raise _no_hosts("--limit and evenkeel_exclude_nodes leave none of the cluster's hosts.")
    if run.playbook == reports.ROLLBACK and selected != hosts:
        problem = "A rollback takes every node, so it does not go with --limit."
        raise Failure(Finding("bad-input", "--limit", problem, "name nodes that are gone in evenkeel_exclude_nodes."))
    run.save("hosts", hosts)
    run.save("selected", selected)


def begin(task: Task) -> Result:
    """Never fails as a task: that would end the playbook before its report."""
    run = task.run = Run.begin()
    task.waiter.subject, task.step = "input", "check"
    run.save("id", _identity())
    run.save("started", now())
    run.save("playbook", task.options["playbook"])
    try:
        _prepare(task, run)
    except Trouble as trouble:
        record_failure(task, trouble)
    return {}


def _read_host(task: Task) -> None:
    """A boot, an election or a static pod's restart passes. Whatever lasts is for the preflight to judge."""
    run = task.upgrade

    def read() -> Host:
        try:
            host = task.remote.facts("facts" if run.plan else "inspect")
        except Trouble as trouble:
            raise Failure(*trouble.findings) from None
        run.remember(host)
        return host

    def settled(host: Host) -> None:
        if host.service_state == "active" and not (host.etcd and host.etcd.alarms):
            hold([etcd.unhealthy(host.node, host.etcd) if host.etcd else None])
            absent = [component for component, version in host.control_plane.items() if not version]
            hold(Finding("not-started", host.node, f"{component} is not running.") for component in absent)
        if host.service_state == "activating" and not host.old_processes:
            raise NotYet(Finding("not-started", host.node, f"rke2-{host.role} is still starting."))

    first = read()
    if first.restart_unfinished or first.rolls_back or run.playbook in (reports.STATUS, reports.ROLLBACK):
        return
    looks = itertools.chain([first], iter(read, None))
    patience = BOOTING_SECONDS if first.service_state == "activating" else SETTLING_SECONDS
    with contextlib.suppress(Timeout):
        task.waiter.until("reading the host", lambda: settled(next(looks)), patience)


def discover(task: Task) -> Result:
    run, name = task.upgrade, task.remote.name
    task.keep_lock(check_now=False)
    if name == task.variables["inventory_hostname"]:
        own = task.settings
        refuse(settings.disagreements(name, storable(own), run.settings))
        run.save(
            f"wishes {name}",
            asdict(Wishes(own.leave_pods, own.delete_pods, own.waivers, own.allow_downtime, own.stop_vms)),
        )
    try:
        _read_host(task)
    except Failure as failure:
        if run.playbook != reports.STATUS:
            raise
        # The status shows the other hosts first, and fails afterwards.
        run.append("unread", failure.as_data())
    return {}


def credentials(task: Task) -> Result:
    """Runs on the server that the lookup chose, with no_log."""
    run = task.upgrade
    servers = sorted((host for host in run.known_hosts() if host.is_server), key=lambda host: host.restart_unfinished)
    run.save("servers", {host.name: host.addresses for host in servers})
    if connecting.users_own(task)[0] or (not servers and run.entries("unread")):
        return {}
    if not servers:
        remedy = "add the servers to the inventory. To upgrade only some hosts, use --limit."
        raise Failure(Finding("no-servers", "inventory", "None of the hosts is a server.", remedy))
    kubeconfig = task.remote.admin_kubeconfig()
    if not kubeconfig:
        problem = f"Cannot read {ADMIN_KUBECONFIG} on {task.remote.name}."
        raise Failure(Finding("kubeconfig-unusable", ADMIN_KUBECONFIG, problem, "set evenkeel_kubeconfig."))
    return {"kubeconfig": kubeconfig}
