"""The user's own gates, in the preflight and around each node."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from ...module_utils.cluster import gates
from ...module_utils.rules.findings import Finding, hold
from ...module_utils.rules.inputs.gates import AFTER, BOTH, Gate
from ...module_utils.rules.plans.plans import Entry
from ..task import Task
from ..waiting import steadily


def _of(task: Task, node: str) -> list[Gate]:
    return [Gate(**each).about(node) for each in task.run.settings.gates]


def foresee(task: Task, plan: Sequence[Entry]) -> list[Finding]:
    """A gate that is closed now may open. One that matches nothing is most likely misspelt."""
    found, unfinished = [], any(entry.unfinished for entry in plan)
    for gate in dict.fromkeys(gate for entry in plan if entry.due for gate in _of(task, entry.node)):
        for each in task.waiter.until("trying the gates", partial(gates.check, task.api, gate)):
            blocks = each.id == "gate-no-match" and gate.at != AFTER and not unfinished
            if gate.at != AFTER or each.id == "gate-no-match":
                found.append(each if blocks else replace(each, severity="warning"))
    return found


def pass_gates(task: Task, node: str, moment: str) -> None:
    def look(gate: Gate) -> None:
        hold(gates.check(task.api, gate))

    for gate in _of(task, node):
        if gate.at in (moment, BOTH):
            confirm = steadily(partial(look, gate), gate.stable_for, str(gate))
            task.waiter.until(f"waiting for the gate on {gate}", confirm, gate.timeout or task.settings.gate_timeout)
