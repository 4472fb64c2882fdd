"""Drains that overlap, and wait for each other's pods.

Each may have evicted a pod that can only come back to its own node, and so have left the other with a spent budget, or
with a workload's last ready pod. Then the later node gives way: it takes its pod back until the earlier ones are
empty.
"""

from __future__ import annotations

import math
import time

from ...module_utils.rules.drains.pods import listing
from ...module_utils.rules.findings import Finding, NotYet
from ..task import Task
from ..terminal import say

STUCK_SECONDS = 15


class GiveWay(Exception):
    def __init__(self, to: list[str]) -> None:
        self.to = to


class DeadlockBreaker:
    def __init__(self, task: Task, name: str) -> None:
        self._task, self._run, self._name = task, task.run, name
        self._earlier = set(self._run.nodes_where(lambda state: state.has_slot)) - {name}
        self._since = 0.0

    def __enter__(self) -> DeadlockBreaker:
        with self._run.edit_node(self._name) as state:
            state.is_draining = True
        return self

    def __exit__(self, *_: object) -> None:
        with self._run.edit_node(self._name) as state:
            state.is_draining = state.drain_is_stuck = False

    def _note(self, *, stuck: bool) -> None:
        self._since = (self._since or time.monotonic()) if stuck else 0
        with self._run.edit_node(self._name) as state:
            state.drain_is_stuck = stuck and time.monotonic() > self._since + STUCK_SECONDS

    def judge(self, trouble: NotYet) -> bool:
        """Call after each look at an unfinished drain. Return whether it is waiting for another node."""
        refused = [each.id in ("eviction-refused", "last-serving-pod") for each in trouble.findings]
        self._note(stuck=all(refused))
        states = {name: state for name, state in self._run.nodes.read().items() if state.has_slot}
        stuck = {name for name, state in states.items() if state.drain_is_stuck}
        cordoned = [each.node for each in self._run.entries if each.node in states and states[each.node].is_cordoned]
        if cordoned[1:] and cordoned[-1] == self._name and stuck.issuperset(cordoned):
            raise GiveWay(cordoned[:-1])
        # The budget may come back with a node that was under way already, and that node has deadlines of its own. A
        # drain waits only for those before it in the plan, so no two wait for each other.
        ahead = set(cordoned[: cordoned.index(self._name) if self._name in cordoned else 0])
        ahead.update(name for name, state in states.items() if state.is_drained)
        waits = any(refused) and bool((ahead - stuck) & self._earlier)
        if waits:
            trouble.outlasts_deadline, trouble.progress = True, {**trouble.progress, "draining": time.monotonic()}
        return waits

    def stand_back(self, to: list[str]) -> None:
        def look() -> None:
            if busy := [name for name in to if self._run.node(name).is_draining]:
                raise NotYet(Finding("node-must-wait", self._name, f"{listing(busy)} must be drained first."))

        self._note(stuck=False)
        say(f"{self._name} gives way to {listing(to)}, as each drain waits for a pod that another has evicted.")
        self._task.waiter.until("giving way", look, math.inf, period=0.25)
        self._earlier.update(to)
