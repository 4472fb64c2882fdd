"""Shows a change of a node's files for --diff, with the secrets masked."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Collection

import yaml

from ...module_utils.rules import redaction
from ...module_utils.rules.config import changes, secrets
from ...module_utils.rules.config.configuration import Configuration, Value
from ...module_utils.rules.findings import Failure
from ...module_utils.rules.starts import start_paths
from . import config_files
from .host_secrets import Reading

HIDDEN = "(The content is not shown, as it may be secret.)\n"
_SECRET_KEY = re.compile(rf"{redaction.NAME}|datastore.endpoint|extra.env|vpn.auth|^auth$", re.IGNORECASE)
_SHOWN = ("private-registry", "audit-policy-file", "pod-security-admission-config-file", "kubelet-arg:config")


def _is_shown(reading: Reading, path: str) -> bool:
    """In any other file, a secret cannot be told."""
    named = (each.path for each in start_paths.needed(reading.configuration) if each.key in _SHOWN)
    return changes.is_source(reading.sources, path) or path in named


def _masked(data: object, known: Collection[str], key: str = "") -> object:
    if isinstance(data, dict):
        return {redaction.redact(name, known): _masked(value, known, name) for name, value in data.items()}
    if isinstance(data, list):
        return [_masked(each, known, key) for each in data]
    if data is None or isinstance(data, bool):
        return data
    if _SECRET_KEY.search(key):
        return redaction.MASK
    # A value that a later file overrides is not among the known secrets.
    own = secrets.of(Configuration("", {key.rstrip("+"): [Value(str(data), "")]}), {}, data, ())
    shown = redaction.plain_log(str(data), {*known, *own})
    return data if shown == str(data) else shown


def _text(path: str, content: bytes | None, known: Collection[str]) -> str:
    """As it is parsed, because comments and the many ways to write a value would let a secret through."""
    data = None if content is None else config_files.load(path, content)
    return "" if data is None else yaml.safe_dump(_masked(data, known), sort_keys=False, allow_unicode=True)


def of(
    path: str, old: Reading, before: bytes | None, new: Reading, after: bytes | None, *, was_encrypted: bool
) -> dict[str, str]:
    """In the form that Ansible's callbacks take."""
    texts = [f"{word} file. {HIDDEN}" if x is not None else "" for word, x in (("Old", before), ("New", after))]
    if not was_encrypted and (_is_shown(old, path) or _is_shown(new, path)):
        with contextlib.suppress(Failure):
            texts = [_text(path, content, old.secrets | new.secrets) for content in (before, after)]
    if texts[0] == texts[1]:
        texts[1] += "(Only a secret, a comment or the layout changes.)\n"
    return {"before_header": path, "after_header": path, "before": texts[0], "after": texts[1]}
