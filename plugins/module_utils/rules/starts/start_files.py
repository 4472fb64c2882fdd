"""Whether the files that a start reads are there, and can be read."""

from __future__ import annotations

import re
from dataclasses import replace
from typing import Any, Callable, Iterator, Mapping

from ..config.configuration import Configuration
from ..findings import Failure, Finding
from . import start_paths
from .start_conditions import DANGLING, DEVICE, FILE, FOLDER, MISSING, Conditions
from .start_findings import doubt, will_not_start
from .start_paths import ADMISSION, ANYTHING, AUDIT_POLICY, DIRECTORY, PARSED, REGISTRIES, YAML, Needed
from .start_settings import data_dir

Load = Callable[[str, bytes], object]

# /dev/null is a usual way to give no file.
_FILES = (FILE, DEVICE)
_ACCEPTED = {DIRECTORY: (FOLDER,), ANYTHING: (FILE, FOLDER)}
_RELEASE_FOLDER = re.compile(r"/data/(?:v1\.\d+\.\d+-[\w.-]+|[0-9a-f]{64})\b")


def mapping(document: object) -> Mapping[Any, Any]:
    return document if isinstance(document, Mapping) else {}


def parsed(conditions: Conditions, path: str, load: Load) -> object:
    """None for a file that is absent or unreadable."""
    content = conditions.content(path)
    try:
        return None if content is None else load(path, content)
    except Failure:
        return None


def _registries_flaw(document: Mapping[Any, Any]) -> str:
    """Upstream reads this file into typed fields, so a value of another shape stops the start."""
    for section in ("mirrors", "configs"):
        if not isinstance(document.get(section) or {}, Mapping):
            return f"`{section}` must be a mapping of registries"
        if not all(isinstance(each or {}, Mapping) for each in mapping(document.get(section)).values()):
            return f"each registry under `{section}` must be a mapping"
    mirrors = mapping(document.get("mirrors")).values()
    if not all(isinstance(mapping(each).get("endpoint") or [], list) for each in mirrors):
        return "each `endpoint` under `mirrors` must be a list"
    return ""


def _flaw(use: str, document: object) -> str:
    if document is not None and not isinstance(document, Mapping):
        return "the top level must be a mapping"
    if use == AUDIT_POLICY and not mapping(document).get("rules"):
        return "`rules` must have at least one rule"
    return _registries_flaw(mapping(document)) if use == REGISTRIES else ""


def _is_lacking(conditions: Conditions, path: object) -> bool:
    return isinstance(path, str) and conditions.kind(path) not in ("", *_FILES)


def _registry_certificates(node: str, path: str, document: object, conditions: Conditions) -> Iterator[Finding]:
    """They are opened at a pull, and not at the start."""
    for registry in mapping(mapping(document).get("configs")).values():
        for key, file in mapping(mapping(registry).get("tls")).items():
            if key in ("ca_file", "cert_file", "key_file") and _is_lacking(conditions, file):
                cause = f"{file}, which `{key}` in {path} names, is {conditions.kind(file)}: that registry's pulls fail"
                yield doubt(node, file, cause, "restore the file, or remove the key")


def _admission_plugins(
    node: str, each: Needed, document: object, configuration: Configuration, conditions: Conditions
) -> Iterator[Finding]:
    plugins = mapping(document).get("plugins")
    for plugin in map(mapping, plugins if isinstance(plugins, list) else ()):
        file = plugin.get("path")
        # An inline configuration outranks the path.
        if not isinstance(file, str) or plugin.get("configuration"):
            continue
        if _is_lacking(conditions, file) and start_paths.on_host(configuration, each.reader, file) == file:
            cause = f"{file}, which a plugin's `path` in {each.path} names, is {conditions.kind(file)}"
            yield will_not_start(node, file, cause, "restore the file")


def _one(
    node: str, each: Needed, configuration: Configuration, conditions: Conditions, load: Load
) -> Iterator[Finding]:
    kind, content = conditions.kind(each.path), conditions.content(each.path)
    if not kind or (each.may_be_missing and kind == MISSING) or (each.use == REGISTRIES and kind == DANGLING):
        return
    file = f"{each.path}, which {each.source} names," if each.source else each.path
    if kind not in _ACCEPTED.get(each.use, _FILES):
        fix = f"put the {'folder' if each.use == DIRECTORY else 'file'} there"
        fix += ", or correct the setting" if each.source else ", or remove what is in its place"
        yield will_not_start(node, each.key, f"{file} is {kind}", fix)
        return
    if each.use not in PARSED or content is None:
        return
    try:
        document = load(each.path, content)
    except Failure as failure:
        why = failure.findings[0]
        yield replace(will_not_start(node, each.key, why.problem.rstrip("."), ""), remedy=why.remedy)
        return
    flaw = _flaw(each.use, document)
    if flaw:
        yield will_not_start(node, each.key, f"in {file.rstrip(',')}, {flaw}", "correct the file")
    elif each.use == REGISTRIES:
        yield from _registry_certificates(node, each.path, document, conditions)
    elif each.use == ADMISSION:
        yield from _admission_plugins(node, each, document, configuration, conditions)


def check(
    node: str, configuration: Configuration, conditions: Conditions, load: Load, kubelet_files: list[str]
) -> Iterator[Finding]:
    needed = start_paths.needed(configuration)
    named = {each.path for each in needed}
    needed += [Needed(path, YAML, path, "") for path in kubelet_files if path not in named]
    for each in needed:
        yield from _one(node, each, configuration, conditions, load)


def pinned_templates(node: str, configuration: Configuration, conditions: Conditions) -> Iterator[Finding]:
    for path in start_paths.containerd_templates(configuration):
        for number, line in enumerate(conditions.text(path).splitlines(), 1):
            if _RELEASE_FOLDER.search(line.partition("#")[0]):
                cause = f"{path}, line {number}, names one release's folder, which a later release may delete"
                stable = "data/current/bin" if configuration.distribution.is_one_program else "bin"
                yield doubt(node, path, cause, f"name {data_dir(configuration) / stable} instead")
                break
