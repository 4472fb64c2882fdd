"""The user's own gates, as they are written."""

from __future__ import annotations

import difflib
import re
from dataclasses import asdict, dataclass, fields, replace
from typing import Any, Mapping

from .. import durations

BEFORE, AFTER, BOTH = "before", "after", "both"
NODE = "{node}"
_OF_PROMETHEUS, _OF_BOTH = {"prometheus", "query", "ca"}, {"at", "timeout", "stable_for"}
_SERVICE = r"[a-z0-9-]+/(https?:)?[a-z0-9-]+:[a-z0-9-]+(/[\w./-]*)?"


@dataclass(frozen=True)
class Gate:
    """It has either a `kind` and a `condition`, or a `prometheus` and a `query`."""

    kind: str = ""
    condition: str = ""
    api_version: str = "v1"
    namespace: str = ""
    name: str = ""
    label_selector: str = ""
    field_selector: str = ""
    prometheus: str = ""
    query: str = ""
    ca: str = ""
    at: str = BOTH
    timeout: float = 0
    stable_for: float = 0

    def about(self, node: str) -> Gate:
        texts: dict[str, Any] = {
            key: value.replace(NODE, node) for key, value in asdict(self).items() if NODE in str(value)
        }
        return replace(self, **texts)

    @property
    def has_url(self) -> bool:
        return bool(re.match("https?://", self.prometheus, re.IGNORECASE))

    def __str__(self) -> str:
        if self.prometheus:
            return f"Prometheus at {self.prometheus}"
        place = "/".join(filter(None, [self.namespace, self.name or "*"]))
        selectors = ",".join(filter(None, [self.label_selector, self.field_selector]))
        return f"{self.kind} {place}{f' ({selectors})' if selectors else ''}"


def _value(key: str, value: object) -> object:
    keys = [each.name for each in fields(Gate)]
    if key not in keys:
        near = difflib.get_close_matches(key, keys, 1)
        raise ValueError(f"it has the unknown key {key!r}; {f'did you mean {near[0]}?' if near else f'use {keys}'}")
    if key in ("timeout", "stable_for"):
        return durations.parse(value) if key == "timeout" else durations.parse_or_zero(value)
    if isinstance(value, bool) or not isinstance(value, (str, int)):
        raise ValueError(f"its {key} must be text")
    return str(value).strip()


def _read_one(given: object) -> Gate:
    if not isinstance(given, Mapping):
        raise ValueError("it is not a mapping with a kind and a condition, or with a prometheus and a query")
    values: dict[str, Any] = {
        str(key): _value(str(key), value) for key, value in given.items() if value not in (None, "")
    }
    is_query = bool(values.keys() & _OF_PROMETHEUS)
    for key in ("prometheus", "query") if is_query else ("kind", "condition"):
        if not values.get(key):
            raise ValueError(f"it has no {key}")
    if is_query and (others := sorted(values.keys() - _OF_PROMETHEUS - _OF_BOTH)):
        raise ValueError(f"a query of Prometheus takes no {others[0]}")
    gate = Gate(**values)
    if is_query and not (gate.has_url or re.fullmatch(_SERVICE, gate.prometheus)):
        raise ValueError("its prometheus is neither a URL nor a Service, as in monitoring/prometheus-operated:9090")
    if gate.at not in (BEFORE, AFTER, BOTH):
        raise ValueError(f"its `at` must be {BEFORE}, {AFTER} or {BOTH}")
    if not re.fullmatch(r"([a-z0-9][a-z0-9.-]*/)?v\d\w*", gate.api_version):
        raise ValueError(f"{gate.api_version!r} is not an api_version such as v1 or apps/v1")
    if "/" in gate.namespace + gate.name:
        raise ValueError("its namespace and its name are two keys, without a slash")
    return gate


def read(value: object) -> list[dict[str, Any]]:
    gates = []
    for number, given in enumerate(value if isinstance(value, (list, tuple)) else [value], 1):
        try:
            gates.append(asdict(_read_one(given)))
        except ValueError as error:
            raise ValueError(f"in gate {number}, {str(error).rstrip('.')}") from None
    return gates
