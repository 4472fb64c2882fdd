"""Puts a node on the lock's list once the other nodes can spare it, and takes it off again."""

from __future__ import annotations

from functools import partial

from ...module_utils.cluster import nodes, stopped_vms, workloads
from ...module_utils.host import operations
from ...module_utils.rules.findings import hold, refuse, waive
from ...module_utils.rules.hosts import key_rotations
from ...module_utils.rules.plans import locks
from ...module_utils.rules.plans import nodes as node_rules
from ..task import Task
from . import node_queue


def token(task: Task, name: str) -> dict[str, str]:
    """What the modules take as their option `claim`."""
    return {"node": name, "run": task.run.id}


def try_claim(task: Task) -> None:
    entry, settings, live = task.entry, task.settings, nodes.every(task.api)
    if entry.role == "agent" and task.run.kind.upgrades:
        refuse(node_rules.servers_behind(live, task.run.hop.release))
    if entry.role == "server" and entry.restarts:
        rotations = (key_rotations.key_rotation(each.name, each.encryption) for each in live)
        hold(waive(filter(None, rotations), settings.waivers))
    limit = node_queue.limit(task)
    task.change_lock(lambda held: locks.claim(held, entry.node, live, settings.waivers, limit))


def claim(task: Task) -> None:
    """It can be repeated: a drain or a hook can take long enough for another node to fail."""
    task.waiter.until("waiting until the cluster can spare it", partial(try_claim, task), task.settings.gate_timeout)


def await_etcd(task: Task) -> None:
    ask = partial(task.remote.call, operations.etcd_gate)
    task.waiter.until("waiting until etcd can spare it", ask, task.settings.gate_timeout)


def claim_again_before_cordon(task: Task) -> None:
    """Until the cordon, Longhorn may give the node a replica of a volume that another node under way holds too."""
    if task.run.plan.read().longhorn and task.run.overlaps(task.entry.node):
        claim(task)


def give_back(task: Task, timeout: float) -> None:
    name = task.entry.node

    def look() -> None:
        task.change_lock()
        stopped_vms.forget(task.api, name, task.run.id)
        workloads.forget(task.api, name)
        if task.run.kind.brings_back:
            nodes.set_taken_out(task.api, name, None)
        task.change_lock(lambda held: locks.give_back(held, name))

    if not task.check_mode:
        task.waiter.until("releasing the node", look, timeout)
    with task.run.edit_node(name) as state:
        state.is_claimed, state.is_released = False, True
