"""Gathers the evidence of a failure. Nothing here may fail: the failure itself has to reach the report."""

from __future__ import annotations

import contextlib
from collections.abc import Callable
from urllib.parse import quote

from ...module_utils.cluster import evidence
from ...module_utils.rules.findings import Finding, Trouble
from ...module_utils.rules.hosts.hosts import Host
from ..actions import Result
from ..config import host_secrets
from ..run import Run
from ..task import Task
from .report_files import DIAGNOSTICS

MOST_HOSTS, API_SECONDS = 5, 5


def _findings(run: Run) -> list[Finding]:
    return [Finding(**each) for failure in run.entries("failures") for each in failure["findings"]]


def suspects(run: Run) -> list[Host]:
    """The hosts that the failures name."""
    names = {failure["subject"] for failure in run.entries("failures")}
    names |= {each.object.partition(":")[0] for each in _findings(run)}
    return [host for host in run.known_hosts() if {host.name, host.node} & names][:MOST_HOSTS]


def reachable(run: Run, hosts: list[Host]) -> list[str]:
    lost = {each.object for each in _findings(run) if each.id == "host-unreachable"}
    return [host.name for host in hosts if host.name not in lost]


def save_logs(task: Task) -> Result:
    run, name = task.upgrade, task.remote.name
    if run.load(f"logs {name}") is None:
        try:
            logs = host_secrets.logs(task.remote)
            run.save(f"logs {name}", {file: text for file, text in logs.items() if file != host_secrets.SERVICE})
        except Trouble as trouble:
            run.save(f"logs {name}", {"unread.txt": str(trouble)})
    return {}


def save_cluster(task: Task) -> None:
    """Before anything is undone, so that the objects are as the failure found them."""
    run = task.upgrade
    if not run.plan or run.load("evidence") is not None:
        return
    names, found = [host.node for host in suspects(run)], {}
    readers: dict[str, Callable[[], str]] = {
        "objects.json": lambda: evidence.objects(task.api, _findings(run), names),
        "events.txt": lambda: evidence.events(task.api),
    }
    with contextlib.suppress(Trouble):
        for name, read in readers.items():
            found[name] = task.waiter.until("saving diagnostics", read, API_SECONDS)
    run.save("evidence", found)


def texts(task: Task) -> dict[str, str]:
    run = task.upgrade
    save_cluster(task)
    found = dict(run.load("evidence", {}))
    for host in suspects(run):
        logs = run.load(f"logs {host.name}", {})
        found.update({f"{quote(host.node, safe='')}/{name}": f"{text}\n" for name, text in logs.items() if text})
    return {f"{DIAGNOSTICS}/{name}": text for name, text in found.items()}
