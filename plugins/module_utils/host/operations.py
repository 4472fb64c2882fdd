"""What the controller can ask of a host."""

from __future__ import annotations

import os
import tarfile
import time
from dataclasses import asdict
from pathlib import Path
from typing import Any, Callable, Dict, Mapping

from ..rules import etcd as etcd_rules
from ..rules.findings import Failure, Finding, NotYet, hold
from ..rules.versions import Version
from . import charts, etcd, facts, images, installation, journal, restart, staging
from .installation import Installation

Answer = Dict[str, Any]
Arguments = Mapping[str, Any]
# One call waits this long on the host. The controller then prints its progress, checks the lock and calls again.
PATIENCE_SECONDS = 8


def _facts(installed: Installation, _: Arguments) -> Answer:
    return {"host": asdict(facts.read(installed))}


def _etcd_gate(installed: Installation, _: Arguments) -> Answer:
    member = etcd.member(installed.data)
    hold([etcd_rules.cannot_spare(installed.node_name, member) if member else None])
    return {}


def _stage(installed: Installation, arguments: Arguments) -> Answer:
    """Name the files to upload, or take them in. Either way prepare the release once all are here."""
    staging.require_writable(installed)
    if arguments["run"]:
        journal.admit(arguments["run"])
    place, files = staging.Staging(installed, Version.parse(arguments["version"])), arguments["files"]
    if arguments["uploads"]:
        place.receive(Path(arguments["uploads"]), files)
    missing = [] if arguments["uploads"] else place.missing(files)
    return {"missing": missing, "changed": not missing and (place.prepare(files) or bool(arguments["uploads"]))}


def _pull(installed: Installation, arguments: Arguments) -> Answer:
    pulled, failures = images.pull(installed, arguments["images"], Version.parse(arguments["version"]))
    return {"changed": pulled, "failures": [asdict(each) for each in failures]}


def _order_restart(installed: Installation, arguments: Arguments) -> Answer:
    target = Version.parse(arguments["version"])
    return {"changed": restart.order(installed, target, arguments["attempt"], arguments["run"])}


def _await_restart(installed: Installation, arguments: Arguments) -> Answer:
    done = restart.require_done(installed, Version.parse(arguments["version"]))
    return {"notes": done.findings, "attempt": done.attempt}


def _settle(installed: Installation, arguments: Arguments) -> Answer:
    restart.settle(installed, Version.parse(arguments["version"]))
    return {}


def _give_up(installed: Installation, _: Arguments) -> Answer:
    return {"log": restart.give_up(installed)}


def _charts(installed: Installation, _: Arguments) -> Answer:
    return {"charts": [asdict(each) for each in charts.enabled(installed)]}


def _tidy(installed: Installation, arguments: Arguments) -> Answer:
    staging.Staging(installed, Version.parse(arguments["version"])).tidy()
    return {"changed": True}


OPERATIONS: dict[str, Callable[[Installation, Arguments], Answer]] = {
    "facts": _facts,
    "etcd_gate": _etcd_gate,
    "stage": _stage,
    "pull": _pull,
    "order_restart": _order_restart,
    "await_restart": _await_restart,
    "settle": _settle,
    "give_up": _give_up,
    "charts": _charts,
    "tidy": _tidy,
}


def _patiently(arguments: Arguments) -> Answer:
    if os.geteuid() != 0:
        raise Failure(Finding("not-root", "become", "This needs root.", "set `become: true`, or pass --become."))
    installed, deadline = installation.find(), time.monotonic() + PATIENCE_SECONDS
    while True:
        try:
            return OPERATIONS[arguments["operation"]](installed, arguments)
        except NotYet:
            if time.monotonic() > deadline:
                raise
        time.sleep(0.4)


def perform(arguments: Arguments) -> Answer:
    os.umask(0o022)
    try:
        return _patiently(arguments)
    except NotYet as trouble:
        return {"not_yet": trouble.as_data()}
    except Failure as trouble:
        return {"refusal": trouble.as_data()}
    except (OSError, EOFError, tarfile.TarError) as error:
        return {"refusal": [asdict(Finding("host-error", arguments["operation"], f"{error}."))]}
