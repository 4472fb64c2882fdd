"""The module wait_node_ready: the proof of one node."""

from __future__ import annotations

import contextlib
from collections.abc import Collection, Iterator, Sequence
from dataclasses import asdict
from functools import partial

from ...module_utils.cluster import baselines, nodes, probes
from ...module_utils.cluster.probes import Probes
from ...module_utils.rules.findings import RERUN, Failure, Finding, NotYet, Trouble, hold, refuse
from ...module_utils.rules.hosts.hosts import Host
from ...module_utils.rules.plans import plans
from ...module_utils.rules.proofs import proofs
from ...module_utils.rules.proofs.baselines import Baseline
from ...module_utils.rules.proofs.proofs import Proof
from ...module_utils.rules.releases.versions import Version
from ..actions import Result
from ..prober import PEERS, Prober, Site
from ..run import PROOF_OWED
from ..task import Task
from ..waiting import say

# How long a check may go on failing once none of the node's own pods is still starting.
PATIENCE_SECONDS, UNREQUIRED_SECONDS = 90, 15
NODES_TO_COMPARE = 2


def await_node(task: Task, name: str, release: Version | None, timeout: float, stale: str | None = None) -> None:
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
            raise NotYet(Finding("not-started", name, problem, remedy))

    task.waiter.until("waiting for the Node", look, timeout)


def _await_service(task: Task, timeout: float) -> Host:
    def look() -> Host:
        host = task.remote.facts()
        remedy = f"read `journalctl -u {host.service}` on the host, fix the cause, then {RERUN}."
        hold([Finding("not-started", host.node, f"Not up: {host.not_up}.", remedy) if host.not_up else None])
        return host

    return task.waiter.until("checking the service", look, timeout)


def _hosts_in_run(task: Task, name: str) -> Iterator[tuple[str, str]]:
    """The nodes before this one in the plan come first, as no drain is about to begin there."""
    order = task.upgrade.load("probed hosts", [])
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
    known = list(_hosts_in_run(task, name) if task.run else _hosts_in_inventory(task, name))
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
    if task.run:
        task.run.record_proof("one-node", proof)
        task.run.mark(PROOF_OWED, name, value=bool(proof.deferred))
    refuse([finding])
    say(proofs.summary([proof]))
    task.warn([finding] if finding else [])
    # A run makes the deferred checks itself, after the uncordon.
    if proof.deferred and not task.run:
        task.warn([each for each in proofs.notes([proof]) if each.object in proof.deferred])
    return proof


def wait_node_ready(task: Task) -> Result:
    given = {"timeout", "waivers"} | ({"version"} if task.options["version"] else set())
    values = task.read(*given)
    timeout = values["timeout"]
    task.keep_lock(check_now=False)
    host = task.run.host(task.remote.name) if task.run else _await_service(task, timeout)
    name = task.waiter.subject = host.node
    if task.options["name"] not in (None, name):
        problem = f"wait_node_ready runs on the node's own host, and {task.remote.name} is the Node {name}."
        remedy = f"delegate the task to the host of {task.options['name']}."
        raise Failure(Finding("bad-input", "wait_node_ready", problem, remedy))
    if task.check_mode:
        proof = Proof(name, dict.fromkeys(proofs.CHECKS, proofs.Outcome(proofs.UNCHECKED, "check mode creates no pod")))
    else:
        await_node(task, name, Version.parse(values["version"]) if "version" in values else None, timeout)
        proof = prove(task, name, timeout, values["waivers"], task.options["require"])
        # It may have crashed since the first good look.
        _await_service(task, timeout)
    checks = {check: asdict(proof.outcome(check)) for check in proofs.CHECKS}
    return {"node": name, "passed": proof.dependable, "checks": checks}
