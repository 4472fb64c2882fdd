"""Logging, files, waits and HTTP."""

from __future__ import annotations

import http.client
import json
import os
import ssl
import time
import urllib.request
from collections.abc import Callable
from pathlib import Path
from typing import Any, NoReturn, TypeVar

T = TypeVar("T")


def log(message: str, level: str = "info") -> None:
    print(f"level={level} msg={json.dumps(message)}")


def fatal(message: str) -> NoReturn:
    log(message, "fatal")
    os._exit(1)


def write(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.new")
    draft.write_text(text)
    draft.chmod(0o600)
    draft.replace(path)


def until(what: str, look: Callable[[], T | None]) -> T:
    """Wait for ever, as upstream does."""
    next_line = 0.0
    while True:
        problem = ""
        try:
            if answer := look():
                return answer
        except (OSError, http.client.HTTPException) as error:
            problem = f": {error}"
        if time.monotonic() > next_line:
            log(f"Waiting for {what}{problem}")
            next_line = time.monotonic() + 20
        time.sleep(0.2)


def tls_client(authority: Path, identity: Path) -> ssl.SSLContext:
    context = ssl.create_default_context(cafile=authority)
    context.load_cert_chain(f"{identity}.crt", f"{identity}.key")
    return context


def request(url: str, context: ssl.SSLContext | None = None, body: Any = None, method: str | None = None) -> Any:
    """The method APPLY is a server-side apply."""
    kind = {"PATCH": "merge-patch+json", "APPLY": "apply-patch+yaml"}.get(method or "", "json")
    data = None if body is None else json.dumps(body).encode()
    message = urllib.request.Request(
        url, data, {"Content-Type": f"application/{kind}"}, method="PATCH" if method == "APPLY" else method
    )
    with urllib.request.urlopen(message, timeout=3, context=context) as response:
        text = response.read().decode()
    return json.loads(text) if text.startswith("{") else text
