"""Parses a node's YAML file as go-yaml v2 does, within limits, and says why not without quoting the file.

The tree is built from PyYAML's events. Its own composer recurses without limit, and refuses an anchor's second use.
"""

from __future__ import annotations

import base64
from collections.abc import Iterator
from dataclasses import dataclass, field

import yaml

from ...module_utils.rules.config.sources import LARGEST_FILE
from ...module_utils.rules.findings import RERUN, Failure, Finding
from . import go_scalars

DEEPEST = 64
# With every alias written out.
MOST_VALUES, MOST_CHARACTERS = 50_000, 2 * LARGEST_FILE

# go-yaml is a port of libyaml. PyYAML's own scanner refuses some tabs that both accept.
_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
# libyaml skips a byte order mark at the start of any line. To go-yaml it is text, as a word joiner is to both.
_LATE_BOM, _AS_TEXT = "\n\ufeff".encode(), "\n\u2060".encode()
_NO_BREAK_SPACE = "\u00a0".encode()
_TAG = "tag:yaml.org,2002:"
_TYPES = {f"{_TAG}bool": (bool,), f"{_TAG}int": (int,), f"{_TAG}float": (int, float), f"{_TAG}null": (type(None),)}
# By words in PyYAML's message, which may quote the file: the cause, and whether it lies where the construct began.
_CAUSES = {
    "simple key": ("a colon is missing: this is neither `key: value` nor a list's `- item`", True),
    "escape": ("a backslash between double quotes begins no valid escape, such as \\n or \\\\", False),
    "unexpected ':'": ("between brackets or braces, a value that ends with a colon needs quotes", False),
    "quoted scalar": ("a quote is never closed", True),
    "flow sequence": ("a list that begins with [ lacks a comma or its ]", True),
    "flow mapping": ("a mapping that begins with { lacks a comma or its }", True),
    "tab character": ("it is indented with a tab", False),
    "cannot start any token": ("it is indented with a tab, or a value that begins with @, % or ` lacks quotes", False),
    "mapping values": ("it is indented wrongly, or a value with a colon and a space lacks quotes", False),
    "block mapping": ("it is indented wrongly, or text follows a closing quote or bracket", False),
    "block collection": ("it is not indented like the list's other items", False),
}


@dataclass(frozen=True)
class Node:
    """`children` are a list's items, or a mapping's keys and values in turn. The sizes count aliases written out."""

    kind: str
    line: int
    text: str = field(default="", repr=False)
    value: go_scalars.Scalar = field(default=None, repr=False)
    children: tuple[Node, ...] = field(default=(), repr=False)
    is_merge_key: bool = False
    depth: int = 0
    count: int = 1
    characters: int = 0

    @property
    def is_null(self) -> bool:
        return self.kind == "scalar" and self.value is None

    def pairs(self) -> Iterator[tuple[Node, Node]]:
        return zip(self.children[::2], self.children[1::2], strict=True)

    def merged(self) -> tuple[Node, ...]:
        """The mappings that this names as the value of `<<`."""
        return self.children if self.kind == "list" else (self,)


def invalid(path: str, line: int, cause: str, remedy: str = "correct that line") -> Failure:
    problem = f"{path}, line {line}: {cause}. The service cannot read this file at its next start."
    return Failure(Finding("config-invalid", path, problem, f"{remedy}, and {RERUN}."))


def _past_limit(path: str, problem: str) -> Failure:
    remedy = f"check that this is the right file, make it smaller, and {RERUN}."
    return Failure(Finding("config-invalid", path, f"{problem}, which is the limit for a node's file.", remedy))


def _too_deep(path: str, line: int) -> Failure:
    return _past_limit(path, f"{path}, line {line}: it is nested more than {DEEPEST} deep")


def _line(event: yaml.Event) -> int:
    return event.start_mark.line + 1 if event.start_mark else 1


