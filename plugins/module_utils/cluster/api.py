"""Requests to the Kubernetes API. Each tries every route once; the caller's wait does the retrying."""

from __future__ import annotations

import json
from datetime import datetime, timezone
from http import HTTPStatus
from typing import Any, Dict, Iterator, Sequence
from urllib.parse import urlencode

import urllib3

from ..rules.findings import Failure, Finding, NotYet
from .access import Credentials, Route

Object = Dict[str, Any]
MANAGER = "evenkeel"
PAGE = 500
TIMEOUT = urllib3.Timeout(connect=3, read=15)
PASSING = (HTTPStatus.CONFLICT, HTTPStatus.GONE, HTTPStatus.TOO_MANY_REQUESTS, HTTPStatus.INTERNAL_SERVER_ERROR)


class Refused(Failure):
    def __init__(self, status: int, request: str, message: str) -> None:
        super().__init__(Finding("api-refused", request, f"The API answered {request} with {status}: {message}"))
        self.status, self.message = status, message


class Busy(NotYet):
    """A conflict, throttling or a server error: the same request may work in a moment."""

    def __init__(self, status: int, request: str, message: str) -> None:
        super().__init__(Finding("api-error", request, f"The API answered {request} with {status}: {message}"))
        self.status, self.message = status, message


def now() -> str:
    return datetime.now(timezone.utc).strftime("%Y-%m-%dT%H:%M:%S.%fZ")


def _message(data: bytes) -> str:
    try:
        return str(json.loads(data)["message"])
    except (ValueError, KeyError, TypeError):
        return data[:200].decode(errors="replace").strip()


def _reason(error: urllib3.exceptions.HTTPError) -> str:
    if isinstance(error, urllib3.exceptions.NewConnectionError):
        return str(error).rpartition("] ")[2]
    return "no answer in time" if isinstance(error, urllib3.exceptions.TimeoutError) else str(error)


class Api:
    def __init__(self, credentials: Credentials, routes: Sequence[Route]) -> None:
        self._credentials = credentials
        self._routes = list(routes)

    def _send(self, method: str, path: str, body: Object | None) -> Any:
        kind = "application/merge-patch+json" if method == "PATCH" else "application/json"
        headers = {"Accept": "application/json", "Content-Type": kind, "User-Agent": MANAGER}
        headers.update(self._credentials.headers())
        content = None if body is None else json.dumps(body)
        problems = []
        for route in self._routes:
            try:
                answer = route.pool.request(
                    method, route.url + path, body=content, headers=headers, timeout=TIMEOUT, retries=False
                )
            except urllib3.exceptions.HTTPError as error:
                problems.append(f"{route.url}: {_reason(error)}")
                continue
            if answer.status >= HTTPStatus.INTERNAL_SERVER_ERROR:
                self._routes = [*(other for other in self._routes if other is not route), route]
                if answer.status > HTTPStatus.INTERNAL_SERVER_ERROR:
                    problems.append(f"{route.url}: {answer.status} {_message(answer.data)}")
                    continue
            else:
                self._routes = [route, *(other for other in self._routes if other is not route)]
            return answer
        problem = f"The Kubernetes API does not answer ({'; '.join(problems)})."
        if all("CERTIFICATE_VERIFY_FAILED" in each for each in problems):
            raise Failure(Finding("api-unreachable", "api", problem, "use a kubeconfig that belongs to this cluster."))
        remedy = "check that a server is running, and that the controller can reach its port 6443."
        raise NotYet(Finding("api-unreachable", "api", problem, remedy))

    def request(self, method: str, path: str, body: Object | None = None) -> Object:
        answer = self._send(method, path, body)
        request = f"{method} {path.partition('?')[0]}"
        if answer.status >= HTTPStatus.MULTIPLE_CHOICES:
            raise (Busy if answer.status in PASSING else Refused)(answer.status, request, _message(answer.data))
        try:
            return dict(json.loads(answer.data))
        except (ValueError, TypeError) as error:
            raise Busy(answer.status, request, "something that is not a Kubernetes object") from error

    def find(self, path: str) -> Object | None:
        """Only a 404 means that the object is absent."""
        try:
            return self.request("GET", path)
        except Refused as error:
            if error.status == HTTPStatus.NOT_FOUND:
                return None
            raise

    def items(self, path: str, **selectors: str) -> Iterator[Object]:
        query = {"limit": str(PAGE), **selectors}
        while True:
            page = self.request("GET", f"{path}?{urlencode(query)}")
            yield from page["items"] or ()
            if not page["metadata"].get("continue"):
                return
            query["continue"] = page["metadata"]["continue"]

    def patch(self, path: str, seen: Object, change: Object) -> Object:
        """Change the object only if it is still as it was seen."""
        metadata = {**change.get("metadata", {}), "resourceVersion": seen["metadata"]["resourceVersion"]}
        return self.request("PATCH", f"{path}?fieldManager={MANAGER}", {**change, "metadata": metadata})


def annotations(item: Object) -> dict[str, str]:
    return dict(item["metadata"].get("annotations") or {})


def condition(item: Object, kind: str) -> Object:
    found = (each for each in item.get("status", {}).get("conditions") or () if each["type"] == kind)
    return dict(next(found, {}))
