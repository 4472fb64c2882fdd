"""The user's own gates, in the preflight and around each node."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from http import HTTPStatus
from urllib.error import HTTPError

from ...module_utils.cluster import gates, prometheus
from ...module_utils.rules.findings import Finding, NotYet, hold
from ...module_utils.rules.inputs.gates import AFTER, BOTH, Gate
from ...module_utils.rules.plans.plans import Entry
from ..releases import web
from ..task import Task
from ..waiting import steadily
from . import variables


def _of(task: Task, node: str) -> list[Gate]:
    return [Gate(**each).about(node) for each in task.run.settings.gates]


def _ask_prometheus(task: Task, gate: Gate) -> Callable[[], tuple[int, bytes]]:
    if not gate.has_url:
        return partial(task.api.proxied, prometheus.proxy_path(gate))
    typed = (each["prometheus"] for each in variables.with_passwords(task).gates)
    url = next((each for each in typed if web.without_password(each) == gate.prometheus), gate.prometheus)
    authority = web.authority_file(gate.ca)

    def ask() -> tuple[int, bytes]:
        try:
            with web.request(url.rstrip("/") + prometheus.query_path(gate), authority) as answer:
                return HTTPStatus.OK, answer.read(prometheus.LARGEST_ANSWER)
        except HTTPError as error:
            return error.code, error.read(prometheus.LARGEST_ANSWER)

    return ask


def checker(task: Task, gate: Gate) -> Callable[[], list[Finding]]:
    if not gate.prometheus:
        return partial(gates.check, task.api, gate)
    ask = _ask_prometheus(task, gate)

    def check() -> list[Finding]:
        try:
            status, body = ask()
        except web.ERRORS as error:
            return [prometheus.no_answer(gate, web.explain(error, "")[0])]
        except NotYet as trouble:
            return [prometheus.no_answer(gate, trouble.findings[0].problem)]
        return prometheus.judge(gate, status, body.decode(errors="replace"))

    return check


def foresee(task: Task, plan: Sequence[Entry]) -> list[Finding]:
    """A gate that is closed now may open. One that matches nothing is most likely misspelt."""
    found, unfinished = [], any(entry.unfinished for entry in plan)
    for gate in dict.fromkeys(gate for entry in plan if entry.due for gate in _of(task, entry.node)):
        for each in task.waiter.until("trying the gates", checker(task, gate)):
            blocks = each.id == "gate-no-match" and gate.at != AFTER and not unfinished
            if gate.at != AFTER or each.id == "gate-no-match":
                found.append(each if blocks else replace(each, severity="warning"))
    return found


def pass_gates(task: Task, node: str, moment: str) -> None:
    def look(check: Callable[[], list[Finding]]) -> None:
        hold(check())

    for gate in _of(task, node):
        if gate.at in (moment, BOTH):
            confirm = steadily(partial(look, checker(task, gate)), gate.stable_for, str(gate))
            task.waiter.until(f"waiting for the gate on {gate}", confirm, gate.timeout or task.settings.gate_timeout)
