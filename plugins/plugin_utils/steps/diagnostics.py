"""Gathers the evidence of a failure. Nothing here may fail: the failure itself has to reach the report."""

from __future__ import annotations

import contextlib
from collections.abc import Callable
from urllib.parse import quote

from ...module_utils.cluster import evidence
from ...module_utils.rules.findings import Finding, Trouble
from ...module_utils.rules.hosts.hosts import Host
from ..config import host_secrets
from ..state.run import Run
from ..task import Task
from .report_files import DIAGNOSTICS

MOST_HOSTS, API_SECONDS = 5, 5


def _findings(run: Run) -> list[Finding]:
    return [each for failure in run.failures.read() for each in failure.findings]


def named_hosts(run: Run) -> list[Host]:
    """Those that the failures name."""
    names = {failure.subject for failure in run.failures.read()}
    names |= {each.object.partition(":")[0] for each in _findings(run)}
    return [host for host in run.hosts() if {host.name, host.node} & names][:MOST_HOSTS]


def reachable(run: Run, hosts: list[Host]) -> list[str]:
    lost = {each.object for each in _findings(run) if each.id == "host-unreachable"}
    return [host.name for host in hosts if host.name not in lost]


def report_server(run: Run) -> list[str]:
    """The server for a copy of the report: one that is not in trouble, if possible. A refused run leaves none."""
    named = named_hosts(run)
    servers = sorted((host for host in run.hosts() if host.is_server), key=named.__contains__)
    return reachable(run, servers)[:1] if run.changed else []


def save_logs(task: Task) -> None:
    record = task.run.host_state(task.remote.name)
    if record.read().logs is not None:
        return
    try:
        logs = {file: text for file, text in host_secrets.logs(task.remote).items() if file != host_secrets.SERVICE}
    except Trouble as trouble:
        logs = {"unread.txt": str(trouble)}
    with record.edit() as state:
        state.logs = logs


def save_cluster(task: Task) -> None:
    """Before anything is undone, so that the objects are as the failure found them."""
    run = task.run
    if not run.entries or run.outcome.read().diagnostics is not None:
        return
    names, found = [host.node for host in named_hosts(run)], {}
    readers: dict[str, Callable[[], str]] = {
        "objects.json": lambda: evidence.objects(task.api, _findings(run), names),
        "events.txt": lambda: evidence.events(task.api),
    }
    with contextlib.suppress(Trouble):
        for name, read in readers.items():
            found[name] = task.waiter.until("saving diagnostics", read, API_SECONDS)
    with run.outcome.edit() as outcome:
        outcome.diagnostics = found


def texts(task: Task) -> dict[str, str]:
    save_cluster(task)
    found = task.run.outcome.read().diagnostics or {}
    for host in named_hosts(task.run):
        logs = task.run.host_state(host.name).read().logs or {}
        found.update({f"{quote(host.node, safe='')}/{name}": f"{text}\n" for name, text in logs.items() if text})
    return {f"{DIAGNOSTICS}/{name}": text for name, text in found.items()}