class _Builder:
    def __init__(self, path: str, events: Iterator[yaml.Event]) -> None:
        self._path, self._events = path, events
        # None while the anchor's own value is being read.
        self._anchors: dict[str, Node | None] = {}
        self._count = self._characters = 0

    def first_document(self) -> Node:
        for event in self._events:
            if isinstance(event, yaml.DocumentStartEvent):
                if event.version not in (None, (1, 1)):
                    raise invalid(self._path, _line(event), "%YAML names a version other than 1.1", "remove that line")
                root = self._node(next(self._events), 0)
                next(self._events)
                return root
        return Node("scalar", 1)

    def _spend(self, line: int, depth: int, count: int, characters: int) -> None:
        self._count += count
        self._characters += characters
        if depth > DEEPEST:
            raise _too_deep(self._path, line)
        if self._count > MOST_VALUES or self._characters > MOST_CHARACTERS:
            size = f"{MOST_VALUES} values or {MOST_CHARACTERS} characters"
            raise _past_limit(self._path, f"{self._path}, line {line}: with its aliases written out, it passes {size}")

    def _node(self, event: yaml.Event, depth: int) -> Node:
        if isinstance(event, yaml.AliasEvent):
            return self._alias(event, depth)
        anchor = getattr(event, "anchor", None) or ""
        self._anchors[anchor] = None
        if isinstance(event, yaml.ScalarEvent):
            self._spend(_line(event), depth, 1, len(event.value))
            node = self._scalar(event)
        else:
            self._spend(_line(event), depth, 1, 0)
            node = self._collection(event, depth)
        self._anchors[anchor] = self._anchors[anchor] or node
        return node

    def _alias(self, event: yaml.AliasEvent, depth: int) -> Node:
        node = self._anchors.get(event.anchor or "")
        if node is None:
            cause = "an alias names no anchor that is complete by then; a value that begins with * needs quotes"
            raise invalid(self._path, _line(event), cause)
        self._spend(_line(event), depth + node.depth, node.count, node.characters)
        return node

    def _scalar(self, event: yaml.ScalarEvent) -> Node:
        text, tag = event.value, event.tag or ""
        is_plain = not tag and not event.style
        value = go_scalars.resolve(text) if is_plain or tag in _TYPES else text
        if tag in _TYPES and type(value) not in _TYPES[tag]:
            raise invalid(self._path, _line(event), "a value is not of the type that its !! tag names")
        if tag == f"{_TAG}binary":
            try:
                value = base64.b64decode(text.replace("\n", ""), validate=True).decode(errors="replace")
            except ValueError:
                raise invalid(self._path, _line(event), "a !!binary value is not base64") from None
        is_merge_key = text == "<<" and (is_plain or tag == f"{_TAG}merge")
        return Node("scalar", _line(event), text, value, is_merge_key=is_merge_key, characters=len(text))

    def _collection(self, start: yaml.Event, depth: int) -> Node:
        children = []
        while not isinstance(event := next(self._events), yaml.CollectionEndEvent):
            is_plain = isinstance(event, yaml.ScalarEvent) and not event.style
            if is_plain and getattr(start, "flow_style", False) and "?" in getattr(event, "value", ""):
                raise invalid(self._path, _line(event), "between brackets or braces, a value with a ? needs quotes")
            children.append(self._node(event, depth + 1))
        node = Node(
            "mapping" if isinstance(start, yaml.MappingStartEvent) else "list",
            _line(start),
            children=tuple(children),
            depth=max((each.depth + 1 for each in children), default=0),
            count=1 + sum(each.count for each in children),
            characters=sum(each.characters for each in children),
        )
        for key, value in node.pairs() if node.kind == "mapping" else ():
            if key.is_merge_key and any(each.kind != "mapping" for each in value.merged()):
                raise invalid(self._path, key.line, "<< takes only a mapping or a list of mappings")
        return node


def _bad_syntax(path: str, content: bytes, error: yaml.MarkedYAMLError) -> Failure:
    said = f"{error.context} {error.problem}"
    if "nesting depth" in said:
        # libyaml looks ahead, and some builds of it have a limit of their own.
        return _too_deep(path, error.problem_mark.line + 1 if error.problem_mark else 1)
    cause, is_at_start = next((x for words, x in _CAUSES.items() if words in said), ("it is not valid YAML", False))
    mark = error.context_mark if is_at_start else error.problem_mark
    line = mark.line + 1 if mark else 1
    if _LATE_BOM in content:
        bom_line = content.count(b"\n", 0, content.index(_LATE_BOM)) + 2
        if bom_line in (line, line - 1):
            return invalid(
                path, bom_line, "it begins with a byte order mark (BOM), as only line 1 may", "remove the mark"
            )
    # The parser stumbles at the line after it, as a rule.
    for number, text in list(enumerate(content.split(b"\n")[:line], 1))[-2:]:
        if _NO_BREAK_SPACE in text:
            return invalid(path, number, "it has a no-break space, which YAML does not take for a blank")
    return invalid(path, line, cause)


def _bad_bytes(path: str, content: bytes, error: yaml.reader.ReaderError) -> Failure:
    if error.character == 0:
        cause = "it has NUL bytes, as in UTF-32, or in UTF-16 without a byte order mark"
    elif "characters are not allowed" in error.reason:
        cause = "it has a control character"
    else:
        cause = "it is neither UTF-8 nor UTF-16 with a byte order mark"
    return invalid(path, content.count(b"\n", 0, error.position) + 1, cause, "save the file as plain UTF-8 text")


def _build(path: str, content: bytes) -> Node:
    return _Builder(path, yaml.parse(content.replace(_LATE_BOM, _AS_TEXT), _LOADER)).first_document()


def parse(path: str, content: bytes) -> Node:
    """The first document: go-yaml's Unmarshal reads no other."""
    if len(content) > LARGEST_FILE:
        raise _past_limit(path, f"{path} is larger than {LARGEST_FILE} bytes")
    try:
        if b"\\/" in content:
            # go-yaml lacks JSON's escape \/. libyaml lacks \q, and so fails wherever the other would.
            _build(path, content.replace(b"\\/", b"\\q"))
        return _build(path, content)
    except yaml.reader.ReaderError as error:
        raise _bad_bytes(path, content, error) from None
    except yaml.MarkedYAMLError as error:
        raise _bad_syntax(path, content, error) from None
    except UnicodeDecodeError:
        raise invalid(path, 1, "a tag in the file has a %-escape that is not UTF-8", "remove the tag") from None
