"""The plan of a change of configuration. Only a node that does not run with the wanted files restarts."""

from __future__ import annotations

from dataclasses import replace
from typing import Iterator, Sequence

from ..config.changes import Difference
from ..findings import Finding
from ..hosts.hosts import Host
from ..releases.versions import Version
from . import plans
from .nodes import Node
from .plans import Entry, Survey


def _action(host: Host, entry: Entry, difference: Difference | None) -> tuple[str, str]:
    if difference and difference.needs_restart:
        return plans.CONFIGURE, str(difference)
    if not entry.unfinished:
        return plans.DONE, "it runs with these files" if difference else "it has no evenkeel_config_dir"
    release = Version.find(entry.release)
    return plans.CONFIGURE if release and host.shortfalls(release) else plans.FINISH, plans.UNFINISHED


def make(survey: Survey) -> list[Entry]:
    def choose(survey: Survey, node: Node, host: Host | None, blank: Entry) -> Entry:
        entry = replace(blank, staged=False, release=(host and host.settled) or node.version)
        if host is None or (entry.action and not entry.later):
            return entry
        action, reason = _action(host, entry, survey.differences.get(host.name))
        if entry.later and action != plans.DONE:
            return entry
        return replace(entry, action=action, reason=reason, later=False)

    return plans.make(survey, choose)


def check(survey: Survey, _plan: Sequence[Entry]) -> Iterator[Finding]:
    if not survey.differences:
        remedy = "add -e evenkeel_config_dir=FOLDER, or set it for a group in the inventory."
        yield Finding("bad-input", "evenkeel_config_dir", "evenkeel_config_dir is not set for any host.", remedy)
