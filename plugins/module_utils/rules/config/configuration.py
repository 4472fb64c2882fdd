"""A node's settings as its next start will see them, each with the place that it comes from."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Mapping, Sequence

from ..releases.distributions import RKE2, Distribution

# What Go's strconv.ParseBool accepts.
TRUE = ("true", "True", "TRUE", "t", "T", "1")
FALSE = ("false", "False", "FALSE", "f", "F", "0")
_PASSED_WHOLE = ("-arg", "-extra-env", "-extra-mount")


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
        """Of a flag that takes a list. Commas part its items too, except in those that go to a component as is."""
        return [
            Value(item.strip(), each.origin)
            for each in self.values.get(key, ())
            for item in ([each.text] if key.endswith(_PASSED_WHOLE) else each.text.split(","))
            if item.strip()
        ]

    def is_true(self, key: str) -> bool:
        return self.text(key) in TRUE

    def all_flags_of(self, key: str) -> dict[str, list[Value]]:
        """What a setting such as `kubelet-arg` passes to its component, by the flag's name without dashes.

        The values are in the order in which the component gets them: `name-=value` goes before the earlier ones.
        """
        found: dict[str, list[Value]] = {}
        for each in self.items(key):
            name, equals, text = (each.text[2:] if each.text.startswith("--") else each.text).partition("=")
            values = found.setdefault(name.rstrip("+-"), [])
            values.insert(0 if name.endswith("-") else len(values), Value(text if equals else "true", each.origin))
        return found

    def flags_of(self, key: str) -> dict[str, Value]:
        """The value that counts, for each flag that takes one. Flags such as `feature-gates` need `all_flags_of`."""
        return {name: values[-1] for name, values in self.all_flags_of(key).items()}
