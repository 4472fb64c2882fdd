"""What the controller can ask of a host."""

from __future__ import annotations

import base64
import os
import socket
import time
from dataclasses import asdict
from pathlib import Path
from typing import Any, Callable, Dict, Mapping

from ..rules.findings import Failure, Finding, NotYet, hold
from ..rules.hosts import etcd as etcd_rules
from ..rules.hosts import services
from ..rules.hosts.backups import Backup
from ..rules.hosts.hosts import Rollback
from ..rules.inputs import reboot_modes
from ..rules.proofs.proofs import Order
from ..rules.releases.versions import Version
from ..rules.starts.starts import Questions
from . import (
    backup,
    charts,
    detection,
    empty_dirs,
    errors,
    etcd,
    facts,
    images,
    inspection,
    journal,
    logs,
    probe,
    reboots,
    reports,
    restart,
    rollback,
    staging,
    start_conditions,
    start_progress,
    system,
    watchdog,
    worker,
)
from .installation import Installation
from .swap import Swap

Answer = Dict[str, Any]
Arguments = Mapping[str, Any]
# One call waits this long on the host. The controller then prints its progress, checks the lock and calls again.
PATIENCE_SECONDS = 8
PIECE = 16 << 20


def _facts(installed: Installation, _arguments: Arguments) -> Answer:
    return {"host": asdict(facts.describe(installed))}


def _inspect(installed: Installation, arguments: Arguments) -> Answer:
    asks = reboots.asked() if arguments["reboot"] == reboot_modes.IF_REQUIRED else ""
    return {"host": {**asdict(inspection.read(installed)), "asks_reboot": asks}}


def _start_conditions(installed: Installation, arguments: Arguments) -> Answer:
    conditions = start_conditions.read(installed, Questions(**arguments["known"]["questions"]))
    return {"sources": asdict(detection.find().sources), "conditions": asdict(conditions)}


def _empty_dirs(installed: Installation, _arguments: Arguments) -> Answer:
    return {"contents": empty_dirs.read(installed)}


def _etcd_gate(installed: Installation, _arguments: Arguments) -> Answer:
    member = etcd.member(installed)
    if member:
        hold([etcd_rules.cannot_spare(installed.node_name, etcd.with_peers(installed, member))])
    return {}


def _stage(installed: Installation, arguments: Arguments) -> Answer:
    """Name the files to upload, or take them in. Either way prepare the release once all are here."""
    staging.require_writable(installed)
    target, files = Version.parse(arguments["version"]), arguments["files"]
    place = staging.Staging(installed, target)
    with journal.alone("store"):
        if arguments["uploads"]:
            place.receive(Path(arguments["uploads"]), files)
        elif arguments["run"]:
            # Not with the uploads: a holder may have lost the lock during so long a copy.
            journal.admit(arguments["run"])
        missing = [] if arguments["uploads"] else place.missing(files)
        changed = not missing and (place.prepare(files) or bool(arguments["uploads"]))
        if not missing:
            Swap(installed, target).keep_old_files()
        if not missing and arguments["name"]:
            place.stand_for(arguments["name"])
    return {"missing": missing, "changed": changed}


def _back_up(installed: Installation, arguments: Arguments) -> Answer:
    with journal.alone("store"):
        journal.require_admitted(arguments["run"])
        return {"backup": asdict(backup.take(installed, Backup(**arguments["record"])))}


def _read_backup(installed: Installation, arguments: Arguments) -> Answer:
    with (installed.store / backup.FOLDER / arguments["name"]).open("rb") as file:
        file.seek(arguments["offset"])
        return {"piece": base64.b64encode(file.read(PIECE)).decode(), "ends": not file.read(1)}


def _pull(installed: Installation, arguments: Arguments) -> Answer:
    pulled, failures = images.pull(installed, arguments["images"], Version.parse(arguments["version"]))
    return {"changed": pulled, "failures": [asdict(each) for each in failures]}


def _request(arguments: Arguments) -> restart.Request:
    options = (arguments[name] for name in ("attempt", "run", "reboot", "keep_pods", "timeout"))
    return restart.Request(Version.parse(arguments["version"]), *options)


def _order_restart(installed: Installation, arguments: Arguments) -> Answer:
    if arguments["name"]:
        return {"changed": restart.order_same(installed, _request(arguments), arguments["name"])}
    return {"changed": restart.order(installed, _request(arguments))}


def _admit(_installed: Installation, arguments: Arguments) -> Answer:
    journal.admit(arguments["run"])
    return {}


def _await_restart(installed: Installation, arguments: Arguments) -> Answer:
    done = restart.require_done(installed, Version.parse(arguments["version"]))
    image = probe.pause_image(installed)
    notes = [each for each in done.findings if not Finding(**each).blocks]
    return {"notes": notes, "attempt": done.attempt, "rebooted": done.has_rebooted, "pause_image": image}


def _settle(installed: Installation, arguments: Arguments) -> Answer:
    restart.settle(installed, Version.parse(arguments["version"]))
    last = journal.last_restart()
    up_seconds = system.crashes_and_uptime(system.unit(installed.unit))[1]
    return {"boot_id": system.boot_id(), "rebooted": bool(last and last.has_rebooted), "up_seconds": up_seconds}


