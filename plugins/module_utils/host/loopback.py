"""HTTP requests to this host's own etcd and apiserver, and to its etcd's peers."""

from __future__ import annotations

import http.client
import json
import ssl
from pathlib import Path
from typing import IO, Any, Callable, TypeVar
from urllib.parse import urlsplit

T = TypeVar("T")
TIMEOUT = 6


def client_tls(authority: Path, stem: Path) -> ssl.SSLContext:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.load_verify_locations(str(authority))
    context.load_cert_chain(f"{stem}.crt", f"{stem}.key")
    return context


def _ask(connection: http.client.HTTPConnection, path: str, body: Any, read: Callable[[IO[bytes]], T]) -> T:
    try:
        connection.request("GET" if body is None else "POST", path, None if body is None else json.dumps(body))
        answer = connection.getresponse()
        if answer.status != http.HTTPStatus.OK:
            raise OSError(f"{path} answers {answer.status} {answer.read().decode(errors='replace').strip()[-200:]}")
        return read(answer)
    except http.client.HTTPException as error:
        raise OSError(f"the answer to {path} broke off") from error
    finally:
        connection.close()


def request(port: int, path: str, tls: ssl.SSLContext | None = None, body: Any = None, at: str = "127.0.0.1") -> str:
    return stream(port, path, tls, body, lambda answer: answer.read().decode(errors="replace"), TIMEOUT, at)


def request_at(url: str, tls: ssl.SSLContext, timeout: float) -> bytes:
    """Unlike the others, it never tries a second address."""
    parts = urlsplit(url)
    connection = http.client.HTTPSConnection(parts.netloc, timeout=timeout, context=tls)
    return _ask(connection, parts.path, None, lambda answer: answer.read())


def stream(
    port: int,
    path: str,
    tls: ssl.SSLContext | None,
    body: Any,
    read: Callable[[IO[bytes]], T],
    timeout: float,
    at: str = "127.0.0.1",
) -> T:
    def to(address: str) -> http.client.HTTPConnection:
        if tls:
            return http.client.HTTPSConnection(address, port, timeout=timeout, context=tls)
        return http.client.HTTPConnection(address, port, timeout=timeout)

    try:
        return _ask(to(at), path, body, read)
    except ConnectionRefusedError as refusal:
        # An IPv6-only cluster listens on the other loopback address.
        try:
            return _ask(to("::1"), path, body, read)
        except OSError:
            raise refusal from None
