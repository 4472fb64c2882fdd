"""Requests to the Kubernetes API. Each tries every route once, and the caller's wait does the retrying."""

from __future__ import annotations

import contextlib
import json
import time
from collections.abc import Iterator, Sequence
from datetime import datetime, timezone
from http import HTTPStatus
from typing import Any, Dict
from urllib.parse import urlencode

from ..rules.findings import Failure, Finding, NotYet
from .access import DISTRUSTED, Credentials, Route

Object = Dict[str, Any]
MANAGER = "evenkeel"
PAGE = 500
WHOLE, METADATA = "application/json, */*", "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1"
TABLE = "application/json;as=Table;g=meta.k8s.io;v=v1"
THROTTLED_PAUSES = (1, 2, 4, 8)
PASSING = (HTTPStatus.CONFLICT, HTTPStatus.GONE, HTTPStatus.TOO_MANY_REQUESTS, HTTPStatus.INTERNAL_SERVER_ERROR)


class Refused(Failure):
    def __init__(self, status: int, request: str, message: str) -> None:
        super().__init__(Finding("api-refused", request, f"The API answered {request} with {status}: {message}"))
        self.status, self.message = status, message


class Busy(NotYet):
    """A conflict, throttling or a server error: the same request may work in a moment.

    When a list has expired between two pages, `way_on` is the token for the rest of it, as that is now.
    """

    def __init__(self, status: int, request: str, message: str, way_on: str = "") -> None:
        super().__init__(Finding("api-error", request, f"The API answered {request} with {status}: {message}"))
        self.status, self.message, self.way_on = status, message, way_on


def now() -> str:
    return datetime.now(timezone.utc).strftime("%Y-%m-%dT%H:%M:%S.%fZ")


def _message(data: bytes) -> str:
    try:
        return str(json.loads(data)["message"])
    except (ValueError, KeyError, TypeError):
        return data[:200].decode(errors="replace").strip()


def _way_on(data: bytes) -> str:
    with contextlib.suppress(ValueError, KeyError, TypeError):
        return str(json.loads(data)["metadata"]["continue"])
    return ""


def _named(method: str, path: str) -> str:
    return f"{method} {path.partition('?')[0]}"


class Api:
    def __init__(self, credentials: Credentials, routes: Sequence[Route]) -> None:
        self._credentials = credentials
        self._routes = list(routes)

    def _send(self, method: str, path: str, body: Object | None, accept: str) -> tuple[int, bytes]:
        kind = "application/merge-patch+json" if method == "PATCH" else "application/json"
        headers = {"Accept": accept, "Content-Type": kind, "User-Agent": MANAGER}
        headers.update(self._credentials.headers())
        content = None if body is None else json.dumps(body)
        problems = []
        for route in self._routes:
            try:
                status, data = route.send(method, path, content, headers)
            except ConnectionError as error:
                problems.append(f"{route.name}: {error}")
                continue
            others = [other for other in self._routes if other is not route]
            self._routes = [*others, route] if status >= HTTPStatus.INTERNAL_SERVER_ERROR else [route, *others]
            if status <= HTTPStatus.INTERNAL_SERVER_ERROR:
                return status, data
            problems.append(f"{route.name}: {status} {_message(data)}")
        problem = f"The Kubernetes API does not answer ({'; '.join(problems)})."
        if all(DISTRUSTED in each for each in problems):
            raise Failure(Finding("api-unreachable", "api", problem, "use a kubeconfig that belongs to this cluster."))
        remedy = "check that a server is running, and that the controller can reach it by SSH or on the API's port."
        raise NotYet(Finding("api-unreachable", "api", problem, remedy))

    def _answer(self, method: str, path: str, body: Object | None, accept: str = WHOLE) -> bytes:
        status, data = self._send(method, path, body, accept)
        if status in PASSING:
            raise Busy(status, _named(method, path), _message(data), _way_on(data))
        if status >= HTTPStatus.MULTIPLE_CHOICES:
            raise Refused(status, _named(method, path), _message(data))
        # KubeVirt accepts a stop or a start without a word.
        return data or (b"{}" if status == HTTPStatus.ACCEPTED else b"")

    def proxied(self, path: str) -> tuple[int, bytes]:
        """The status and the body as they are, for a path that the apiserver passes on."""
        return self._send("GET", path, None, WHOLE)

    def text(self, path: str) -> str:
        return self._answer("GET", path, None).decode(errors="replace")

    def request(self, method: str, path: str, body: Object | None = None, accept: str = WHOLE) -> Object:
        try:
            return dict(json.loads(self._answer(method, path, body, accept)))
        except (ValueError, TypeError) as error:
            raise Busy(HTTPStatus.OK, _named(method, path), "something that is not a Kubernetes object") from error

    def find(self, path: str) -> Object | None:
        """Only a 404 means that the object is absent."""
        try:
            return self.request("GET", path)
        except Refused as error:
            if error.status == HTTPStatus.NOT_FOUND:
                return None
            raise

    def _page(self, path: str, accept: str) -> Object:
        """To begin a long list again at each hitch would add to the load, and might never end."""
        for pause in THROTTLED_PAUSES:
            try:
                return self.request("GET", path, None, accept)
            except Busy as error:
                if error.status == HTTPStatus.GONE and error.way_on:
                    return {"items": [], "metadata": {"continue": error.way_on}}
                if error.status != HTTPStatus.TOO_MANY_REQUESTS:
                    raise
            time.sleep(pause)
        return self.request("GET", path, None, accept)

    def items(self, path: str, accept: str = WHOLE, **selectors: str) -> Iterator[Object]:
        query = {"limit": str(PAGE), **selectors}
        while True:
            page = self._page(f"{path}?{urlencode(query)}", accept)
            yield from page["items"] or ()
            if not page["metadata"].get("continue"):
                return
            query["continue"] = page["metadata"]["continue"]

    def rows(self, path: str) -> list[Object]:
        """What `kubectl get` shows of each object, by column.

        Rows are small, so they come in one piece. The apiserver can then answer from its cache, and not from etcd.
        """
        table = self._page(f"{path}?includeObject=None", TABLE)
        columns = [each["name"] for each in table["columnDefinitions"]]
        return [dict(zip(columns, row["cells"])) for row in table["rows"] or ()]

    def items_if_defined(self, group: str, plural: str) -> list[Object]:
        """Of a kind that the cluster may not know."""
        try:
            return list(self.items(f"/apis/{group}/{plural}"))
        except Refused as error:
            if error.status == HTTPStatus.NOT_FOUND:
                return []
            raise

    def patch(self, path: str, seen: Object, change: Object) -> Object:
        """Change the object only if it is still as it was seen."""
        metadata = {**change.get("metadata", {}), "resourceVersion": seen["metadata"]["resourceVersion"]}
        return self.request("PATCH", f"{path}?fieldManager={MANAGER}", {**change, "metadata": metadata})


def annotations_of(item: Object) -> dict[str, str]:
    return dict(item["metadata"].get("annotations") or {})


def condition(item: Object, kind: str) -> Object:
    found = (each for each in item.get("status", {}).get("conditions") or () if each["type"] == kind)
    return dict(next(found, {}))
