"""Which hosts a play is for."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

from ...module_utils.rules.plans import plans
from ...module_utils.rules.plans.plans import Entry
from ..state.run import Run
from . import abrupt_end, hooks

# An empty `hosts:` is an error. This pattern matches nothing, without a warning.
NOBODY = ["!all"]
PARTS: dict[str, Callable[[Entry], bool]] = {
    "all": lambda _: True,
    "unfinished": lambda entry: entry.unfinished,
    "servers": lambda entry: entry.role == "server" and not entry.unfinished,
    "agents": lambda entry: entry.role == "agent" and not entry.unfinished,
}


def current_run(variables: Mapping[str, Any]) -> Run | None:
    run = Run.of_the_roles()
    if run:
        abrupt_end.report_at_exit()
        # A play goes on without a host that a hook has lost. A play's own keywords are looked up for no host.
        hooks.record_lost(run, variables["ansible_play_hosts"] if "inventory_hostname" in variables else ())
    return run


def planned(run: Run | None, part: str) -> list[Entry]:
    if run is None or run.starts_no_node or not (run.kind.restarts_nodes or run.kind.restores_backup):
        return []
    finished = run.nodes_where(lambda state: state.is_finished) if part != "all" else []
    return [entry for entry in run.entries if entry.due and PARTS[part](entry) and entry.node not in finished]


def backup_holders(run: Run) -> list[str]:
    """The servers that take a backup now, or else those that hold one from when this upgrade began."""
    plan = run.plan.read()
    if plan.to_back_up or not any(entry.due for entry in plan.entries):
        return plan.to_back_up
    return plans.backed_up(run.hosts(), run.release)
