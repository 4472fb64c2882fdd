"""How long a run will take, from how long this cluster's earlier runs took."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from statistics import median
from typing import Collection, Iterable, Mapping, Sequence

from .. import durations
from ..releases.routes import Hop
from .plans import Entry

NAME = "evenkeel-durations"
# In seconds, for a cluster that has had no run.
GUESSED_NODE = {"server": 300, "agent": 180}
GUESSED_STAGING, GUESSED_BEFORE, GUESSED_AFTER = 180, 60, 120


@dataclass(frozen=True)
class Durations:
    """What one kind of job last took, in seconds. `nodes` has each node's time by its role, without any soak.

    `staging` is for one release. `before` is the rest up to the first node, and `after` the rest of each hop.
    """

    taken: str = ""
    nodes: Mapping[str, Mapping[str, float]] = field(default_factory=dict)
    staging: float | None = None
    before: float | None = None
    after: float | None = None

    def of_role(self, role: str) -> float:
        own, every = self.nodes.get(role, {}).values(), [x for times in self.nodes.values() for x in times.values()]
        return median(own or every or [GUESSED_NODE[role]])

    def of_nodes(self, entries: Iterable[Entry]) -> list[float]:
        usual = {role: self.of_role(role) for role in GUESSED_NODE}
        return [self.nodes.get(each.role, {}).get(each.node, usual[each.role]) for each in entries]

    def within(self, entries: Sequence[Entry], longest: float) -> list[float]:
        """A node that one slow night would keep out of every later window counts as a usual one."""
        usual = {role: self.of_role(role) for role in GUESSED_NODE}
        return [own if own <= longest else min(own, usual[x.role]) for x, own in zip(entries, self.of_nodes(entries))]


@dataclass(frozen=True)
class NodeTime:
    """From when a node passed its gates until it was released, in seconds since 1970."""

    node: str
    role: str
    began: float
    ended: float
    soak: float = 0


def with_nodes(earlier: Durations, times: Iterable[NodeTime], names: Collection[str]) -> Durations:
    """Only the nodes with these `names` are kept, so that the record does not grow as nodes are replaced."""
    found = {role: {name: x for name, x in each.items() if name in names} for role, each in earlier.nodes.items()}
    for each in times:
        found.setdefault(each.role, {})[each.node] = round(each.ended - each.began - each.soak, 1)
    return replace(earlier, nodes=found)


def covered(spans: Iterable[tuple[float, float]]) -> float:
    """How long at least one of these was under way."""
    total, reached = 0.0, float("-inf")
    for start, end in sorted(spans):
        total += max(0, end - max(start, reached))
        reached = max(reached, end)
    return total


def later_restarts(route: Sequence[Hop], whole: Sequence[Entry], most: float) -> list[list[Entry]]:
    """The nodes of each of these hops, up to `most` restarts in all. `whole` is the plan for the last."""
    due, found = [entry for entry in whole if entry.due], list[list[Entry]]()
    for hop in route:
        taken = [x for x in due if x.role == "server" or x.node in hop.agents or hop == route[-1]]
        found.append(taken[: int(min(len(taken), max(0, most - sum(map(len, found)))))])
    return list(filter(None, found))


def of_hops(known: Durations, hops: Sequence[Sequence[Entry]], width: int, soak: float, spent: float = 0) -> float:
    """`spent` is the time that the nodes under way have had already. The last node is not soaked."""
    total = 0.0
    for entries in hops:
        servers, agents = (
            [each + soak for each in known.of_nodes(x for x in entries if x.role == role)] for role in GUESSED_NODE
        )
        total += sum(servers) + max([sum(agents) / width, *agents])
    after = GUESSED_AFTER if known.after is None else known.after
    return max(0, total - soak - spent) + after * len(hops)


def of_run(known: Durations, hops: Sequence[Sequence[Entry]], width: int, soak: float, to_stage: int) -> float:
    """`to_stage` is how many releases have yet to be copied to the hosts."""
    before = GUESSED_BEFORE if known.before is None else known.before
    staging = GUESSED_STAGING if known.staging is None else known.staging
    return before + staging * to_stage + of_hops(known, hops, width, soak)


def about(seconds: float) -> str:
    step = 10 if seconds < durations.parse("5m") else 60
    return durations.show(max(step, round(seconds / step) * step))


def basis(known: Durations, entries: Sequence[Entry], to_stage: int) -> str:
    """What the estimate rests on, as words that follow "It rests on"."""
    roles = [role for role in GUESSED_NODE if any(entry.role == role for entry in entries)]
    times = {role: f"{about(known.of_role(role))} for each {role}" for role in roles}
    guesses = [text for role, text in times.items() if not known.nodes.get(role)]
    guesses += [f"{about(GUESSED_STAGING)} for staging"] if to_stage and known.staging is None else []
    measured = " and ".join(text for role, text in times.items() if known.nodes.get(role))
    if not measured:
        return f"a guess of {' and '.join(times.values())}, as no earlier run of this cluster has measured that"
    guessed = f", and a guess of {' and '.join(guesses)}" if guesses else ""
    return f"this cluster's runs up to {known.taken[:10]}, which took {measured}{guessed}"
