"""The start of a run: its input, its hosts and the way to the API."""

from __future__ import annotations

import contextlib
import getpass
import secrets
import socket
from dataclasses import asdict

from ...module_utils.cluster import gates
from ...module_utils.cluster.api import now
from ...module_utils.rules import etcd, settings
from ...module_utils.rules.findings import Failure, Finding, Trouble, hold, refuse
from ...module_utils.rules.gates import Gate
from ...module_utils.rules.pods import Wishes
from .. import connecting
from ..actions import Result, record_failure
from ..remote import ADMIN_KUBECONFIG
from ..run import Run, storable
from ..task import Task
from ..waiting import Timeout
from . import report

CONTROLLER = ("localhost", "127.0.0.1", "::1")
SETTLING_SECONDS = 30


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
    report.choose_folder(task, given.get("report_dir"))
    if not hosts:
        raise _no_hosts("The inventory holds no host to upgrade.")
    chosen = settings.read(given)
    run.save("settings", asdict(storable(chosen)))
    connecting.require_libraries()
    gates.validate(Gate(**each) for each in chosen.gates)
    hosts = [name for name in hosts if name not in chosen.exclude_nodes]
    selected = [name for name in hosts if name in in_play]
    if not selected:
        raise _no_hosts("--limit and evenkeel_exclude_nodes leave none of the cluster's hosts.")
    run.save("hosts", hosts)
    run.save("selected", selected)


def begin(task: Task) -> Result:
    """Never fails as a task: that would end the playbook before its report."""
    run = task.run = Run.begin()
    task.waiter.subject, task.step = "input", "check"
    run.save("id", _identity())
    run.save("started", now())
    try:
        _prepare(task, run)
    except Trouble as trouble:
        record_failure(task, trouble)
    return {}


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

    def look() -> None:
        try:
            host = task.remote.facts()
        except Trouble as trouble:
            raise Failure(*trouble.findings) from None
        run.remember(host)
        if host.service_state == "active" and not host.restart_unfinished:
            hold([etcd.unhealthy(host.node, host.etcd) if host.etcd else None])
            absent = [component for component, version in host.control_plane.items() if not version]
            hold(Finding("not-started", host.node, f"{component} is not running.") for component in absent)

    # An election, or a static pod's restart, passes in seconds. Whatever lasts is for the preflight to judge.
    with contextlib.suppress(Timeout):
        task.waiter.until("reading the host", look, SETTLING_SECONDS)
    return {}


def credentials(task: Task) -> Result:
    """Runs on the server that the lookup chose, with no_log."""
    run = task.upgrade
    servers = sorted((host for host in run.hosts() if host.is_server), key=lambda host: host.restart_unfinished)
    run.save("servers", {host.name: host.addresses for host in servers})
    if connecting.users_own(task)[0]:
        return {}
    if not servers:
        remedy = "add the servers to the inventory. To upgrade only some hosts, use --limit."
        raise Failure(Finding("no-servers", "inventory", "None of the hosts is a server.", remedy))
    kubeconfig = task.remote.admin_kubeconfig()
    if not kubeconfig:
        problem = f"Cannot read {ADMIN_KUBECONFIG} on {task.remote.name}."
        raise Failure(Finding("kubeconfig-unusable", ADMIN_KUBECONFIG, problem, "set evenkeel_kubeconfig."))
    return {"kubeconfig": kubeconfig}
