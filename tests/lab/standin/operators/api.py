"""The stand-ins' way to the API: one kept connection for each thread, to any server that answers."""

from __future__ import annotations

import http.client
import json
import threading
from http import HTTPStatus
from typing import Any

from labkit import kube
from labkit.places import HARM, servers

Object = dict[str, Any]
_kept = threading.local()


def call(method: str, path: str, body: Object | None = None) -> Any:
    """None if there is no such object. APPLY is a server-side apply."""
    kind = {"PATCH": "merge-patch+json", "APPLY": "apply-patch+yaml"}.get(method, "json")
    if method == "APPLY":
        method, path = "PATCH", f"{path}?fieldManager=stand-in&force=true"
    for server in [None, *servers()]:
        if server:
            _kept.connection = http.client.HTTPSConnection(server.address, 6443, timeout=5, context=kube.tls())
        try:
            _kept.connection.request(method, path, body and json.dumps(body), {"Content-Type": f"application/{kind}"})
            answer = _kept.connection.getresponse()
            data = answer.read()
        except (AttributeError, OSError, http.client.HTTPException):
            continue
        if answer.status == HTTPStatus.NOT_FOUND and method != "POST":
            return None
        if answer.status >= HTTPStatus.BAD_REQUEST:
            raise OSError(f"{method} {path}: {answer.status} {data[:400]!r}")
        return json.loads(data)
    raise OSError("no server answers")


def by_name(path: str) -> dict[str, Object]:
    return {item["metadata"]["name"]: item for item in items(path)}


def items(path: str) -> list[Object]:
    answer = call("GET", path)
    if answer is None:
        raise OSError(f"{path} is not served")
    return list(answer["items"])


def is_live(item: Object | None) -> bool:
    """For a Node or a pod."""
    return item is not None and "deletionTimestamp" not in item["metadata"] and kube.is_ready(item)


def has_ended(item: Object) -> bool:
    return item.get("status", {}).get("phase") in ("Succeeded", "Failed")


def owned_by(item: Object) -> list[Object]:
    names = {key: item["metadata"][key] for key in ("name", "uid")}
    return [{"apiVersion": item["apiVersion"], "kind": item["kind"], "controller": True, **names}]


def harm(text: str) -> None:
    """Tell the observer."""
    with HARM.open("a") as file:
        print(text, file=file)
