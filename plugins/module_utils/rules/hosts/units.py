"""The environment and the command that systemd gives a service."""

from __future__ import annotations

import re
import shlex
from typing import Iterable, Iterator, Mapping, Sequence

_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")
_QUOTED = r"""'([^']*)'?|"((?:[^"\\]|\\.?)*)"?"""
# Quotes count only at the start of a value, or straight after other quotes.
_ENTRY = re.compile(
    r"[#;][^\r\n]*|(?P<name>[^ \t\r\n][^=\r\n]*)"
    rf"(?:=(?P<quoted>(?:[ \t]*(?:{_QUOTED}))*)[ \t]*(?P<bare>(?:[^\\\r\n]|\\.?)*))?",
    re.DOTALL,
)
_NOT_UTF8 = re.compile("[\udc80-\udcff]")
_SHOWN_ESCAPES = {"$": "$", "`": "`", "n": "\n", "r": "\r", "t": "\t"}
# What old versions of systemctl show in place of an assignment that has a space.
_HIDDEN = "[unprintable]"


def _split(text: str) -> list[str]:
    lexer = shlex.shlex(text, posix=True)
    # Unlike a shell, systemd heeds a backslash between single quotes.
    lexer.whitespace_split, lexer.commenters, lexer.escapedquotes = True, "", "\"'"
    return list(lexer)


def _written(texts: Iterable[str], key: str) -> list[str]:
    """The words that a unit and its drop-ins give to a key, since the last empty assignment."""
    lines = [line.strip() for text in texts for line in f"{text}\n\n".split("\n")]
    joined = "\n".join(line for line in lines if not line.startswith(("#", ";"))).replace("\\\n", " ")
    found: list[str] = []
    for value in re.findall(rf"(?m)^{key}[ \t]*=(.*)", joined):
        try:
            found = [*found, *_split(value)] if value.strip() else []
        except ValueError:
            continue
    return found


def _entries(content: bytes) -> list[re.Match[str]]:
    return [each for each in _ENTRY.finditer(content.decode(errors="surrogateescape")) if each["bare"] is not None]


def _value(entry: re.Match[str]) -> str:
    quoted = "".join(
        single or re.sub(r'\\(?:(["\\`$])|\n|\Z)|(\\.)', lambda escape: escape[1] or escape[2] or "", double)
        for single, double in re.findall(_QUOTED, entry["quoted"], re.DOTALL)
    )
    *pieces, last = re.split(r"\\(?:[\r\n]|(.?))", entry["bare"])
    return quoted + "".join(filter(None, pieces)) + last.rstrip(" \t")


def _line(entry: re.Match[str]) -> int:
    return entry.string.count("\n", 0, entry.start()) + 1


def _why_unreadable(content: bytes) -> str:
    if b"\0" in content:
        return "it has NUL bytes, as a file saved as UTF-16 does, so systemd reads none of it"
    for entry in _entries(content):
        if _NOT_UTF8.search(entry[0]):
            return f"line {_line(entry)} is not UTF-8, so systemd reads none of the file"
    return ""


def _assignments(content: bytes) -> Iterator[tuple[str, str]]:
    if not _why_unreadable(content):
        yield from ((entry["name"].rstrip(" \t"), _value(entry)) for entry in _entries(content))


def ignored_environment(content: bytes) -> str:
    """Why systemd drops all or part of an environment file because of how it was saved. Empty if it does not."""
    reason = _why_unreadable(content)
    if reason:
        return reason
    for entry in _entries(content):
        if entry.start() == 0 and entry["name"].startswith("\ufeff") and _NAME.fullmatch(entry["name"][1:].strip()):
            return "it begins with a byte order mark (BOM), so systemd ignores the variable on line 1"
        if entry["bare"].endswith("\\\r"):
            return f"it has CRLF line ends, so the backslash does not continue the value of line {_line(entry)}"
    return ""


def environment_files(shown: str) -> list[tuple[str, bool]]:
    """Each path in the property EnvironmentFiles, in order, and whether the unit requires that file."""
    lines = (line.rpartition(" (") for line in shown.splitlines())
    return [(path, "ignore_errors=no" in options) for path, __, options in lines]


def environment(shown: str, files: Iterable[bytes], texts: Iterable[str] = ()) -> dict[str, str]:
    """`shown` is the value of the property Environment, which the EnvironmentFiles override.

    `texts` are the unit's file and its drop-ins, for the assignments that an old systemctl does not show.
    """
    try:
        # systemctl escapes more between double quotes than shlex undoes.
        words = _split(re.sub(r"\\(.)", lambda escape: _SHOWN_ESCAPES.get(escape[1], escape[0]), shown))
    except ValueError:
        # An old systemctl quotes nothing, so a lone quote is part of a value.
        words = shown.split()
    if _HIDDEN in words:
        words = [*_written(texts, "Environment"), *words]
    pairs = [(name, value) for name, equals, value in (word.partition("=") for word in words) if equals]
    pairs += [pair for content in files for pair in _assignments(content)]
    return {name: value for name, value in pairs if _NAME.fullmatch(name)}


def _is_shown_as(word: str, pieces: Sequence[str]) -> bool:
    """What is shown has its specifiers and escapes resolved, so parts with either cannot be compared."""
    parts = word.split(" ")
    return len(parts) == len(pieces) and all(a == b or "%" in a or "\\" in a for a, b in zip(parts, pieces))


def _regroup(pieces: Sequence[str], written: Sequence[str]) -> list[str]:
    spaced = [word for word in written if " " in word]
    words: list[str] = []
    start = 0
    while start < len(pieces):
        # The word in the same place fits, unless the file has been edited since systemd loaded it.
        candidates = ((word, word.count(" ") + 1) for word in [*written[len(words) : len(words) + 1], *spaced])
        count = next((count for word, count in candidates if _is_shown_as(word, pieces[start : start + count])), 1)
        words.append(" ".join(pieces[start : start + count]))
        start += count
    return words


def _expand(word: str, variables: Mapping[str, str]) -> list[str]:
    if word.startswith("$") and not word.startswith(("${", "$$")):
        return _split(variables.get(word[1:], ""))
    return [re.sub(r"\$\{([^${}:]*)\}|\$(\$)", lambda match: match[2] or variables.get(match[1], ""), word)]


def command(shown: str, texts: Iterable[str], environment: Mapping[str, str]) -> list[str]:
    """The program and its arguments, from the value of the property ExecStart. Empty if they cannot be read.

    That value has lost its quotes. `texts`, the unit's file and its drop-ins, tell which words have spaces.
    """
    head, __, rest = shown.partition(" ; argv[]=")
    line, is_whole, __ = rest.partition(" ; ignore_errors=")
    if not is_whole or not head.startswith("{ path="):
        return []
    first, *written = _written(texts, "ExecStart") or [""]
    program = first.lstrip("-@:+!")
    prefixes = first[: len(first) - len(program)]
    __, *words = _regroup(line.split(" "), written if "@" in prefixes else [program, *written])
    try:
        arguments = words if ":" in prefixes else [part for word in words for part in _expand(word, environment)]
    except ValueError:
        return []
    return [head.partition("=")[2], *arguments]
