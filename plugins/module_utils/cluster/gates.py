"""Puts the user's own gates to the API."""

from __future__ import annotations

import json
from collections.abc import Iterable
from typing import Any
from urllib.parse import quote

from ..rules.findings import RERUN, Failure, Finding, refuse
from ..rules.inputs.gates import Gate
from .api import Api, Object

try:
    import jmespath
except ImportError:
    HAS_JMESPATH = False
else:
    HAS_JMESPATH = True


def _invalid(gate: Gate, reason: object) -> Finding:
    reason = " ".join(str(reason).partition("\n")[0].split()).rstrip(":.")
    return Finding("bad-input", "evenkeel_gates", f"The gate on {gate} is not valid: {reason}.")


def validate(gates: Iterable[Gate]) -> None:
    found = []
    for gate in [gate for gate in gates if gate.condition]:
        if not HAS_JMESPATH:
            remedy = "run `pip install jmespath` in the environment that holds ansible-playbook."
            raise Failure(
                Finding("controller-python", "jmespath", "evenkeel_gates needs the jmespath library.", remedy)
            )
        try:
            jmespath.compile(gate.about("node").condition)
        except ValueError as error:
            found.append(_invalid(gate, f"its condition is not JMESPath: {error}"))
    refuse(found)


def _objects(api: Api, gate: Gate) -> list[Object] | None:
    """None if the cluster has no such kind."""
    root = f"/apis/{gate.api_version}" if "/" in gate.api_version else f"/api/{gate.api_version}"
    resources = (api.find(root) or {}).get("resources", ())
    found = next(
        (each for each in resources if each["kind"].lower() == gate.kind.lower() and "/" not in each["name"]), None
    )
    if found is None:
        return None
    scope = f"/namespaces/{quote(gate.namespace)}" if gate.namespace and found["namespaced"] else ""
    fields = ",".join(filter(None, [gate.field_selector, gate.name and f"metadata.name={gate.name}"]))
    return list(api.items(f"{root}{scope}/{found['name']}", labelSelector=gate.label_selector, fieldSelector=fields))


def answer(gate: Gate, item: Object) -> str:
    """Empty if the condition is true. The object may be secret, so nothing of it is quoted."""
    try:
        value: Any = jmespath.search(gate.condition, item)
    except jmespath.exceptions.JMESPathTypeError:
        return "meets a missing value, or one of another type"
    except (ValueError, TypeError) as error:
        raise Failure(_invalid(gate, error)) from None
    if value is True:
        return ""
    return (
        f"is {json.dumps(value)}" if value is False or value is None else "gives a value that is neither true nor false"
    )


def check(api: Api, gate: Gate) -> list[Finding]:
    items = _objects(api, gate)
    if not items:
        cause = f": the API has no {gate.kind} in {gate.api_version}" if items is None else ""
        remedy = f"correct evenkeel_gates, or restore what it looks for; then {RERUN}."
        return [Finding("gate-no-match", str(gate), f"The gate on {gate} matches nothing{cause}.", remedy)]
    found = []
    for item in items:
        name = "/".join(filter(None, [item["metadata"].get("namespace"), item["metadata"]["name"]]))
        outcome = answer(gate, item)
        if outcome:
            problem = f"A gate is closed: for {gate.kind} {name}, `{' '.join(gate.condition.split())}` {outcome}."
            found.append(Finding("gate-closed", name, problem, f"fix the cause, then {RERUN}."))
    return found
