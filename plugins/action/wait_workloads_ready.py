"""Waits until the workloads that a drain evicted have started elsewhere, or are all back."""

from __future__ import annotations

import contextlib
import time
from collections.abc import Callable, Collection
from functools import cache, partial

from ..module_utils.cluster import lock, nodes, replacements, stopped_vms, workloads
from ..module_utils.host import operations
from ..module_utils.rules.findings import RERUN, Failure, Finding, NotYet, Trouble, hold, waive
from ..module_utils.rules.hosts import services
from ..module_utils.rules.plans import nodes as node_rules
from ..module_utils.rules.releases.versions import Version
from ..plugin_utils.actions import Result, action
from ..plugin_utils.steps import interruptions, node_queue, proof, starts
from ..plugin_utils.task import Task
from ..plugin_utils.waiting import Timeout

# How long a controller and the scheduler may take over a replacement. A StatefulSet may make none for now.
SCHEDULING_SECONDS = 10


def _await_replacements(task: Task, name: str, timeout: float, waivers: Collection[str]) -> None:
    patient_until = time.monotonic() + SCHEDULING_SECONDS

    def look() -> None:
        closed, is_early = {name, *node_queue.companions(task, name)}, time.monotonic() < patient_until
        hold(waive(replacements.not_started(task.api, name, closed, awaits_scheduling=is_early), waivers))

    # The point is that the node is still as it was, and can take the pods back.
    if not (task.has_run and task.run.node(name).may_have_changed):
        task.waiter.until("waiting for the evicted pods' replacements", look, timeout)


def _not_steady(name: str, problem: str) -> NotYet:
    trouble = NotYet(Finding("not-steady", name, problem))
    trouble.outlasts_deadline = True
    return trouble


def _soak(task: Task, name: str, seconds: float) -> None:
    crashes = task.waiter.until("reading the host", task.remote.facts).crashes if task.has_run else 0
    end = time.monotonic() + seconds

    def look() -> None:
        node = nodes.read(nodes.fetch(task.api, name))
        if not node.ready:
            problem = f"{name} became NotReady during its soak: {node.problem}"
            raise Failure(Finding("soak-failed", name, problem, f"find out why, then {RERUN}."))
        host = task.remote.facts() if task.has_run else None
        if host and (host.crashes > crashes or host.service_state != "active"):
            problem = f"{name} did not stay up during its soak: {host.not_up or f'{host.service} has crashed'}."
            remedy = f"read `journalctl -u {host.service}` on the host, fix the cause, then {RERUN}."
            raise Failure(Finding("soak-failed", name, problem, remedy))
        if time.monotonic() < end and not (task.has_run and lock.read(task.api).stop is not None):
            raise _not_steady(name, "It is Ready, and must stay so.")

    task.waiter.until("soaking", look, seconds)
    if task.has_run:
        with task.run.edit_node(name) as state:
            state.soaked += time.monotonic() - (end - seconds)


def _check_claimed_host(task: Task, name: str, waivers: Collection[str], meanwhile: Callable[[], None]) -> None:
    hold(waive(stopped_vms.not_running(task.api, name, task.run.id), waivers))
    # After a power cut the API goes on calling the node and its pods Ready for most of a minute.
    boot_id = nodes.read(nodes.fetch(task.api, name)).boot_id
    release = task.run.node(name).release or task.remote.facts().on_disk or task.entry.release
    host = task.remote.call(operations.settle, target=Version.parse(release))
    if host["boot_id"] != boot_id:
        problem = f"{name} has rebooted, and its kubelet has not reported since."
        raise NotYet(Finding(services.NOT_STARTED, name, problem, f"read the kubelet's log, then {RERUN}."))
    if host["up_seconds"] < services.FIRST_SECONDS:
        meanwhile()
        raise _not_steady(name, "Its service has only just started, and must stay up.")


def _await_workloads(task: Task, name: str, timeout: float, waivers: Collection[str]) -> None:
    last_restart = task.run.host(task.remote.name).last_restart if task.has_run else None
    check_next_node_once = cache(partial(starts.check_next_node, task))

    def not_back(*, reads_events: bool) -> list[Finding]:
        beside = node_queue.companions(task, name)
        return workloads.not_back(task.api, name, last_restart, beside, reads_events=reads_events)

    def look() -> None:
        hold([node_rules.not_ready(nodes.read(nodes.fetch(task.api, name)))])
        hold(waive(not_back(reads_events=False), waivers))
        if task.has_run:
            _check_claimed_host(task, name, waivers, check_next_node_once)

    try:
        task.waiter.until("waiting for its workloads", look, timeout)
    except Timeout as late:
        with contextlib.suppress(Trouble):
            better = {each.key: each for each in not_back(reads_events=True)}
            late.findings = [better.get(each.key, each) for each in late.findings]
        raise


def _forget(task: Task, name: str) -> None:
    """The record of a claimed node is for node_release to remove."""
    if not nodes.read(nodes.fetch(task.api, name)).awaits_workloads:
        workloads.forget(task.api, name)


def wait(task: Task) -> Result:
    name = task.node_name()
    timeout, soak, waivers = task.read("timeout", "soak", "waivers").values()
    task.keep_lock(check_now=False)
    evicted = task.waiter.until("reading the Node", partial(workloads.evicted_from, task.api, name))
    result = {"workloads": [{**each.key._asdict(), "ready": ready} for each, ready in evicted], "interruptions": []}
    if task.check_mode:
        return result
    if task.options["state"] == "started":
        task.step = "replacements"
        _await_replacements(task, name, timeout, waivers)
        return result
    if soak:
        task.step = "soak"
        _soak(task, name, soak)
    _await_workloads(task, name, timeout, waivers)
    result["interruptions"] = interruptions.report_interruptions(task, name)
    if not task.has_run:
        task.waiter.until("clearing the Node", partial(_forget, task, name))
    elif task.run.node(name).owes_proof:
        proof.prove(task, name, task.settings.start_timeout, waivers)
    return result


ActionModule = action(wait, "workloads")
