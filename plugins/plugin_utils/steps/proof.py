"""The proof of one node."""

from __future__ import annotations

import contextlib
from collections.abc import Collection, Iterator, Sequence
from functools import partial

from ...module_utils.cluster import baselines, nodes, probes
from ...module_utils.cluster.probes import Probes
from ...module_utils.rules.findings import Trouble, refuse
from ...module_utils.rules.proofs import proofs
from ...module_utils.rules.proofs.baselines import Baseline
from ...module_utils.rules.proofs.proofs import Proof
from ..task import Task
from ..terminal import say
from .prober import PEERS, Prober, Site

# How long a check may go on failing once none of the node's own pods is still starting.
PATIENCE_SECONDS, UNREQUIRED_SECONDS = 90, 15
NODES_TO_COMPARE = 2


def _hosts_in_run(task: Task, name: str) -> Iterator[tuple[str, str]]:
    """The nodes before this one in the plan come first, as no drain is about to begin there."""
    order = list(task.run.probing.read().hosts.items())
    place = next((number for number, (node, __) in enumerate(order) if node == name), 0)
    return ((node, host) for node, host in order[:place][::-1] + order[place:] if node != name)


def _hosts_in_inventory(task: Task, name: str) -> Iterator[tuple[str, str]]:
    """Without a discovery, a host is known by a Node's name or address. It must then show that Node's probe."""
    hostvars, hosts = task.variables["hostvars"], task.variables["groups"]["all"]
    live = [
        node for node in task.waiter.until("reading the Nodes", partial(nodes.every, task.api)) if node.name != name
    ]
    known = {host.lower(): host for host in hosts}
    # Reading every host's variables is slow, so that is done only where the names do not suffice.
    if sum(node.name in known for node in live) < min(PEERS, len(live)):
        known = {**{str(hostvars[host].get("ansible_host", host)).lower(): host for host in hosts}, **known}
    for node in live:
        if host := next((known[each] for each in (node.name, *node.addresses) if each in known), None):
            yield node.name, host


def peers_of(task: Task, name: str, baseline: Baseline) -> list[Site]:
    """Nodes that no run is working on. One that is NotReady, or known to be cut off, is taken for want of others."""
    known = list(_hosts_in_run(task, name) if task.is_planned else _hosts_in_inventory(task, name))
    known.sort(key=lambda pair: proofs.REACHED_BY_POD not in baseline.passed.get(pair[0], proofs.CHECKS))
    ready: list[Site] = []
    not_ready: list[Site] = []
    for node, host in known:
        item = task.waiter.until("reading the Nodes", partial(task.api.find, nodes.path_of(node)))
        if item and not nodes.read(item).marked:
            (ready if nodes.read(item).ready else not_ready).append(Site(task, node, host))
        if len(ready) == PEERS:
            break
    return ready or not_ready[:PEERS]


def _compare(task: Task, shared: Probes, peers: Sequence[Site]) -> list[str]:
    """What the other nodes can do without this one."""
    found = []
    for peer in peers[:NODES_TO_COMPARE]:
        prober = Prober(task, shared, peer, [each for each in peers if each != peer], is_drained=False)
        with contextlib.suppress(Trouble):
            found += prober.prove(None, UNREQUIRED_SECONDS, UNREQUIRED_SECONDS).dependable
    return found


def _probe(
    task: Task, name: str, baseline: Baseline, timeout: float, given: Collection[str] | None
) -> tuple[Proof, Collection[str]]:
    """Return the proof, and the checks that are required of the node."""
    shared = Probes()
    is_drained = bool(task.waiter.until("reading the Node", lambda: nodes.read(nodes.fetch(task.api, name)).cordon))
    peers = peers_of(task, name, baseline)
    prober = Prober(task, shared, Site(task, name, task.remote.name), peers, is_drained=is_drained)
    task.waiter.every(probes.RENEW_SECONDS, partial(shared.renew, task.api))
    try:
        required = baseline.required_of(name) if given is None else given
        if given is None and not baseline.passed:
            first = prober.prove(None, min(PATIENCE_SECONDS, timeout), timeout)
            if proofs.POD_STARTS not in first.having(proofs.PASSED) or not first.lacking(proofs.CHECKS):
                return first, required
            required = baseline.required_of(name, _compare(task, shared, peers))
        patience = PATIENCE_SECONDS if proofs.POD_STARTS in required else UNREQUIRED_SECONDS
        return prober.prove(required, min(patience, timeout), timeout if required else patience), required
    finally:
        shared.remove(task.api)


def prove(
    task: Task, name: str, timeout: float, waivers: Collection[str], required: Collection[str] | None = None
) -> Proof:
    # Whoever names the checks has a baseline of their own.
    read = partial(baselines.read, task.api)
    baseline = task.waiter.until("reading the baseline", read) if required is None else Baseline()
    proof, required = _probe(task, name, baseline, timeout, required)
    finding = baseline.judge(proof, required, waivers)
    if task.has_run:
        task.run.proofs.add(("one-node", proof))
        with task.run.edit_node(name) as state:
            state.owes_proof = bool(proof.deferred)
    refuse([finding])
    say(proofs.summary([proof]))
    task.warn([finding] if finding else [])
    # With a claim, wait_workloads_ready makes the deferred checks after the uncordon.
    if proof.deferred and not task.has_run:
        task.warn([each for each in proofs.notes([proof]) if each.object in proof.deferred])
    return proof
