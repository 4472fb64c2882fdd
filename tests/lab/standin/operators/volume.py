"""What truly happens to one Longhorn volume. The API learns of it later."""

from __future__ import annotations

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from .api import harm

DETACH_SECONDS = 3


@dataclass
class Surroundings:
    """`managers` gives the identity of each running instance manager. `eligible` are the nodes that take replicas."""

    managers: Mapping[str, str]
    eligible: Sequence[str]
    cordoned: Sequence[str]
    settings: Mapping[str, str]
    wanted: int
    rebuild_seconds: float


@dataclass
class Replica:
    name: str
    node: str
    healthy_at: str = ""
    failed_at: str = ""
    manager: str = ""
    rebuilding_since: float = 0

    @property
    def good(self) -> bool:
        return bool(self.healthy_at) and not self.failed_at


def _now() -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())


@dataclass
class Volume:
    name: str
    state: str = "detached"
    node: str = ""
    manager: str = ""
    replicas: list[Replica] = field(default_factory=list)
    since: float = 0
    degraded_since: float = 0
    made: int = 0

    @property
    def good(self) -> list[Replica]:
        return [each for each in self.replicas if each.good]

    @property
    def faulted(self) -> bool:
        return not self.good and any(each.failed_at for each in self.replicas)

    def robustness(self, wanted: int) -> str:
        if self.faulted:
            return "faulted"
        return "unknown" if self.state != "attached" else "healthy" if len(self.good) >= wanted else "degraded"

    def add_replica(self, node: str) -> Replica:
        self.made += 1
        self.replicas.append(Replica(f"{self.name}-r-{self.made}", node))
        return self.replicas[-1]

    def _detach(self) -> None:
        self.state, self.node = "detached", ""
        for each in self.replicas:
            if each.rebuilding_since:
                each.failed_at = _now()
            each.manager, each.rebuilding_since = "", 0

    def _attach(self, node: str, around: Surroundings) -> None:
        up = [each for each in self.replicas if each.node in around.managers]
        if self.faulted and around.settings["auto-salvage"] == "true":
            for each in sorted((each for each in up if each.healthy_at), key=lambda each: each.failed_at)[-1:]:
                each.failed_at = ""
        elif not any(each.healthy_at for each in self.replicas):
            for each in up:
                each.healthy_at = _now()
        if node in around.managers and any(each.good for each in up):
            self.state, self.node, self.manager = "attached", node, around.managers[node]
            for each in self.good:
                each.manager = around.managers.get(each.node, "gone")

    def _notice_losses(self, around: Surroundings) -> None:
        for each in self.replicas:
            if each.manager and each.manager != around.managers.get(each.node):
                each.failed_at, each.manager, each.rebuilding_since = _now(), "", 0
                self.degraded_since = time.monotonic()
        if self.node and (self.faulted or self.manager != around.managers.get(self.node)):
            harm(f"{self.name} lost its {'last replica' if self.faulted else 'engine'} while attached")
            self._detach()

    def _leaving(self, around: Surroundings) -> list[Replica]:
        policy = around.settings.get("node-drain-policy", "")
        last = all(each.node in around.cordoned for each in self.good)
        moves = policy == "block-for-eviction" or (policy == "block-for-eviction-if-contains-last-replica" and last)
        return [each for each in self.replicas if moves and each.node in around.cordoned]

    def _rebuild(self, around: Surroundings) -> None:
        leaving = self._leaving(around)
        staying = [each for each in self.good if each not in leaving]
        under_way = next((each for each in self.replicas if each.rebuilding_since), None)
        if under_way:
            if time.monotonic() > under_way.rebuilding_since + around.rebuild_seconds:
                under_way.healthy_at, under_way.rebuilding_since = _now(), 0
                under_way.manager = under_way.manager if self.node else ""
            return
        if len(staying) >= around.wanted:
            self.replicas = sorted(staying, key=lambda each: each.node in around.cordoned)[: around.wanted]
            return
        limit = around.settings["concurrent-replica-rebuild-per-node-limit"]
        if limit == "0" or not self.good or not (self.state == "attached" or leaving):
            return
        failed = [each for each in self.replicas if not each.good]
        chosen = next((each for each in failed if each.node in around.eligible), None)
        spare = [node for node in around.eligible if all(each.node != node for each in self.replicas)]
        waited = time.monotonic() - self.degraded_since > int(around.settings["replica-replenishment-wait-interval"])
        if chosen is None and spare and (waited or not failed):
            chosen = self.add_replica(spare[0])
        if chosen:
            chosen.healthy_at = chosen.failed_at = ""
            chosen.manager, chosen.rebuilding_since = around.managers[chosen.node], time.monotonic()

    def step(self, tickets: Sequence[str], around: Surroundings, *, migratable: bool) -> None:
        """`tickets` are the nodes that ask for the volume."""
        self._notice_losses(around)
        if self.state == "detached" and tickets:
            self._attach(tickets[0], around)
        elif self.state == "attached" and self.node not in tickets:
            if migratable and tickets and tickets[0] in around.managers:
                self.node, self.manager = tickets[0], around.managers[tickets[0]]
            else:
                self.state, self.since = "detaching", time.monotonic()
        elif self.state == "detaching" and time.monotonic() > self.since + DETACH_SECONDS:
            self._detach()
        self._rebuild(around)
