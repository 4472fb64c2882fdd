"""Kubernetes' label selectors and node affinity."""

from __future__ import annotations

from typing import Any, Mapping, Sequence

Labels = Mapping[str, str]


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