def _probe(_installed: Installation, arguments: Arguments) -> Answer:
    return {"outcomes": {check: asdict(each) for check, each in probe.check(Order(**arguments["probe"])).items()}}


def _answer_probe(_installed: Installation, arguments: Arguments) -> Answer:
    return {"answers": probe.answer(Order(**arguments["probe"]))}


def _fail_proof(installed: Installation, _arguments: Arguments) -> Answer:
    restart.fail_proof(installed)
    return {}


def _revert(installed: Installation, arguments: Arguments) -> Answer:
    return {"release": restart.revert(installed, _request(arguments))}


def _check_restorer(installed: Installation, arguments: Arguments) -> Answer:
    rollback.check_restorer(installed, arguments["name"])
    return {}


def _begin_rollback(installed: Installation, arguments: Arguments) -> Answer:
    return {"changed": rollback.begin(installed, Rollback(**arguments["record"]), arguments["name"], arguments["run"])}


def _heartbeat(*_: object) -> Answer:
    return {"heartbeat": system.text_of(journal.HEARTBEAT)}


def _roll_back(installed: Installation, arguments: Arguments) -> Answer:
    record = rollback.reach(installed, arguments["name"], arguments["attempt"], arguments["run"])
    if arguments["name"] == Rollback.STARTED:
        restart.require_running(installed, Version.parse(record.release))
    changed = record.attempt == arguments["attempt"]
    return {
        "changed": changed,
        "notes": record.findings if changed else [],
        "pause_image": probe.pause_image(installed),
    }


def _close_rollback(installed: Installation, arguments: Arguments) -> Answer:
    rollback.close(installed, arguments["run"])
    return {}


def _logs(installed: Installation, arguments: Arguments) -> Answer:
    found = logs.collect(installed, installed.unit, worker.UNIT, watchdog.UNIT)
    return {"logs": {**found, "service": logs.journal(installed.unit)}, **_start_conditions(installed, arguments)}


def _keep_report(_installed: Installation, arguments: Arguments) -> Answer:
    return {"folder": str(reports.keep(arguments["name"], arguments["files"]))}


def _give_up(installed: Installation, _arguments: Arguments) -> Answer:
    restart.give_up(installed)
    return {}


def _charts(installed: Installation, _arguments: Arguments) -> Answer:
    enabled, packaged = charts.enabled(installed), charts.packaged(installed)
    return {"charts": list(map(asdict, enabled)), "manifests": list(map(asdict, packaged))}


def _tidy(installed: Installation, arguments: Arguments) -> Answer:
    staging.Staging(installed, Version.parse(arguments["version"])).tidy()
    return {"changed": True}


OPERATIONS: dict[str, Callable[[Installation, Arguments], Answer]] = {
    "facts": _facts,
    "inspect": _inspect,
    "start_conditions": _start_conditions,
    "empty_dirs": _empty_dirs,
    "etcd_gate": _etcd_gate,
    "stage": _stage,
    "pull": _pull,
    "back_up": _back_up,
    "read_backup": _read_backup,
    "admit": _admit,
    "order_restart": _order_restart,
    "await_restart": _await_restart,
    "settle": _settle,
    "probe": _probe,
    "answer_probe": _answer_probe,
    "fail_proof": _fail_proof,
    "give_up": _give_up,
    "revert": _revert,
    "heartbeat": _heartbeat,
    "charts": _charts,
    "tidy": _tidy,
    "check_restorer": _check_restorer,
    "begin_rollback": _begin_rollback,
    "roll_back": _roll_back,
    "close_rollback": _close_rollback,
    "logs": _logs,
    "keep_report": _keep_report,
}


def _patiently(installed: Installation, arguments: Arguments) -> Answer:
    deadline = time.monotonic() + PATIENCE_SECONDS
    while True:
        try:
            return OPERATIONS[arguments["operation"]](installed, arguments)
        except NotYet as trouble:
            if time.monotonic() > deadline:
                is_starting = trouble.findings[0].id == services.NOT_STARTED
                return {"not_yet": trouble.as_data(), "progress": start_progress.read(installed) if is_starting else {}}
        time.sleep(0.2)


def _perform(arguments: Arguments) -> Answer:
    """Only the controller can read YAML. It sends what it has read with each call, and hears when that is stale."""
    if os.geteuid() != 0:
        raise Failure(Finding("not-root", "become", "This needs root.", "set `become: true`, or pass --become."))
    service = detection.find()
    if arguments["operation"] == "sources":
        return {"sources": asdict(service.sources)}
    if arguments["known"]["fingerprint"] != service.sources.fingerprint:
        return {"stale": True}
    if arguments["heartbeat"]:
        journal.show_life(arguments["heartbeat"])
    return _patiently(service.installation(arguments["known"]["settings"]), arguments)


def perform(arguments: Arguments) -> Answer:
    os.umask(0o022)
    try:
        return _perform(arguments)
    except Failure as trouble:
        return {"refusal": trouble.as_data()}
    except Exception as error:  # noqa: BLE001 (every error gets a readable reason)
        problem = f"On {socket.gethostname()}, the operation {arguments['operation']} failed: {errors.reason(error)}."
        return {"refusal": [asdict(Finding("host-error", arguments["operation"], problem))]}
