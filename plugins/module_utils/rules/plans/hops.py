"""The plan for one hop of a route."""

from __future__ import annotations

from dataclasses import replace
from typing import Collection, Sequence

from ..releases.routes import Hop
from . import plans
from .plans import Entry, Survey


def aimed_at(survey: Survey, hop: Hop) -> Survey:
    return replace(survey, settings=replace(survey.settings, version=str(hop.release)), route=())


def make(survey: Survey, route: Sequence[Hop]) -> list[Entry]:
    """For the first of these hops. An agent that waits gets its images all the same, as the add-ons change."""
    hop, plan = route[0], plans.make(aimed_at(survey, route[0]))
    if len(route) == 1:
        return plan
    brings_addons = any(entry.role == "server" and entry.staged for entry in plan)

    def waiting(entry: Entry) -> Entry:
        if entry.role == "server" or entry.unfinished or entry.node in hop.agents or not (entry.due or entry.later):
            return entry
        taken = next((each for each in route if entry.node in each.agents), route[-1])
        return replace(
            entry, action=plans.WAIT, reason=f"it goes straight to {taken.name}", staged=brings_addons, later=False
        )

    return sorted(map(waiting, plan), key=lambda entry: not entry.due)


def to_stage(route: Sequence[Hop], first: Sequence[Entry], whole: Sequence[Entry]) -> dict[str, list[Hop]]:
    """By host. All hops are staged before the first, so that a release that does not run is found in time."""
    found = {entry.host: [route[0]] for entry in first if entry.staged}
    for entry in [entry for entry in whole if entry.staged and len(route) > 1]:
        found.setdefault(entry.host, []).extend(route[1:])
    return found


def is_done(hop: Hop, plan: Sequence[Entry], finished: Collection[str]) -> bool:
    """Whether the nodes allow the next hop."""
    is_open = any(entry.later or (entry.due and entry.node not in finished) for entry in plan)
    needed = [entry for entry in plan if entry.role == "server" or entry.node in hop.agents]
    return not is_open and not any(entry.action == plans.LEAVE for entry in needed)
