"""Chooses the credentials for the API, and the servers to try them on."""

from __future__ import annotations

import os
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import yaml

from ..module_utils.cluster.api import Api
from ..module_utils.rules.findings import Failure, Finding
from .remote import ADMIN_KUBECONFIG

# Imported here, in Ansible's main process, so that no task pays for it again.
try:
    from ..module_utils.cluster import access
except ImportError as error:
    MISSING = str(error)
else:
    MISSING = ""

if TYPE_CHECKING:
    from .task import Task

# The plan role registers the admin kubeconfig under this name, which keeps it in memory and out of fact caches.
REGISTERED = "evenkeel_internal_admin"


def require_libraries() -> None:
    if MISSING:
        problem = f"The controller's Python lacks the kubernetes library ({MISSING})."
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


def _servers(task: Task) -> list[str]:
    """The node that is being worked on comes last."""
    if task.run is None:
        return []
    servers = sorted(task.run.load("servers", {}).items(), key=lambda server: server[0] == task.remote.name)
    return [address for _, addresses in servers for address in addresses]


def connect(task: Task) -> Api:
    require_libraries()
    kubeconfig, context = users_own(task)
    addresses, admin = _servers(task), ""
    if not kubeconfig and task.run:
        admin = task.variables["hostvars"][task.run.load("first")][REGISTERED]["kubeconfig"]
    elif not kubeconfig:
        admin = task.remote.admin_kubeconfig()
        addresses = [task.remote.address] if admin else []
        kubeconfig = None if admin else _default_file(task.environment())
        if kubeconfig and not any(os.path.exists(os.path.expanduser(path)) for path in kubeconfig.split(os.pathsep)):
            problem = f"There is no way to the API: {task.remote.name} has no readable {ADMIN_KUBECONFIG}."
            remedy = "give the option kubeconfig, or run the task as root on a server (or delegate it to one)."
            raise Failure(Finding("kubeconfig-unusable", "kubeconfig", problem, remedy))
    credentials = access.Credentials(kubeconfig or yaml.safe_load(str(admin)), context)
    own = [credentials.own_route()] if kubeconfig else []
    return Api(credentials, own + [credentials.route_to_server(address) for address in addresses])
