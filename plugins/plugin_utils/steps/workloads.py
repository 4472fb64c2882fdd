"""The wait for the workloads that a drain has evicted, in a run and as the module wait_workloads_ready."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Collection
from functools import partial

from ...module_utils.cluster import nodes, stopped_vms, workloads
from ...module_utils.cluster.api import Object
from ...module_utils.rules.findings import RERUN, Finding, NotYet, Trouble, hold, waive
from ...module_utils.rules.hosts import services
from ...module_utils.rules.plans import nodes as node_rules
from ...module_utils.rules.plans.plans import Entry
from ...module_utils.rules.releases.versions import Version
from ..actions import Result
from ..run import PROOF_OWED
from ..task import Task
from ..waiting import Timeout
from . import overlap, proof

REPORT_SECONDS = 10


def report_interruptions(task: Task, name: str) -> list[Object]:
    """No node fails for the sake of its report."""
    found = []
    with contextlib.suppress(Trouble):
        read = partial(workloads.interruptions, task.api, name)
        found = task.waiter.until("reading the workloads", read, REPORT_SECONDS)
    for each in found if task.run else ():
        task.upgrade.append("interruptions", each)
    return found


def _await(
    task: Task, name: str, timeout: float, waivers: Collection[str], check_more: Callable[[], None] = lambda: None
) -> list[Object]:
    last_restart = task.upgrade.host(task.remote.name).last_restart if task.owner_of(name) else None

    def not_back(*, reads_events: bool) -> list[Finding]:
        return workloads.not_back(
            task.api, name, last_restart, overlap.companions(task, name), reads_events=reads_events
        )

    def look() -> None:
        hold([node_rules.not_ready(nodes.read(nodes.fetch(task.api, name)))])
        hold(waive(not_back(reads_events=False), waivers))
        check_more()

    try:
        task.waiter.until("waiting for its workloads", look, timeout)
    except Timeout as late:
        with contextlib.suppress(Trouble):
            better = {each.key: each for each in not_back(reads_events=True)}
            late.findings = [better.get(each.key, each) for each in late.findings]
        raise
    return report_interruptions(task, name)


def _check_host(task: Task, name: str, release: Version) -> None:
    hold(waive(stopped_vms.not_running(task.api, name, task.upgrade.id), task.settings.waivers))
    # After a power cut the API goes on calling the node and its pods Ready for most of a minute.
    boot_id = nodes.read(nodes.fetch(task.api, name)).boot_id
    host = task.remote.call("settle", version=str(release))
    if host["boot_id"] != boot_id:
        problem = f"{name} has rebooted, and its kubelet has not reported since."
        raise NotYet(Finding("not-started", name, problem, f"read the kubelet's log, then {RERUN}."))
    if host["up_seconds"] < services.FIRST_SECONDS:
        trouble = NotYet(Finding("not-steady", name, "Its service has only just started, and must stay up."))
        trouble.outlasts_deadline = True
        raise trouble


def await_in_a_run(task: Task, entry: Entry, release: Version) -> list[Object]:
    settings, name = task.settings, entry.node
    found = _await(task, name, settings.workload_timeout, settings.waivers, partial(_check_host, task, name, release))
    if name in task.upgrade.marked(PROOF_OWED):
        proof.prove(task, name, settings.start_timeout, settings.waivers)
    return found


def _forget(task: Task, name: str) -> None:
    """The record of an unfinished upgrade is that run's to remove."""
    if not nodes.read(nodes.fetch(task.api, name)).awaits_workloads:
        workloads.forget(task.api, name)


def wait_workloads_ready(task: Task) -> Result:
    name = task.waiter.subject = task.options["name"]
    values = task.read("timeout", "waivers")
    task.keep_lock(check_now=False)
    evicted = task.waiter.until("reading the Node", partial(workloads.evicted_from, task.api, name))
    counts = [{**workload.key._asdict(), "ready": ready} for workload, ready in evicted]
    if task.check_mode:
        return {"workloads": counts, "interruptions": []}
    if task.owner_of(name):
        entry = task.upgrade.entry_of_node(name)
        return {"workloads": counts, "interruptions": await_in_a_run(task, entry, task.upgrade.release_of(entry))}
    interruptions = _await(task, name, values["timeout"], values["waivers"])
    task.waiter.until("clearing the Node", partial(_forget, task, name))
    return {"workloads": counts, "interruptions": interruptions}
