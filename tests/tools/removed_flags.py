"""Writes rules/releases/removed_flags_data.py by asking Kubernetes' real programs what they accept.

    PYTHONPATH=.:tests/lab .venv/bin/python tests/tools/removed_flags.py

The rows of a minor version that is not in RELEASES are written by hand, and stay. `--help` hides some deprecated flags
and all stable or deprecated feature gates, so every name in the data is tried too: to try another, add it to a row.
"""

from __future__ import annotations

import re
import subprocess
import textwrap
from collections.abc import Callable, Iterable, Mapping
from functools import cache, partial
from pathlib import Path

from labkit import software
from plugins.module_utils.rules.releases import removed_flags_data as data

# The first is only what the second is compared with.
RELEASES = {
    24: "1.24.3",
    25: "1.25.3",
    29: "1.29.4",
    30: "1.30.3",
    31: "1.31.4",
    32: "1.32.3",
    33: "1.33.4",
    34: "1.34.3",
}
# Their `--help` still shows names that later releases accept but hide.
EARLIER = ("1.20.3", "1.22.4")
MARK = "# tests/tools/removed_flags.py rewrites all that follows.\n"

Rows = Mapping[int, str]


def output(release: str, program: str, *flags: str) -> str:
    """`flags` must begin with --help or --version, or the program would start serving."""
    command = [str(software.kubernetes(release) / program), *flags]
    return subprocess.run(
        command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, timeout=60, check=False
    ).stdout


@cache
def help_of(release: str, program: str) -> str:
    return output(release, program, "--help")


def listed_flags(program: str, release: str) -> set[str]:
    found = re.findall(r"^(?:  -\w, | {6})--([\w-]+)", help_of(release, program), re.MULTILINE)
    return {name.replace("_", "-") for name in found}


def listed_gates(release: str) -> set[str]:
    return set(re.findall(r"(\w+)=true\|false", help_of(release, "kube-apiserver"))) - {"AllAlpha", "AllBeta"}


def listed_plugins(release: str) -> set[str]:
    [names] = set(re.findall(r"list of admission plugins: ([\w, ]+)\.", help_of(release, "kube-apiserver")))
    return set(names.split(", "))


def unknown_flags(program: str, release: str, names: set[str]) -> set[str]:
    hidden = names - listed_flags(program, release)
    return {name for name in hidden if f"unknown flag: --{name}" in output(release, program, "--version", f"--{name}=")}


def unknown_plugins(release: str, names: set[str]) -> set[str]:
    return names - listed_plugins(release)


@cache
def gate_errors(release: str, names: frozenset[str], value: str) -> dict[str, str]:
    """Only kube-apiserver is asked: the components share their gates, and the kubelet checks none under --version."""
    errors: dict[str, str] = {}
    while True:
        gates = ",".join(f"{name}={value}" for name in sorted(names - set(errors)))
        text = output(release, "kube-apiserver", "--version", f"--feature-gates={gates}")
        found = dict.fromkeys(re.findall(r"unrecognized feature gate: (\w+)", text), "unknown")
        found |= dict.fromkeys(re.findall(r"feature gate (\w+) to \w+, feature is locked", text), "locked")
        if not found:
            if not text.endswith(f"Kubernetes v{release}\n"):
                raise SystemExit(f"kube-apiserver {release} gave an unexpected answer:\n{text[:3000]}")
            return errors
        errors |= found


def refused_gates(value: str, reason: str, release: str, names: set[str]) -> set[str]:
    return {name for name, error in gate_errors(release, frozenset(names), value).items() if error == reason}


def names_in(*tables: Rows) -> set[str]:
    return {name for rows in tables for row in rows.values() for name in row.split()}


def ever(listed: Callable[[str], set[str]]) -> set[str]:
    return {name for release in (*EARLIER, *RELEASES.values()) for name in listed(release)}


def measure(old: Rows, names: set[str], refused_by: Callable[[str, set[str]], set[str]]) -> dict[int, str]:
    """Give each release the names that it refuses and the release before it did not."""
    rows = {minor: row for minor, row in old.items() if minor not in RELEASES}
    by_hand = names_in(rows)
    refused = {minor: refused_by(release, names) for minor, release in RELEASES.items()}
    for before, minor in zip(RELEASES, list(RELEASES)[1:], strict=False):
        rows[minor] = " ".join(refused[minor] - refused[before] - by_hand)
    return rows


def confirm(rows: Rows, names: set[str], *refusals: Callable[[str, set[str]], set[str]]) -> None:
    """The rule takes a row to hold for every later release."""
    for minor, release in RELEASES.items():
        expected = names_in({since: row for since, row in rows.items() if since <= minor})
        accepted = expected.difference(*(refused_by(release, names) for refused_by in refusals))
        if accepted:
            raise SystemExit(f"{release} accepts what an earlier row lists: {' '.join(sorted(accepted))}")


def written(rows: Rows, indent: str) -> Iterable[str]:
    for minor, row in sorted(rows.items()):
        names = " ".join(sorted(row.split()))
        line = f'{indent}{minor}: "{names}",\n'
        if len(line) > 120:
            lines = textwrap.wrap(names, 116 - len(indent), break_on_hyphens=False)
            yield f'{indent}{minor}: """\n' + "".join(f"{indent}    {each}\n" for each in lines) + f'{indent}""",\n'
        elif names:
            yield line


def tables() -> Iterable[str]:
    yield "FLAGS = {\n"
    for program, old in data.FLAGS.items():
        names = ever(partial(listed_flags, program)) | names_in(old)
        rows = measure(old, names, partial(unknown_flags, program))
        confirm(rows, names_in(rows), partial(unknown_flags, program))
        yield from (f'    "{program}": {{\n', *written(rows, " " * 8), "    },\n")
    yield "}\n"
    gates = ever(listed_gates) | names_in(data.GATES, data.LOCKED_TO_TRUE, data.LOCKED_TO_FALSE)
    unknown = partial(refused_gates, "true", "unknown")
    for title, names, refusals in (
        ("ADMISSION_PLUGINS", ever(listed_plugins), [unknown_plugins]),
        ("GATES", gates, [unknown]),
        ("LOCKED_TO_TRUE", gates, [partial(refused_gates, "false", "locked"), unknown]),
        ("LOCKED_TO_FALSE", gates, [partial(refused_gates, "true", "locked"), unknown]),
    ):
        rows = measure(getattr(data, title), names, refusals[0])
        confirm(rows, names, *refusals)
        yield from (f"{title} = {{\n", *written(rows, " " * 4), "}\n")


if __name__ == "__main__":
    path = Path(data.__file__)
    path.write_text(path.read_text().partition(MARK)[0] + MARK + "".join(tables()))
