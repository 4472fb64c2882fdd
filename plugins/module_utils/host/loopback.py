"""HTTP requests to this host's own etcd and apiserver."""

from __future__ import annotations

import http.client
import json
import ssl
from pathlib import Path
from typing import Any

TIMEOUT = 6


def client_tls(authority: Path, stem: Path) -> ssl.SSLContext:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.load_verify_locations(str(authority))
    context.load_cert_chain(f"{stem}.crt", f"{stem}.key")
    return context


def _ask(connection: http.client.HTTPConnection, path: str, body: Any) -> str:
    try:
        connection.request("GET" if body is None else "POST", path, None if body is None else json.dumps(body))
        answer = connection.getresponse()
        text = answer.read().decode(errors="replace")
    except http.client.HTTPException as error:
        raise OSError(f"the answer to {path} broke off") from error
    finally:
        connection.close()
    if answer.status != http.HTTPStatus.OK:
        raise OSError(f"{path} answers {answer.status} {text.strip()[-200:]}")
    return text


def request(port: int, path: str, tls: ssl.SSLContext | None = None, body: Any = None) -> str:
    def to(address: str) -> http.client.HTTPConnection:
        if tls:
            return http.client.HTTPSConnection(address, port, timeout=TIMEOUT, context=tls)
        return http.client.HTTPConnection(address, port, timeout=TIMEOUT)

    try:
        return _ask(to("127.0.0.1"), path, body)
    except ConnectionRefusedError as refusal:
        # An IPv6-only cluster listens on the other loopback address.
        try:
            return _ask(to("::1"), path, body)
        except OSError:
            raise refusal from None
