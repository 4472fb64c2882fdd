"""Chooses the credentials for the API, and the ways to the servers: straight to their port, or through SSH."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

import yaml
from ansible import constants

from ..module_utils.cluster import access
from ..module_utils.cluster.api import Api
from ..module_utils.cluster.tunnel import Tunnel
from ..module_utils.rules.findings import Failure, Finding
from ..module_utils.rules.hosts.hosts import Host
from ..module_utils.rules.releases.distributions import BY_NAME

if TYPE_CHECKING:
    from .task import Task

# The plan role registers the admin kubeconfig under this name, which keeps it in memory and out of fact caches.
REGISTERED = "evenkeel_internal_admin"
ASKPASS = '#!/bin/sh\nprintf "%s\\n" "$EVENKEEL_SSH_PASSWORD"\n'


def require_libraries() -> None:
    if access.MISSING:
        problem = f"The controller's Python lacks the kubernetes library ({access.MISSING})."
        remedy = "run `pip install kubernetes` in the environment that holds ansible-playbook."
        raise Failure(Finding("controller-python", "kubernetes", problem, remedy))


def users_own(task: Task) -> tuple[str | Mapping[str, Any] | None, str]:
    """The kubeconfig and context that the user chose, if any."""
    variables, settings = task.environment(), task.run.settings if task.run else None
    kubeconfig = (
        task.options.get("kubeconfig") or (settings and settings.kubeconfig) or variables.get("K8S_AUTH_KUBECONFIG")
    )
    context = task.options.get("context") or (settings and settings.context) or variables.get("K8S_AUTH_CONTEXT", "")
    if not kubeconfig and variables.get("K8S_AUTH_HOST"):
        return access.from_variables(variables), ""
    return kubeconfig or (_default_file(variables) if context else None), context


def _default_file(variables: Mapping[str, str]) -> str:
    return variables.get("KUBECONFIG") or os.path.join("~", ".kube", "config")


def choose_ways(task: Task, servers: Sequence[Host], admin: str) -> bool:
    """Ask once which addresses answer, as a firewall that drops packets would cost every task a time-out.

    Return whether any server is to be reached through SSH.
    """
    run, (kubeconfig, context) = task.upgrade, users_own(task)
    credentials = access.Credentials(kubeconfig or yaml.safe_load(admin), context)
    routes = {
        (x.name, address): credentials.route_to_server(address, x.api_port) for x in servers for address in x.addresses
    }
    routes.update({("", ""): credentials.own_route()} if kubeconfig else {})
    with ThreadPoolExecutor(len(routes) or 1) as pool:
        works = dict(zip(routes, pool.map(access.Route.answers, routes.values()), strict=True))
    is_open = any(works[name, address] for name, address in routes if name)
    ways = {}
    for host in servers:
        direct, login = [each for each in host.addresses if works[host.name, each]], run.load(f"login {host.name}")
        # Of a server that is down nothing can be learnt, so it is taken to be like the others.
        needs_ssh = login and not direct and (host.serves_api or not is_open)
        ways[host.name] = {
            "addresses": direct or ([] if needs_ssh and host.serves_api else host.addresses),
            "login": login if needs_ssh else {},
            "at": [host.python, host.api_address, host.api_port],
        }
    run.save("servers", ways)
    run.save("own route is down", not works.get(("", ""), True))
    return any(ways[host.name]["login"] and host.serves_api for host in servers)


def _password(task: Task, host: str) -> dict[str, str]:
    """ssh takes one only from a terminal, or from a program that it runs."""
    program = Path(constants.DEFAULT_LOCAL_TMP, f"askpass-{os.getpid()}")
    program.write_text(ASKPASS)
    program.chmod(0o700)
    asking = {"SSH_ASKPASS": str(program), "SSH_ASKPASS_REQUIRE": "force", "DISPLAY": os.environ.get("DISPLAY", "-")}
    return {**asking, "EVENKEEL_SSH_PASSWORD": task.remote.password_of(host)}


def _routes(task: Task, credentials: access.Credentials, ways: Mapping[str, Any]) -> list[access.Route]:
    """The node that is being worked on comes last."""
    found = []
    for host in sorted(ways, key=lambda name: name == task.remote.name):
        login, (python, address, port) = ways[host]["login"], ways[host]["at"]
        found += [credentials.route_to_server(each, port) for each in ways[host]["addresses"]]
        if login:
            password = _password(task, host) if login["has_password"] else {}
            found.append(credentials.route_through(Tunnel(login["command"], python, address, port, password), host))
    return found


def _alone(task: Task, context: str) -> Api:
    """A module outside a run takes its host's admin kubeconfig, or else the controller's default one."""
    paths = [each.kubeconfig for each in BY_NAME.values()]
    admin = next(filter(None, map(task.remote.admin_kubeconfig, paths)), "")
    if admin:
        credentials = access.Credentials(yaml.safe_load(admin), context)
        url = urlsplit(credentials.own_route().url)
        at = [task.remote.python, url.hostname, url.port or 443]
        way = {"addresses": [task.remote.address], "login": task.remote.login(), "at": at}
        return Api(credentials, _routes(task, credentials, {task.remote.name: way}))
    kubeconfig = _default_file(task.environment())
    if not any(os.path.exists(os.path.expanduser(path)) for path in kubeconfig.split(os.pathsep)):
        problem = f"There is no way to the API: {task.remote.name} has no readable {' or '.join(paths)}."
        remedy = "give the option kubeconfig, or run the task as root on a server (or delegate it to one)."
        raise Failure(Finding("kubeconfig-unusable", "kubeconfig", problem, remedy))
    credentials = access.Credentials(kubeconfig, context)
    return Api(credentials, [credentials.own_route()])


def connect(task: Task) -> Api:
    require_libraries()
    run, (kubeconfig, context) = task.run, users_own(task)
    if kubeconfig:
        credentials = access.Credentials(kubeconfig, context)
    elif run:
        admin = task.variables["hostvars"][run.load("first")][REGISTERED]["kubeconfig"]
        credentials = access.Credentials(yaml.safe_load(str(admin)), context)
    else:
        return _alone(task, context)
    own = [credentials.own_route()] if kubeconfig else []
    servers = _routes(task, credentials, run.load("servers", {}) if run else {})
    return Api(credentials, servers + own if run and run.load("own route is down") else own + servers)
