"""Tries the checks of one node's proof until they pass, with a probe pod there and one on another node."""

from __future__ import annotations

import itertools
import math
import random
import time
from collections.abc import Collection, Iterable
from dataclasses import replace
from functools import cached_property

from ...module_utils.cluster import pods, probes
from ...module_utils.cluster.probes import Probe, Probes
from ...module_utils.host import operations
from ...module_utils.rules.findings import Finding, NotYet, Trouble
from ...module_utils.rules.proofs import proofs
from ...module_utils.rules.proofs.proofs import FAILED, PASSED, POD_STARTS, UNCHECKED, Order, Outcome, Proof
from ..remote import Remote
from ..task import Task
from ..waiting import API_PATIENCE, Timeout

# Several, so that a node is not blamed for a peer that is broken.
PEERS = TRIES = 3
START_SECONDS = 15
# Above the ports that Linux hands out by itself.
PORTS = range(61000, 62000)


class Site:
    """A node that can run a probe, and its host."""

    def __init__(self, task: Task, node: str, host: str) -> None:
        self._task, self.node, self._host = task, node, host

    @cached_property
    def remote(self) -> Remote:
        return self._task.remote if self._host == self._task.remote.name else self._task.other_host(self._host)

    @cached_property
    def pause_image(self) -> str:
        return (self._task.run.host(self._host) if self._task.is_planned else self.remote.facts()).pause_image


class _Unsettled(NotYet):
    """A check has yet to pass, or to be tried."""


class Prober:
    def __init__(self, task: Task, shared: Probes, own: Site, peers: Iterable[Site], *, is_drained: bool) -> None:
        self._task, self._probes, self._own, self._is_drained = task, shared, own, is_drained
        self._peers = itertools.cycle(peers)
        self._peer, self._peer_since = next(self._peers, None), time.monotonic()
        self._tries, self._created = 0, -math.inf
        self.proof = Proof(own.node, is_alone=self._peer is None)

    def _call_peer(self, peer: Site, theirs: Probe, own: Probe, port: int) -> str:
        """Return why the peer cannot take part, if that is so."""
        if not theirs.address:
            return f"no probe pod runs on {peer.node}: {theirs.outcome.cause}"
        try:
            order = Order(theirs.container, own.address, port)
            answers = peer.remote.call(operations.answer_probe, order=order)["answers"]
        except Trouble as trouble:
            return trouble.findings[0].problem.rstrip(".")
        return "" if answers else f"{peer.remote.name} could not listen in the probe pod of {peer.node}"

    def _try_network(self, own: Probe, theirs: Probe | None) -> None:
        api, peer, port = self._task.api, self._peer, random.choice(PORTS)
        absence = self._call_peer(peer, theirs, own, port) if peer and theirs else "no other node can run a probe"
        order = Order(own.container, theirs.address if theirs and not absence else "", port, *probes.api_service(api))
        told = self._own.remote.call(operations.probe, order=order)["outcomes"]
        outcomes = dict.fromkeys(proofs.BETWEEN_NODES, Outcome(UNCHECKED, absence or "its port was taken"))
        outcomes.update({check: Outcome(**each) for check, each in told.items()})
        for check in [check for check in proofs.BETWEEN_NODES if peer and outcomes[check].state == FAILED]:
            outcomes[check] = Outcome(FAILED, f"{peer and peer.node}: {outcomes[check].cause}")
        self.proof = self.proof.updated(outcomes)
        self._place_dns()
        self._tries += 1
        self._peer, self._peer_since = next(self._peers, None), time.monotonic()

    def _place_dns(self) -> None:
        """Where DNS runs matters in two cases. In a large cluster it is too costly to ask every time."""
        proof, answers = self.proof, self.proof.outcome(proofs.CLUSTER_DNS).state == PASSED
        if answers and proof.outcome(proofs.REACHES_POD).state == FAILED:
            self.proof = replace(proof, has_local_dns=proof.node in probes.dns_nodes(self._task.api))
        elif not answers and self._is_drained and probes.dns_nodes(self._task.api) == {""}:
            waiting = {proofs.CLUSTER_DNS: Outcome(UNCHECKED, "its pods wait for this node's uncordon")}
            self.proof = replace(proof, outcomes={**proof.outcomes, **waiting}, deferred=[proofs.CLUSTER_DNS])

    def _look_at(self, peer: Site) -> Probe:
        try:
            image = peer.pause_image
        except Trouble as trouble:
            return Probe(Outcome(UNCHECKED, trouble.findings[0].problem.rstrip(".")))
        return self._probes.look(self._task.api, peer.node, image)

    def _attempt(self) -> Probe:
        api, peer = self._task.api, self._peer
        own = self._probes.look(api, self._own.node, self._own.pause_image)
        theirs = self._look_at(peer) if peer else None
        if own.is_new and self._created < 0:
            self._created = time.monotonic()
        self.proof = replace(self.proof, outcomes={**self.proof.outcomes, POD_STARTS: own.outcome}, deferred=())
        if own.is_held_up and self._is_drained and pods.any_unscheduled(api):
            # The webhook's own pod may be one of them.
            held = {POD_STARTS: replace(own.outcome, state=UNCHECKED)}
            self.proof = replace(self.proof, outcomes=held, deferred=[POD_STARTS])
        is_starting = theirs is not None and theirs.outcome.state == FAILED
        if own.address and not (is_starting and time.monotonic() < self._peer_since + START_SECONDS):
            self._try_network(own, theirs)
        return own

    def _progress(self) -> dict[str, float]:
        """A CNI can take minutes to come up. While one of the node's own pods is starting, there is hope."""
        local = pods.on_node(self._task.api, self._own.node)
        own = [pod for pod in local if (pod.mirror or pod.owner_kind == "DaemonSet") and pod.uses_host_network]
        is_starting = any(not pod.ready and not pod.status.endswith("BackOff") for pod in own)
        return {"checks": len(self.proof.having(PASSED)), **({"starting": time.monotonic()} if is_starting else {})}

    def _look(self, required: Collection[str] | None) -> None:
        own = self._attempt()
        if own.outcome.state == UNCHECKED:
            return
        finding = proofs.judge(self.proof, {POD_STARTS, *(required or ())})
        is_in_doubt = finding or (required is None and self.proof.lacking(proofs.CHECKS))
        tries_again = bool(own.address) and self._tries < (TRIES if is_in_doubt else 1)
        if finding or tries_again:
            waiting = Finding("not-steady", self._own.node, "The probe pods are being tried.")
            trouble = _Unsettled(finding or waiting, progress=self._progress() if finding else None)
            is_young = time.monotonic() < self._created + START_SECONDS
            trouble.outlasts_deadline = tries_again or (not own.address and is_young)
            raise trouble

    def prove(self, required: Collection[str] | None, patience: float, cap: float) -> Proof:
        """Wait for the required checks, and try the others once. With None, find out what works."""
        last_answer = time.monotonic()

        def look() -> None:
            nonlocal last_answer
            try:
                self._look(required)
            except _Unsettled:
                last_answer = time.monotonic()
                raise
            except NotYet as trouble:
                # The API or SSH has faltered. That says nothing about the node, however little patience is left.
                trouble.outlasts_deadline = time.monotonic() < last_answer + API_PATIENCE
                raise

        try:
            self._task.waiter.until("proving that it works", look, patience, cap)
        except Timeout as late:
            if not isinstance(late.__context__, _Unsettled):
                raise
        return self.proof
