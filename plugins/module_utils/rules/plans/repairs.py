"""The plans that take one node out for repair, and bring it back."""

from __future__ import annotations

import difflib
from dataclasses import replace
from typing import Iterator, Sequence

from ..findings import Failure, Finding
from ..hosts.hosts import Host
from ..releases.versions import Version
from . import plans
from .nodes import Node
from .plans import Entry, Survey


def named_host(hosts: Sequence[Host], selected: Sequence[str], name: str) -> Host:
    """By the name of its Node, or else by that in the inventory."""
    found = [x for x in hosts if x.node == name.lower()] or [x for x in hosts if x.name == name]
    if found and found[0].name in selected:
        return found[0]
    if found:
        raise Failure(Finding("bad-input", "evenkeel_node", f"--limit leaves out {name}.", "take --limit away."))
    near = difflib.get_close_matches(name, [each for host in hosts for each in (host.node, host.name)], 1)
    problem = f"evenkeel_node is {name}, but the run has no such node."
    remedy = f"did you mean {near[0]}?" if near else "give one name from `kubectl get nodes` or the inventory."
    raise Failure(Finding("bad-input", "evenkeel_node", problem, remedy))


def _to_bring_back(host: Host, entry: Entry) -> tuple[str, str]:
    if not entry.unfinished:
        return plans.DONE, "it is in service"
    release = Version.find(entry.release)
    lacking = host.shortfalls(release) if release else []
    return (plans.RESTART, lacking[0]) if lacking else (plans.FINISH, "prove it, and return it to service")


def make(survey: Survey, *, takes_out: bool) -> list[Entry]:
    """evenkeel_node is the name of a Node by now."""

    def choose(survey: Survey, node: Node, host: Host | None, blank: Entry) -> Entry:
        entry = replace(blank, staged=False, later=False, release=(host and host.settled) or node.version)
        if host is None or node.name != survey.settings.node:
            return replace(entry, action=plans.DONE, reason="")
        action, reason = (plans.TAKE_OUT, survey.settings.reason) if takes_out else _to_bring_back(host, entry)
        return replace(entry, action=action, reason=reason)

    return plans.make(survey, choose)


def check(survey: Survey, plan: Sequence[Entry]) -> Iterator[Finding]:
    name = survey.settings.node
    is_down = any(node.name == name and not node.ready for node in survey.nodes)
    if is_down and any(entry.action == plans.TAKE_OUT for entry in plan):
        problem = f"{name} is NotReady, so it cannot be drained: only its kubelet can stop its pods."
        remedy = f"repair it as it is. Other runs go on beside it with the waiver node-not-ready:{name}."
        yield Finding("cannot-drain", name, problem, remedy)
