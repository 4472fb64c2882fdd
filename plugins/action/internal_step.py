"""Runs the playbook's internal steps on the controller."""

from __future__ import annotations

from ..plugin_utils.actions import Action, Step
from ..plugin_utils.steps import addons, discovery, node, planning, report, staging, verification

STEPS: dict[str, Step] = {
    "begin": discovery.begin,
    "discovery": discovery.discover,
    "credentials": discovery.credentials,
    "preflight": planning.plan,
    "lock": planning.take_lock,
    "staging": staging.stage,
    "gate": node.claim,
    "recheck": node.recheck,
    "start": node.ready,
    "recovery": node.release,
    "halt": node.halt,
    "add-ons": addons.prove_all,
    "verification": verification.verify,
    "tidying": staging.tidy,
    "report": report.finish,
}


class ActionModule(Action):
    MODULE = "internal_step"

    def choose(self) -> tuple[str, Step]:
        name = str(self._task.args["step"])
        return name, STEPS[name]
