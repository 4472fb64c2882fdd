"""A server's own way to its apiserver, for the controllers that run inside it."""

from __future__ import annotations

import http.client
import threading
import time
import urllib.error
from collections.abc import Callable
from typing import Any

from .agent import API
from .build import PROGRAM
from .config import Config
from .support import log, request, tls_client

Object = dict[str, Any]


class Kube:
    def __init__(self, config: Config) -> None:
        self._tls = tls_client(config.tls / "server-ca.crt", config.tls / "client-admin")

    def call(self, method: str, path: str, body: Object | None = None) -> Any:
        """None if there is no such object."""
        try:
            return request(API + path, self._tls, body, method)
        except urllib.error.HTTPError as error:
            if error.code == http.HTTPStatus.NOT_FOUND and method in ("GET", "DELETE"):
                return None
            raise

    def apply(self, item: Object) -> None:
        self.call("APPLY", f"{path_of(item)}?fieldManager={PROGRAM}&force=true", item)


def path_of(item: Object) -> str:
    root = "/api/v1" if item["apiVersion"] == "v1" else f"/apis/{item['apiVersion']}"
    namespace = item["metadata"].get("namespace")
    return f"{root}{f'/namespaces/{namespace}' if namespace else ''}/{item['kind'].lower()}s/{item['metadata']['name']}"


def keep_doing(work: Callable[[], None], period: float) -> None:
    def loop() -> None:
        while True:
            try:
                work()
                time.sleep(period)
            except (OSError, http.client.HTTPException) as error:
                log(f"Failed to sync: {error}", "error")
                time.sleep(1)

    threading.Thread(target=loop, daemon=True).start()
