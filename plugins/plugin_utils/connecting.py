"""Chooses the credentials for the API, and the routes to the servers: straight to their port, or through SSH."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any
from urllib.parse import urlsplit

import yaml

from ..module_utils.cluster import access
from ..module_utils.cluster.api import Api
from ..module_utils.cluster.tunnel import Tunnel
from ..module_utils.rules.findings import Failure, Finding
from ..module_utils.rules.hosts.hosts import Host
from ..module_utils.rules.inputs.settings import Settings
from ..module_utils.rules.releases.distributions import BY_NAME
from .ansible_internals import Context, temporary_folder
from .remote import Remote
from .state.records import Access, ServerRoutes
from .state.run import Run

# The roles register the admin kubeconfig under this name, which keeps it in memory and out of fact caches.
REGISTERED = "_evenkeel_admin"
ASKPASS = '#!/bin/sh\nprintf "%s\\n" "$EVENKEEL_SSH_PASSWORD"\n'
PASSWORDS = ("ansible_ssh_password", "ansible_ssh_pass", "ansible_password")
Kubeconfig = str | Mapping[str, Any] | None


def require_libraries() -> None:
    if access.MISSING:
        problem = f"The controller's Python lacks the kubernetes library ({access.MISSING})."
        remedy = "run `pip install kubernetes` in the environment that holds ansible-playbook."
        raise Failure(Finding("controller-python", "kubernetes", problem, remedy))


def _default_file(variables: Mapping[str, str]) -> str:
    return variables.get("KUBECONFIG") or os.path.join("~", ".kube", "config")


class Connector:
    """Without a kubeconfig or context of its own, a module gets the access that the roles have set up, if any."""

    def __init__(self, task: Context, remote: Remote, kubeconfig: Kubeconfig, context: str | None) -> None:
        self._task, self._remote = task, remote
        run, variables = None if kubeconfig or context else Run.of_the_roles(), task.environment()
        settings = run.settings if run else Settings()
        self._access = run.access.read() if run else Access()
        self._context = context or settings.context or variables.get("K8S_AUTH_CONTEXT", "")
        self.users_kubeconfig: Kubeconfig = kubeconfig or settings.kubeconfig or variables.get("K8S_AUTH_KUBECONFIG")
        if not self.users_kubeconfig and variables.get("K8S_AUTH_HOST"):
            self.users_kubeconfig, self._context = access.from_variables(variables), ""
        elif not self.users_kubeconfig and self._context:
            self.users_kubeconfig = _default_file(variables)

    def try_routes(self, run: Run, servers: Sequence[Host], admin: str) -> Access:
        """Ask once which addresses answer, as a firewall that drops packets would cost every task a time-out."""
        credentials = access.Credentials(self.users_kubeconfig or yaml.safe_load(admin), self._context)
        routes = {
            (x.name, each): credentials.route_to_server(each, x.api_port) for x in servers for each in x.addresses
        }
        if self.users_kubeconfig:
            routes["", ""] = credentials.own_route()
        with ThreadPoolExecutor(len(routes) or 1) as pool:
            works = dict(zip(routes, pool.map(access.Route.answers, routes.values()), strict=True))
        is_open = any(works[name, address] for name, address in routes if name)
        found = Access(own_route_is_down=not works.get(("", ""), True))
        for host in servers:
            direct = [each for each in host.addresses if works[host.name, each]]
            # Of a server that is down nothing can be learnt, so it is taken to be like the others.
            login = run.host_state(host.name).read().login if not direct and (host.serves_api or not is_open) else None
            addresses = direct or ([] if login and host.serves_api else host.addresses)
            found.servers[host.name] = ServerRoutes(addresses, login, host.python, host.api_address, host.api_port)
        return found

    def _password(self, host: str) -> dict[str, str]:
        """ssh takes one only from a terminal, or from a program that it runs."""
        program, known = temporary_folder() / f"askpass-{os.getpid()}", self._task.variables["hostvars"][host]
        program.write_text(ASKPASS)
        program.chmod(0o700)
        password = (
            next((known[name] for name in PASSWORDS if name in known), "") or self._task.connection.typed_password
        )
        asking = {"SSH_ASKPASS": str(program), "SSH_ASKPASS_REQUIRE": "force", "DISPLAY": os.getenv("DISPLAY", "-")}
        return {**asking, "EVENKEEL_SSH_PASSWORD": str(password)}

    def _routes(self, credentials: access.Credentials, servers: Mapping[str, ServerRoutes]) -> list[access.Route]:
        """The node that is being worked on comes last."""
        found = []
        for host, server in sorted(servers.items(), key=lambda item: item[0] == self._remote.name):
            found += [credentials.route_to_server(each, server.port) for each in server.addresses]
            if server.login:
                password = self._password(host) if server.login.has_password else {}
                tunnel = Tunnel(server.login.command, server.python, server.local_address, server.port, password)
                found.append(credentials.route_through(tunnel, host))
        return found

    def _from_own_host(self) -> Api:
        """With the admin kubeconfig of the task's host, or else with the controller's default one."""
        remote, paths = self._remote, [each.kubeconfig for each in BY_NAME.values()]
        if admin := next(filter(None, map(remote.admin_kubeconfig, paths)), ""):
            credentials = access.Credentials(yaml.safe_load(admin))
            url = urlsplit(credentials.own_route().url)
            server = ServerRoutes([remote.address], remote.login(), remote.python, url.hostname or "", url.port or 443)
            return Api(credentials, self._routes(credentials, {remote.name: server}))
        kubeconfig = _default_file(self._task.environment())
        if not any(os.path.exists(os.path.expanduser(path)) for path in kubeconfig.split(os.pathsep)):
            problem = f"There is no way to the API: {remote.name} has no readable {' or '.join(paths)}."
            remedy = "give the option kubeconfig, or run the task as root on a server (or delegate it to one)."
            raise Failure(Finding("kubeconfig-unusable", "kubeconfig", problem, remedy))
        credentials = access.Credentials(kubeconfig)
        return Api(credentials, [credentials.own_route()])

    def connect(self) -> Api:
        require_libraries()
        if self.users_kubeconfig:
            credentials = access.Credentials(self.users_kubeconfig, self._context)
            own, servers = [credentials.own_route()], self._routes(credentials, self._access.servers)
            return Api(credentials, servers + own if self._access.own_route_is_down else own + servers)
        if not self._access.admin_holder:
            return self._from_own_host()
        admin = self._task.variables["hostvars"][self._access.admin_holder][REGISTERED]["kubeconfig"]
        credentials = access.Credentials(yaml.safe_load(str(admin)))
        return Api(credentials, self._routes(credentials, self._access.servers))
