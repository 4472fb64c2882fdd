"""Waits until a node is Ready, and proves that a pod works on it."""

from __future__ import annotations

from dataclasses import asdict
from functools import partial

from ..module_utils.cluster import nodes
from ..module_utils.host import operations
from ..module_utils.rules.findings import RERUN, Finding, NotYet, hold
from ..module_utils.rules.hosts import services
from ..module_utils.rules.hosts.hosts import Host
from ..module_utils.rules.inputs import reboot_modes
from ..module_utils.rules.plans import plans
from ..module_utils.rules.proofs import proofs
from ..module_utils.rules.proofs.proofs import Proof
from ..module_utils.rules.releases.versions import Version
from ..plugin_utils.actions import Result, action
from ..plugin_utils.steps import proof, restart
from ..plugin_utils.task import Task


def _await_service(task: Task, timeout: float) -> Host:
    def look() -> Host:
        host = task.remote.facts()
        remedy = f"read `journalctl -u {host.service}` on the host, fix the cause, then {RERUN}."
        hold([Finding(services.NOT_STARTED, host.node, f"Not up: {host.not_up}.", remedy) if host.not_up else None])
        return host

    return task.waiter.until("checking the service", look, timeout)


def _await_node(task: Task, name: str, release: Version | None, timeout: float, stale: str | None = None) -> None:
    """Until the Node is Ready, on the release if one is given, with another heartbeat than the `stale` one."""

    def look() -> None:
        node = nodes.read(nodes.fetch(task.api, name))
        lacking = plans.shortfalls(node, None, release) if release else []
        lacking += [node.problem.rstrip(".")] if node.problem else []
        if not lacking and stale is not None and nodes.heartbeat(task.api, name) == stale:
            lacking = ["its kubelet has not reported since the restart"]
        if lacking:
            problem = f"{name} is not Ready{f' on {release}' if release else ''}: {'; '.join(lacking)}."
            remedy = f"see `kubectl describe node {name}` and the kubelet's log, then {RERUN}."
            raise NotYet(Finding(services.NOT_STARTED, name, problem, remedy))

    task.waiter.until("waiting for the Node", look, timeout)


def _close_earlier_restart(task: Task, release: Version, timeout: float) -> None:
    """An interrupted run got past the restart, which may not be over yet."""
    settle = restart.through_reboot(partial(task.remote.call, operations.settle, target=release), task.settings.reboot)
    has_rebooted, reboot = (
        task.waiter.until("checking the host", settle, timeout)["rebooted"],
        task.run.plan.read().reboot,
    )
    was_only_patched = reboot and reboot.mode == reboot_modes.IF_REQUIRED and not has_rebooted
    if not was_only_patched:
        with task.run.edit_node(task.entry.node) as state:
            state.restart = "rebooted" if has_rebooted else "restarted"


def _await_claimed_node(task: Task, wanted: Version | None, timeout: float) -> None:
    run, entry, stale = task.run, task.entry, None
    release = wanted or Version.find(run.node(entry.node).release)
    if release and entry.action == plans.FINISH:
        _close_earlier_restart(task, release, timeout)
    # A Node stays Ready for a while after its kubelet dies. Where a new version cannot vouch for it, a heartbeat must.
    if release is None or entry.before == release.on_node:
        stale = task.waiter.until("reading the Node", partial(nodes.heartbeat, task.api, entry.node), timeout)
    _await_node(task, entry.node, release, timeout, stale)
    with run.edit_node(entry.node) as state:
        state.was_ready = True
    if not state.reverted_to:
        ready = f"is Ready on {release}" if release else "is Ready"
        task.post_event(
            entry.node, "Ready", f"It has {state.restart}, and {ready}." if state.restart else f"It {ready}."
        )


def wait(task: Task) -> Result:
    timeout, waivers = task.read("timeout", "waivers").values()
    release = Version.parse(task.read("version")["version"]) if task.options["version"] else None
    task.renew_lock()
    name = task.waiter.subject = task.entry.node if task.is_planned else _await_service(task, timeout).node
    if task.options["name"] not in (None, name):
        problem = f"it runs on the node's own host, and {task.remote.name} is the Node {name}."
        raise task.bad_input(problem, f"delegate the task to the host of {task.options['name']}.")
    if task.check_mode:
        found = Proof(name, dict.fromkeys(proofs.CHECKS, proofs.Outcome(proofs.UNCHECKED, "check mode creates no pod")))
    else:
        if task.has_run:
            task.keep_lock(check_now=False)
            _await_claimed_node(task, release, timeout)
        else:
            _await_node(task, name, release, timeout)
        found = proof.prove(task, name, timeout, waivers, task.options["require"])
        # It may have crashed since the first good look.
        _await_service(task, timeout)
    checks = {check: asdict(found.outcome(check)) for check in proofs.CHECKS}
    return {"node": name, "passed": found.dependable, "checks": checks}


ActionModule = action(wait, "proof")
