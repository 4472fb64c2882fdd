"""Runs that race, stall and die, over the lock's real rules.

A run is a generator that yields wherever a real one can be held up: between any two requests. There is no clock, so a
holder that is merely slow is taken over as readily as a dead one.
"""

import itertools
from dataclasses import replace

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule

from plugins.module_utils.rules.findings import Trouble
from plugins.module_utils.rules.plans import locks
from plugins.module_utils.rules.plans.locks import Lock
from plugins.module_utils.rules.plans.nodes import UPGRADE, Node
from plugins.module_utils.rules.plans.overlaps import Limit

NAMES = "abc"
AGENTS, SERVERS = "abcde", "st"


class Cluster(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.lock, self.ticks = Lock(), itertools.count()
        self.nodes = {name: Node(name) for name in NAMES}
        self.revisions = dict.fromkeys(NAMES, 0)
        self.admitted, self.down, self.runs = "", set(), []

    @initialize(quickly=st.booleans())
    def choose_pace(self, quickly):
        """Quick restarts let a run get far while another is stalled."""
        self.restarts_quickly = quickly

    def _patch(self, name, **changes):
        self.nodes[name] = replace(self.nodes[name], **changes)
        self.revisions[name] += 1

    def _change_lock(self, me, decide=lambda held: held):
        self.lock = decide(locks.renew(self.lock, me, str(next(self.ticks))))

    def _limit(self, _name):
        return Limit()

    def _gate(self, me, name):
        seen = list(self.nodes.values())
        yield
        self._change_lock(me, lambda held: locks.claim(held, name, seen, [], self._limit(name)))
        yield

    def _turn(self, me, name):
        yield from self._gate(me, name)
        revision = self.revisions[name]
        self._change_lock(me)
        yield
        if revision != self.revisions[name]:
            return
        self._patch(name, cordon=UPGRADE, awaits_workloads=True)
        yield from self._gate(me, name)
        if self.admitted != me:
            return
        # The Node goes on looking Ready.
        self.down.add(name)
        if self.restarts_quickly:
            yield
            self.restart_goes_on(comes_up=True)
        while name in self.down or not self.nodes[name].ready:
            yield
        for change in ({"cordon": ""}, {"awaits_workloads": False}):
            revision = self.revisions[name]
            self._change_lock(me)
            yield
            if revision != self.revisions[name] or name in self.down:
                return
            self._patch(name, **change)
        self._change_lock(me, lambda held: locks.give_back(held, name))

    def _run(self, me, order):
        silent = self.lock.heartbeat
        yield
        self.lock = taken = locks.take(self.lock, me, "v", str(next(self.ticks)), silent)
        yield
        for name in taken.out:
            self._patch(name)
        yield
        self.admitted = me
        yield from self._turns(me, order)

    def _turns(self, me, order):
        for name in order:
            yield from self._turn(me, name)

    @precondition(lambda self: len(self.runs) < 3)
    @rule(order=st.permutations(NAMES), steps=st.integers(0, 20))
    def start(self, order, steps):
        self.runs.append(self._run(f"run {next(self.ticks)}", order))
        self.advance(-1, steps)

    @precondition(lambda self: self.runs)
    @rule(which=st.integers(0, 2), steps=st.integers(1, 20))
    def advance(self, which, steps):
        run = self.runs[which % len(self.runs)]
        try:
            for _ in range(steps):
                next(run)
                self.the_limit_holds()
        except (Trouble, StopIteration):
            self.runs.remove(run)

    @precondition(lambda self: self.runs)
    @rule(which=st.integers(0, 2))
    def die(self, which):
        self.runs.pop(which % len(self.runs))

    @precondition(lambda self: self.down)
    @rule(comes_up=st.booleans())
    def restart_goes_on(self, comes_up):
        for name in sorted(self.down):
            self._patch(name, problem="" if comes_up else "down")
        self.down = set() if comes_up else self.down

    @invariant()
    def the_limit_holds(self):
        self._check(self.down | {name for name, node in self.nodes.items() if not node.recovered})
        self._check(set(self.lock.out))

    def _check(self, out):
        assert len(out) <= 1


class Window(Cluster):
    """Each turn races by itself. No queue keeps order, so the lock alone stands between any node and its cordon."""

    def __init__(self):
        super().__init__()
        self.nodes = {name: Node(name, is_server=name in SERVERS) for name in AGENTS + SERVERS}
        self.revisions = dict.fromkeys(self.nodes, 0)
        self.width, self.volumes, self.turns = 1, [], {}

    @initialize(
        width=st.integers(2, 3), volumes=st.lists(st.sets(st.sampled_from(AGENTS), min_size=2, max_size=2), max_size=2)
    )
    def choose_limits(self, width, volumes):
        self.width, self.volumes = width, volumes
        self.start(NAMES, 20)

    def _limit(self, name):
        shared = {other: "pvc" for holders in self.volumes if name in holders for other in holders - {name}}
        return Limit(self.width, shared=shared)

    def _turns(self, _me, _order):
        return ()

    @rule(names=st.lists(st.sampled_from(AGENTS + SERVERS), min_size=1, max_size=4), steps=st.integers(1, 8))
    def begin_turns(self, names, steps):
        for name in names:
            if self.turns.get((self.admitted, name)) not in self.runs:
                self.turns[self.admitted, name] = turn = self._turn(self.admitted, name)
                self.runs.append(turn)
                self.advance(-1, steps)

    def _check(self, out):
        assert len(out) <= self.width, "wider than the window"
        assert len(out) == 1 or out.isdisjoint(SERVERS), "a server has company"
        assert not any(holders <= out for holders in self.volumes), "two replicas of a volume"


TestTheLimitIsNeverExceeded = Cluster.TestCase
TestTheLimitIsNeverExceeded.settings = settings(max_examples=600, stateful_step_count=25)
TestTheWindowIsNeverExceeded = Window.TestCase
TestTheWindowIsNeverExceeded.settings = settings(max_examples=300, stateful_step_count=25)
