"""Kubernetes' label selectors and node affinity."""

from __future__ import annotations

import re
from typing import Any, Mapping, Sequence

Labels = Mapping[str, str]
_KEY, _VALUE = r"(?:[a-z0-9.-]+/)?[A-Za-z0-9][\w.-]*", r"[\w.-]*"
_OPERATORS = {"=": "In", "==": "In", "in": "In", "!=": "NotIn", "notin": "NotIn", "": "Exists", "!": "DoesNotExist"}


def key(text: str) -> str:
    if not re.fullmatch(_KEY, text, re.ASCII):
        raise ValueError(f"{text!r} is not the key of a label, such as topology.kubernetes.io/zone")
    return text


def _requirement(text: str) -> dict[str, Any]:
    if match := re.fullmatch(rf"(!?) *({_KEY})", text, re.ASCII):
        return {"key": match[2], "operator": _OPERATORS[match[1]]}
    match = re.fullmatch(rf"({_KEY}) *(==?|!=) *({_VALUE})", text, re.ASCII)
    match = match or re.fullmatch(rf"({_KEY}) +(in|notin) *\(( *[\w.-]+ *(?:, *[\w.-]+ *)*)\)", text, re.ASCII)
    if not match:
        raise ValueError(f"{text!r} is not as in `kubectl --selector`: a=b, a!=b, a in (b,c), a or !a, between commas")
    return {"key": match[1], "operator": _OPERATORS[match[2]], "values": [x.strip() for x in match[3].split(",")]}


def selector(text: str) -> dict[str, Any]:
    """Read a selector as kubectl takes it. An empty one matches everything."""
    parts = re.split(r",(?![^()]*\))", text) if text else []
    return {"matchExpressions": [_requirement(part.strip()) for part in parts]}


def _meets(labels: Labels, expression: Mapping[str, Any]) -> bool:
    value, values, operator = labels.get(expression["key"]), expression.get("values") or [], expression["operator"]
    if operator in ("Gt", "Lt"):
        try:
            difference = int(value or "") - int(values[0])
        except ValueError:
            return False
        return difference > 0 if operator == "Gt" else difference < 0
    found = value in values if operator in ("In", "NotIn") else value is not None
    return found == (operator in ("In", "Exists"))


def matches(labels: Labels, selector: Mapping[str, Any]) -> bool:
    plain = (selector.get("matchLabels") or {}).items() <= labels.items()
    return plain and all(_meets(labels, each) for each in selector.get("matchExpressions") or ())


def suits(name: str, labels: Labels, terms: Sequence[Mapping[str, Any]]) -> bool:
    """Whether a node meets one of the terms of a required node affinity, if there are any."""
    return not terms or any(
        matches(labels, term) and all(_meets({"metadata.name": name}, each) for each in term.get("matchFields") or ())
        for term in terms
    )
