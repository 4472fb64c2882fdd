"""Whether the configured token is one that a start accepts. No message shows any part of a token."""

from __future__ import annotations

import codecs
import re
from typing import Iterator

from ..config.configuration import Configuration
from ..findings import Finding
from . import start_paths
from .start_conditions import Conditions
from .start_findings import will_not_start
from .start_settings import data_dir, named

NODE_PASSWORD = "/etc/rancher/node/password"
_FULL = re.compile(r"K10(?:(?:[^:]{64})?::)?(?:[^:]*:(?P<password>.+)|[a-z0-9]{6}\.[a-z0-9]{16})", re.DOTALL)
_MARKS = (codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)


def _saved(configuration: Configuration) -> str:
    return str(data_dir(configuration) / "server/token")


def paths(configuration: Configuration) -> list[str]:
    configured = [each.path for each in start_paths.needed(configuration) if each.use == start_paths.TOKEN]
    return [_saved(configuration), str(data_dir(configuration) / "server/agent-token"), NODE_PASSWORD, *configured]


def _password(token: str) -> str:
    """The datastore's keys are encrypted with this part alone. The full form is K10<CA's hash>::<user>:<password>."""
    full = _FULL.fullmatch(token)
    return full["password"] if full and full["password"] else token


def check(node: str, configuration: Configuration, conditions: Conditions) -> Iterator[Finding]:
    file = configuration.text("token-file")
    content = conditions.content(file)
    if file and content is None:
        return
    token = (conditions.text(file) if file else configuration.text("token")).strip()
    key = "token-file" if file else "token"
    source = f"{file}, which {named(configuration, key)} names," if file else named(configuration, key)
    saved = conditions.text(_saved(configuration)).strip() if configuration.role == "server" else ""
    restore = f"copy the token from {_saved(configuration)}" + ("" if saved else " on a server")
    if file and not token and configuration.role == "agent":
        yield will_not_start(node, key, f"{source} is empty", restore)
    elif token.startswith("K10") and not _FULL.fullmatch(token):
        yield will_not_start(node, key, f"{source} begins like a full token, but is not a whole one", restore)
    elif token and saved and _password(token) != _password(saved):
        if content and content.startswith(_MARKS):
            cause = f"{source} begins with a byte order mark, which the service takes as part of the token"
            yield will_not_start(node, key, cause, "save it as UTF-8 without that mark")
        else:
            cause = f"{source} has another token than {_saved(configuration)}, with which the datastore is encrypted"
            rotated = "after a `token rotate` the configured one is right: waive this"
            yield will_not_start(node, key, cause, f"{restore} ({rotated})")
