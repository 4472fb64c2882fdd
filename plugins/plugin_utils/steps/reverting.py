"""Reverts a node that does not work on the new release, and returns it to service. Nothing here may fail."""

from __future__ import annotations

import contextlib
from functools import partial

from ...module_utils.cluster import nodes, released_pods
from ...module_utils.rules.findings import Trouble
from ...module_utils.rules.hosts import services
from ...module_utils.rules.plans import plans
from ...module_utils.rules.plans.plans import Entry
from ...module_utils.rules.proofs import proofs
from ...module_utils.rules.releases.versions import Version
from ..actions import Result
from ..run import CLAIMED
from ..task import Task
from . import diagnostics, locking, node, proof, swap, workloads
from .cordon import restore_vms, set_cordon
from .overlap import STILL_OUT

UNDO_SECONDS = 30
BROKEN = (services.NOT_STARTED, services.REVERTED, proofs.NOT_WORKING)
# The release that a server was reverted to while the API was down.
REVERTED_WITHOUT_API = "reverted without the API"


def uncordon(task: Task, name: str) -> tuple[bool, list[str]]:
    """Return whether it was cordoned, and the VMs that were started again."""

    def lift() -> bool:
        task.change_lock()
        released_pods.restore(task.api, name)
        return nodes.uncordon(task.api, name, task.upgrade.id)

    return task.waiter.until("uncordoning", lift, UNDO_SECONDS), restore_vms(task, name, task.settings.workload_timeout)


def close_broken(task: Task, name: str, trouble_id: str) -> None:
    """Keep new pods off a node that does not work. It may have been uncordoned before that showed."""
    if trouble_id not in BROKEN:
        return
    with contextlib.suppress(Trouble):
        task.waiter.until("checking the lock", task.change_lock, UNDO_SECONDS)
        set_cordon(task, name, cordoned=True)
        if trouble_id == proofs.NOT_WORKING:
            task.waiter.until("telling the host", partial(task.remote.call, "fail_proof"), UNDO_SECONDS)


def _still_out(name: str, release: Version, trouble: Trouble) -> str:
    return f"{name} was reverted to {release}, but it {STILL_OUT} {trouble.findings[0].problem}"


def _return_to_service(task: Task, entry: Entry, release: Version) -> str:
    name = entry.node
    try:
        node.await_ready(task, entry, release)
        proof.prove(task, name, task.settings.start_timeout, task.settings.waivers)
        uncordon(task, name)
        workloads.await_in_a_run(task, entry, release)
        node.await_storage(task, entry)
        node.give_back(task, name, task.settings.gate_timeout)
    except Trouble as trouble:
        close_broken(task, name, trouble.findings[0].id)
        return _still_out(name, release, trouble)
    return f"{name} was reverted to {release}, and is in service again."


def revert(task: Task, entry: Entry | None) -> str:
    """Return the state in which that leaves the node. There is no `entry` while the API is down."""
    run, name = task.upgrade, task.waiter.subject
    diagnostics.save_logs(task)
    try:
        release = swap.revert(task, run.host(task.remote.name), run.settings.target, task.settings.start_timeout)
    except Trouble as trouble:
        return f"{name} {STILL_OUT} {swap.why_not_reverted(trouble)}"
    if entry:
        return _return_to_service(task, entry, release)
    run.save(REVERTED_WITHOUT_API, str(release))
    # The tasks that follow find the API's credentials among the first host's variables.
    run.save("first", task.own_host)
    return f"{name} was reverted to {release}. It {STILL_OUT}"


def return_with_api(task: Task) -> Result:
    """The revert has brought the API back, and with it the lock that an uncordon needs."""
    run, host = task.upgrade, task.upgrade.host(task.remote.name)
    release, task.waiter.subject = Version.parse(run.load(REVERTED_WITHOUT_API)), host.node
    entry = Entry(host.node, host.name, host.role, release.on_node, plans.FINISH, unfinished=True, release=str(release))
    run.set_plan([entry])
    try:
        locking.watch(task)
        locking.lock_cluster(task)
    except Trouble as trouble:
        state = _still_out(host.node, release, trouble)
    else:
        task.renew_lock()
        run.mark(CLAIMED, host.node)
        state = _return_to_service(task, entry, release)
    run.save(f"state {task.own_host}", state)
    return {"changed": True}
