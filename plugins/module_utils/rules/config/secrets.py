"""The secrets in a node's configuration, in each form in which a log may hold them."""

from __future__ import annotations

import base64
import contextlib
import json
import re
from typing import Iterable, Iterator, Mapping
from urllib.parse import quote, quote_plus, unquote

from ..redaction import is_secret
from .configuration import Configuration

# The name of a Secret, and etcd's kind of token.
_NAMED_LIKE_SECRETS = ("etcd-s3-config-secret", "auth-token")
# In a URL's query, in PostgreSQL's `key=value` form and in `vpn-auth`.
_PARAMETER = re.compile(r"(?i)(?:password|passwd|pwd|token|secret|joinkey|authkey)\s*=\s*(?:'((?:[^'\\]|\\.)*)'|(\S+))")
_GO_JSON = str.maketrans({each: f"\\u{ord(each):04x}" for each in "<>&"})


def _bytes(text: str) -> bytes:
    return text.encode(errors="replace")


def _basic_auth(user: str, password: str) -> str:
    return base64.b64encode(_bytes(f"{user}:{password}")).decode().rstrip("=")


def _login(user: str, password: str) -> Iterator[str]:
    if password:
        yield from (password, _basic_auth(user, password))
    if len(password) == 1:
        # One letter can be told in a log only beside its user's name.
        yield f"{user}:{password}"


def _in_token(token: str) -> Iterator[str]:
    """A token is a password or a bootstrap token, alone or as in `K10<hash>::server:<password>`."""
    if not token:
        return
    password = token
    if token.startswith("K10") and "::" in token:
        password = token.partition("::")[2].split(":", 1)[-1]
    yield from (token, password, _basic_auth("server", password), _basic_auth("node", password))
    if re.fullmatch(r"[a-z0-9]{6}\.[a-z0-9]{16}", password):
        yield password.partition(".")[2]


def _in_parameters(text: str) -> Iterator[str]:
    for quoted, bare in _PARAMETER.findall(text):
        # Which character ends the value depends on who reads it.
        for value in (quoted, re.sub(r"\\(.)", r"\1", quoted), bare, bare.partition("&")[0], bare.partition(",")[0]):
            yield from (value, unquote(value))


def _in_address(address: str) -> Iterator[str]:
    """People leave `@` and `/` in a password unescaped, and the error that follows quotes the whole address."""
    scheme, rest = address.split("://", 1) if re.match(r"[\w+]+://", address) else ("", address)
    before_path = rest.partition("/")[0]
    login, __, host = before_path.rpartition("@")
    logins = {login}
    # MySQL's addresses are no URLs: `bob:123/4@tcp(db)/k3s` has a password, not a port and a path.
    has_port = re.fullmatch(r"(?:[^:]*|\[.*\]):\d+", host) and scheme != "mysql"
    if ":" in before_path and not has_port:
        logins.add(rest.rpartition("@")[0])
    for login in logins:
        user, colon, password = login.partition(":")
        if colon:
            yield from _login(user, password)
            yield from _login(unquote(user), unquote(password))
        elif scheme in ("http", "https", "nats"):
            yield user


def _in_addresses(text: str) -> Iterator[str]:
    for address in re.split(r",(?=\w+://)", text):
        yield from _in_address(address.strip())
    yield from _in_parameters(text)


def _in_setting(name: str, text: str) -> Iterator[str]:
    if name.endswith(("-arg", "-extra-env")):
        name, __, text = text.partition("=")
    name = name.strip("+-").lower().replace("_", "-")
    if name.endswith(("datastore-endpoint", "-proxy", "vpn-auth")):
        yield from _in_addresses(text)
    elif is_secret(name) and name not in _NAMED_LIKE_SECRETS and text not in ("true", "false"):
        yield from _in_token(text) if name.endswith("token") else [text]
    elif "://" in text:
        yield from _in_addresses(text)


def _in_registry_login(login: Mapping[object, object]) -> Iterator[str]:
    texts = {key: str(value) for key, value in login.items() if isinstance(value, (str, int, float))}
    yield from _login(texts.get("username", ""), texts.get("password", ""))
    yield from (text for key, text in texts.items() if key == "auth" or is_secret(str(key)))
    with contextlib.suppress(ValueError):
        user, __, password = base64.b64decode(texts.get("auth", "") + "==").decode().partition(":")
        yield from _login(user, password)


def _in_registries(data: object) -> Iterator[str]:
    """At any depth: a password that is indented wrongly is still a password."""
    if isinstance(data, dict):
        yield from _in_registry_login(data)
        data = [*data, *data.values()]
    if isinstance(data, list):
        for each in data:
            yield from _in_registries(each)
    elif isinstance(data, str) and ("@" in data or "://" in data):
        yield from _in_addresses(data)


def _forms(secret: str) -> set[str]:
    """Go leaves some signs unescaped before a URL's `@`, and its logs quote messages that are JSON already."""
    in_urls = {quote(_bytes(secret), safe=safe) for safe in ("", "$&+,;=")} | {quote_plus(_bytes(secret))}
    in_quotes = json.dumps(secret, ensure_ascii=False)[1:-1]
    in_json = {in_quotes, in_quotes.translate(_GO_JSON), json.dumps(secret)[1:-1]}
    return {secret, *in_urls, *in_json, *(json.dumps(each, ensure_ascii=False)[1:-1] for each in in_json)}


def of(
    configuration: Configuration, environment: Mapping[str, str], registries: object, token_files: Iterable[str]
) -> set[str]:
    """`registries` is the data in registries.yaml. `token_files` are the contents of files that hold one secret."""
    settings = [(key, each.text) for key, values in configuration.values.items() for each in values]
    found = {secret for name, text in [*settings, *environment.items()] for secret in _in_setting(name, text)}
    found.update(_in_registries(registries))
    for content in token_files:
        found.update(_in_token(content.strip()), _in_parameters(content))
    return {form for secret in found if secret.strip() for form in _forms(secret)}
