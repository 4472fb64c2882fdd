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
from ..run import AT_WORK, AWAY, DRAINED
from ..task import Task
from ..waiting import say

STUCK_SECONDS = 15
DRAINING = "draining"


class GiveWay(Exception):
    def __init__(self, to: list[str]) -> None:
        self.to = to


class Standoff:
    def __init__(self, task: Task, name: str) -> None:
        self._task, self._run, self._name = task, task.upgrade, name
        self._earlier = set(self._run.marked(AT_WORK)) - {name}
        self._since = 0.0

    def __enter__(self) -> Standoff:
        self._run.mark(DRAINING, self._name)
        return self

    def __exit__(self, *_: object) -> None:
        self._note(stuck=False)
        self._run.unmark(DRAINING, self._name)

    def _note(self, *, stuck: bool) -> None:
        self._since = (self._since or time.monotonic()) if stuck else 0
        self._run.mark("stuck", self._name, value=stuck and time.monotonic() > self._since + STUCK_SECONDS)

    def judge(self, trouble: NotYet) -> bool:
        """Call after each look at an unfinished drain. Return whether it is waiting for another node."""
        refused = [each.id in ("eviction-refused", "last-serving-pod") for each in trouble.findings]
        self._note(stuck=all(refused))
        stuck, at_work = set(self._run.marked("stuck")), set(self._run.marked(AT_WORK))
        cordoned = at_work.intersection(self._run.marked(AWAY))
        away = [entry.node for entry in self._run.plan if entry.node in cordoned]
        if away[1:] and away[-1] == self._name and stuck.issuperset(away):
            raise GiveWay(away[:-1])
        # The budget may come back with a node that was out already, and that node has deadlines of its own. A drain
        # waits only for those before it in the plan, so no two wait for each other.
        ahead = {*away[: away.index(self._name) if self._name in away else 0], *self._run.marked(DRAINED)} - stuck
        waits = any(refused) and bool(ahead & self._earlier & at_work)
        if waits:
            trouble.outlasts_deadline, trouble.progress = True, {**trouble.progress, DRAINING: time.monotonic()}
        return waits

    def stand_back(self, to: list[str]) -> None:
        def look() -> None:
            if busy := sorted(set(to).intersection(self._run.marked(DRAINING))):
                raise NotYet(Finding("node-must-wait", self._name, f"{listing(busy)} must be drained first."))

        self._note(stuck=False)
        say(f"{self._name} gives way to {listing(to)}, as each drain waits for a pod that another has evicted.")
        self._task.waiter.until("giving way", look, math.inf, period=0.25)
        self._earlier.update(to)
