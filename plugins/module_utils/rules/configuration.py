"""A node's settings as its next start will see them, each with the place that it comes from."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Mapping, Sequence

from .distributions import RKE2, Distribution


@dataclass(frozen=True)
class Value:
    """`origin` is for messages, such as "/etc/rancher/rke2/config.yaml, line 3" or "the flags of k3s.service"."""

    text: str = field(repr=False)
    origin: str


@dataclass(frozen=True)
class Configuration:
    """`values` has each time that a flag is given, in order, by the flag's long name. It may hold secrets."""

    role: str
    values: Mapping[str, Sequence[Value]] = field(default_factory=dict)
    distribution: Distribution = RKE2

    def last(self, key: str) -> Value | None:
        return self.values[key][-1] if self.values.get(key) else None

    def text(self, key: str) -> str:
        """Of a flag that takes one value."""
        value = self.last(key)
        return value.text if value else ""

    def items(self, key: str) -> list[Value]:
        """Of a flag that takes a list, whose items may also stand between commas."""
        return [
            Value(x.strip(), each.origin)
            for each in self.values.get(key, ())
            for x in each.text.split(",")
            if x.strip()
        ]

    def is_true(self, key: str) -> bool:
        return self.text(key) in ("true", "True", "TRUE", "t", "T", "1")

    def flags_of(self, key: str) -> dict[str, Value]:
        """What a setting such as `kubelet-arg` passes to its component, by the flag's name without dashes."""
        found = {}
        for each in self.values.get(key, ()):
            name, equals, text = each.text.lstrip("-").partition("=")
            found[name] = Value(text if equals else "true", each.origin)
        return found
