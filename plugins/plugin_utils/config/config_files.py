"""Reads a node's configuration as its service will, which turns each key of its files into a flag."""

from __future__ import annotations

import base64
from collections.abc import Iterator
from typing import NamedTuple

from ...module_utils.rules.config import command_lines, service_flags
from ...module_utils.rules.config.configuration import FALSE, TRUE, Configuration, Value
from ...module_utils.rules.config.sources import Sources
from ...module_utils.rules.findings import RERUN, Failure, Finding
from ...module_utils.rules.releases.distributions import BY_NAME
from . import go_scalars, go_yaml
from .go_yaml import Node


class _Entry(NamedTuple):
    path: str
    line: int
    text: str
    # Alone it gives its flag an empty value, but it adds no item to a list.
    is_bare_key: bool = False


def _printed(node: Node) -> str:
    if node.kind == "scalar":
        return go_scalars.printed(node.value)
    if node.kind == "list":
        return f"[{' '.join(map(_printed, node.children))}]"
    pairs = (f"{{{_printed(key)} {_printed(value)}}}" for key, value in node.pairs() if not key.is_merge_key)
    return f"[{' '.join(pairs)}]"


def _text(node: Node) -> str:
    """As upstream's convert.ToString, which takes a list's first item for the list."""
    first = next(iter(node.children), None) if node.kind == "list" else node
    return "" if first is None or first.is_null else _printed(first).strip()


def _settings(path: str, content: bytes) -> Iterator[tuple[Node, Node]]:
    """go-yaml fills an ordered mapping here. That loses what `<<` merges, and takes a list of mappings for nothing."""
    root = go_yaml.parse(path, content)
    if root.kind == "mapping":
        yield from ((key, value) for key, value in root.pairs() if not key.is_merge_key)
        return
    for node in root.children if root.kind == "list" else [root]:
        if node.kind != "mapping" and not node.is_null:
            raise go_yaml.invalid(path, node.line, "it is not `key: value`, with a space after the colon")


def _from_files(sources: Sources) -> dict[str, list[_Entry]]:
    """What is left once all files are merged, by the key as it is written."""
    found: dict[str, list[_Entry]] = {}
    for path, content in sources.files.items():
        for key, node in _settings(path, base64.b64decode(content)):
            name = _text(key).removesuffix("+")
            if node.kind == "list":
                entries = [_Entry(path, item.line, _text(item)) for item in node.children]
            else:
                entries = [_Entry(path, key.line, _text(node), is_bare_key=node.is_null)]
            if name in found and _text(key).endswith("+"):
                if found[name] and found[name][0].is_bare_key:
                    found[name] = []
                found[name] += [each for each in entries if not each.is_bare_key]
            else:
                found[name] = entries
    return found


def _refuse_two_names(given: list[tuple[str, Value]], places: dict[str, str]) -> None:
    origins = {name: value.origin for name, value in given}
    for short, long in service_flags.LONG_NAMES.items():
        if short in origins and long in origins:
            problem = (
                f"One setting is given as `-{short}` ({origins[short]}) and as `{long}` ({origins[long]}). "
                "The service refuses to start with two names for one flag."
            )
            raise Failure(Finding("config-invalid", places[long], problem, f"remove one of the two, and {RERUN}."))


def read(sources: Sources) -> Configuration:
    """The files' values come first and the unit's flags after them. A variable counts only where neither has one."""
    distribution = BY_NAME[sources.flavor]
    given: list[tuple[str, Value]] = []
    places = {}
    for name, entries in _from_files(sources).items():
        for path, line, text, __ in () if service_flags.is_skipped(distribution, name) else entries:
            if name in service_flags.SWITCHES[sources.role] and text not in TRUE + FALSE:
                raise go_yaml.invalid(path, line, f"`{name}` is neither true nor false")
            given.append((name, Value(text, f"{path}, line {line}")))
            places[name] = path
    for name, text in command_lines.flags_as_written(sources.arguments):
        given.append((name, Value(text, f"the flags of {sources.unit}")))
        places.setdefault(name, sources.unit)
    _refuse_two_names(given, places)

    values: dict[str, list[Value]] = {}
    long_names = service_flags.LONG_NAMES | service_flags.SAME_LIST
    for name, value in given:
        values.setdefault(long_names.get(name, name), []).append(value)
    for variable, name in service_flags.variables(distribution).items():
        if sources.environment.get(variable) and name not in values:
            values[name] = [Value(sources.environment[variable], f"{variable} in the environment of {sources.unit}")]
    return Configuration(sources.role, values, distribution)


def _plain(path: str, node: Node) -> object:
    if node.kind == "list":
        return [_plain(path, item) for item in node.children]
    if node.kind == "mapping":
        return dict(_plain_pairs(path, node))
    # A field that takes a string gets the text as it was written, so a password such as 0123 must not become 83.
    return node.text if type(node.value) in (int, float) and str(node.value) != node.text else node.value


def _plain_pairs(path: str, node: Node) -> Iterator[tuple[str, object]]:
    for key, value in node.pairs():
        if key.is_merge_key:
            for mapping in reversed(value.merged()):
                yield from _plain_pairs(path, mapping)
        elif key.kind == "scalar":
            yield key.text, _plain(path, value)
        else:
            raise go_yaml.invalid(path, key.line, "a key is a list or a mapping, as in a template's {{ name }}")


def load(path: str, content: bytes) -> object:
    """A file such as registries.yaml as plain data, with strings for keys. None if it is empty."""
    return _plain(path, go_yaml.parse(path, content))
