"""Reads the admin kubeconfig from a server, and finds the routes to the API."""

from __future__ import annotations

from ..module_utils.rules.findings import Failure, Finding
from ..plugin_utils.actions import Result, action
from ..plugin_utils.ansible_internals import plain
from ..plugin_utils.task import Task
from ..plugin_utils.terminal import say


def connect(task: Task) -> Result:
    run, admin = task.run, ""
    servers = sorted((host for host in run.hosts() if host.has_apiserver), key=lambda host: host.restart_unfinished)
    if not task.connector.users_kubeconfig:
        if not servers and len(run.hosts()) < len(run.setup.read().hosts):
            return {}
        if not servers:
            remedy = "add the servers to the inventory. To upgrade only some hosts, use --limit."
            raise Failure(Finding("no-servers", "inventory", "None of the hosts is a server with an API.", remedy))
        path = run.host(task.remote.name).kubeconfig
        admin = task.remote.admin_kubeconfig(path)
        if not admin:
            problem = f"Cannot read {path} on {task.remote.name}."
            raise Failure(Finding("kubeconfig-unusable", path, problem, "set evenkeel_kubeconfig."))
    found = task.connector.try_routes(run, servers, admin)
    with run.access.edit() as access:
        access.servers, access.own_route_is_down = found.servers, found.own_route_is_down
        access.admin_holder = plain(task.variables["inventory_hostname"]) if admin else ""
    if any(access.servers[host.name].login and host.serves_api for host in servers):
        say("The API's port does not answer from here, so requests go through SSH.")
    return {"kubeconfig": admin} if admin else {}


ActionModule = action(connect, "credentials")
