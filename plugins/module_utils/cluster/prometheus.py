"""Judges Prometheus's answer to a gate's query. Each series in it closes the gate, and so does any other answer."""

from __future__ import annotations

import json
from http import HTTPStatus
from typing import Any
from urllib.parse import quote, urlencode

from ..rules.drains.pods import listing
from ..rules.findings import RERUN, Failure, Finding
from ..rules.inputs.gates import Gate

LARGEST_ANSWER = 16 << 20


def query_path(gate: Gate) -> str:
    return f"/api/v1/query?{urlencode({'query': gate.query})}"


def proxy_path(gate: Gate) -> str:
    """For a Service that is given as NAMESPACE/NAME:PORT, perhaps with a path behind it."""
    namespace, service, *prefix = gate.prometheus.split("/")
    root = f"/api/v1/namespaces/{quote(namespace)}/services/{service}/proxy"
    return "/".join([root, *filter(None, prefix)]) + query_path(gate)


def no_answer(gate: Gate, reason: str) -> Finding:
    problem = f"A gate is closed: Prometheus at {gate.prometheus} gives no answer ({reason})."
    return Finding("gate-closed", gate.prometheus, problem, f"fix that or evenkeel_gates, then {RERUN}.")


def _invalid(gate: Gate, reason: object) -> Failure:
    return Failure(Finding("bad-input", "evenkeel_gates", f"The gate on {gate} is not valid: {reason}."))


def _series_name(series: Any) -> str:
    labels = dict(series["metric"])
    name = labels.get("alertname") or labels.get("__name__") or "a series"
    place = [labels[key] for key in ("namespace", "pod", "node", "instance") if key in labels]
    return f"{name} ({'/'.join(place[:2])})" if place else str(name)


def judge(gate: Gate, status: int, body: str) -> list[Finding]:
    try:
        answer = json.loads(body)
        if answer.get("errorType") == "bad_data":
            raise _invalid(gate, f"Prometheus says: {answer['error']}")
        if status != HTTPStatus.OK or answer["status"] != "success":
            return [no_answer(gate, f"{status} {answer.get('error') or answer.get('message')}")]
        if answer["data"]["resultType"] not in ("vector", "matrix"):
            raise _invalid(gate, "its query gives a single value. Write one that gives no series when all is well")
        names = sorted(map(_series_name, answer["data"]["result"]))
    except (ValueError, LookupError, TypeError, AttributeError):
        return [no_answer(gate, f"what came with the status {status} is not from its API")]
    if names:
        problem = f"A gate is closed: `{' '.join(gate.query.split())}` gives {listing(names)}."
        return [Finding("gate-closed", gate.prometheus, problem, f"fix the cause, then {RERUN}.")]
    # Thanos answers so when one of its stores is away.
    return [no_answer(gate, f"it may be incomplete: {each}") for each in (answer.get("warnings") or ())[:1]]
