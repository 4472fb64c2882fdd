"""Carries out one call from the controller."""

from __future__ import annotations

import os
import socket
import time
from dataclasses import asdict
from typing import Any, Callable, Mapping

from ..rules.findings import Failure, Finding, NotYet
from ..rules.hosts import services
from ..rules.hosts.backups import Backup
from ..rules.hosts.hosts import Rollback
from ..rules.proofs.proofs import Order
from ..rules.releases.versions import Version
from . import detection, errors, journal, operations, start_progress
from .operations import Answer, ThisHost
from .restart import Request

# One call waits this long on the host. The controller then prints its progress, checks the lock and calls again.
PATIENCE_SECONDS = 8
# By an argument's annotation, what makes it from JSON again.
RECORDS: dict[str, Callable[..., object]] = {
    **{each.__name__: each for each in (Backup, Order, Rollback, Version)},
    "Request": lambda target, **rest: Request(Version(**target), **rest),
}


def _patiently(host: ThisHost, name: str, given: Mapping[str, Any]) -> Answer:
    operation: Callable[..., Answer] = getattr(operations, name)
    types = {key: RECORDS.get(annotation) for key, annotation in operation.__annotations__.items()}
    arguments = {key: make(**value) if (make := types[key]) else value for key, value in given.items()}
    deadline = time.monotonic() + PATIENCE_SECONDS
    while True:
        try:
            return operation(host, **arguments)
        except NotYet as trouble:
            if time.monotonic() > deadline:
                is_starting = trouble.findings[0].id == services.NOT_STARTED
                progress = start_progress.read(host.installed) if is_starting else {}
                return {"not_yet": trouble.as_data(), "progress": progress}
        time.sleep(0.2)


def _perform(operation: str, arguments: Mapping[str, Any], known: Mapping[str, Any], heartbeat: str) -> Answer:
    """Only the controller can read YAML. It sends what it has read with each call, and hears when that is stale."""
    if os.geteuid() != 0:
        raise Failure(Finding("not-root", "become", "This needs root.", "set `become: true`, or pass --become."))
    service = detection.find()
    if operation == "sources":
        return {"sources": asdict(service.sources)}
    if known["fingerprint"] != service.sources.fingerprint:
        return {"stale": True}
    if heartbeat:
        journal.show_life(heartbeat)
    host = ThisHost(service.installation(known["settings"]), service.sources, known["questions"])
    return _patiently(host, operation, arguments)


def perform(operation: str, arguments: Mapping[str, Any], known: Mapping[str, Any], heartbeat: str) -> Answer:
    os.umask(0o022)
    try:
        return _perform(operation, arguments, known, heartbeat)
    except Failure as trouble:
        return {"refusal": trouble.as_data()}
    except Exception as error:  # noqa: BLE001 (every error gets a readable reason)
        problem = f"On {socket.gethostname()}, the operation {operation} failed: {errors.reason(error)}."
        return {"refusal": [asdict(Finding("host-error", operation, problem))]}
