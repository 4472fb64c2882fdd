"""What the controller can ask of a host. It calls these functions by name, through the module _host."""

from __future__ import annotations

import base64
import socket
import time
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Dict

from ..rules.config.sources import Sources
from ..rules.findings import Finding, hold
from ..rules.hosts import etcd as etcd_rules
from ..rules.hosts.backups import Backup
from ..rules.hosts.hosts import Rollback
from ..rules.proofs.proofs import Order
from ..rules.releases.versions import Version
from ..rules.starts.starts import Questions
from . import (
    backup,
    config_files,
    etcd,
    images,
    inspection,
    journal,
    reboots,
    reports,
    restart,
    rollback,
    runtime,
    same_release,
    staging,
    system,
    watchdog,
    worker,
)
from . import charts as chart_files
from . import empty_dirs as pod_folders
from . import facts as host_facts
from . import logs as log_files
from . import probe as probe_pod
from . import start_conditions as conditions
from .installation import Installation
from .restart import Request
from .swap import Swap

Answer = Dict[str, Any]
PIECE = 16 << 20


@dataclass(frozen=True)
class ThisHost:
    installed: Installation
    sources: Sources
    questions: dict[str, Any]


def facts(host: ThisHost) -> Answer:
    return {"host": asdict(host_facts.describe(host.installed))}


def inspect(host: ThisHost, *, asks_os: bool) -> Answer:
    found = {**asdict(inspection.read(host.installed)), "asks_reboot": reboots.asked() if asks_os else ""}
    return {"host": found, **certificates(host)}


def certificates(host: ThisHost) -> Answer:
    return {"certificates": host_facts.certificate_files(host.installed), "time": time.time()}


def start_conditions(host: ThisHost) -> Answer:
    found = conditions.read(host.installed, Questions(**host.questions))
    return {"sources": asdict(host.sources), "conditions": asdict(found)}


def read_files(host: ThisHost, *, paths: list[str], questions: dict[str, Any]) -> Answer:
    """What a change of these files would meet. `questions` are those of the configuration as it would be."""
    found = conditions.read(host.installed, Questions(**questions))
    files = config_files.read(host.installed, map(Path, paths))
    defaults = {"node-name": socket.gethostname(), "node-ip": host_facts.default_address()}
    return {"files": files, "conditions": asdict(found), "defaults": defaults}


def empty_dirs(host: ThisHost) -> Answer:
    return {"contents": pod_folders.read(host.installed)}


def etcd_gate(host: ThisHost) -> Answer:
    if member := etcd.member(host.installed):
        hold([etcd_rules.cannot_spare(host.installed.node_name, etcd.with_peers(host.installed, member))])
    return {}


def stage(
    host: ThisHost, *, target: Version, sums: dict[str, str], run: str, channel: str, uploads: str, will_run: bool
) -> Answer:
    """Name the files to upload, or take them in from `uploads`. Either way prepare the release once all are here.

    An agent that sits a hop out does not run its release, and needs only the images.
    """
    staging.require_writable(host.installed)
    place = staging.Staging(host.installed, target)
    with journal.alone("store"):
        if uploads:
            place.receive(Path(uploads), sums)
        elif run:
            # Not with the uploads: a holder may have lost the lock during so long a copy.
            journal.admit(run)
        missing = [] if uploads else place.missing(sums)
        changed = not missing and (place.prepare(sums) or bool(uploads))
        if not missing:
            Swap(host.installed, target).keep_old_files()
        if not missing and will_run:
            place.unpack_for_start()
        if not missing and channel:
            place.stand_for(channel)
    return {"missing": missing, "changed": changed}


def pull(host: ThisHost, *, target: Version, names: list[str], will_run: bool) -> Answer:
    pulled, failures = images.pull(host.installed, names, target)
    if will_run:
        with journal.alone("store"):
            runtime.stage(host.installed, target)
    return {"changed": pulled, "failures": [asdict(each) for each in failures]}


def tidy(host: ThisHost, *, target: Version, origin: Version) -> Answer:
    staging.Staging(host.installed, target).tidy(origin)
    return {}


def set_archives_aside(host: ThisHost, *, release: Version) -> Answer:
    Swap(host.installed, release).set_old_archives_aside()
    return {}


def back_up(host: ThisHost, *, wanted: Backup, run: str) -> Answer:
    with journal.alone("store"):
        journal.require_admitted(run)
        return {"backup": asdict(backup.take(host.installed, wanted))}


def read_backup(host: ThisHost, *, backup_id: str, file_name: str, offset: int) -> Answer:
    with (host.installed.store / backup.FOLDER / backup_id / file_name).open("rb") as file:
        file.seek(offset)
        return {"piece": base64.b64encode(file.read(PIECE)).decode(), "ends": not file.read(1)}


def admit(_host: ThisHost, *, run: str) -> Answer:
    journal.admit(run)
    return {}


def order_restart(host: ThisHost, *, request: Request, reboot_id: str) -> Answer:
    """With the id of a rolling reboot, the host keeps its release."""
    if reboot_id:
        return {"changed": same_release.order(host.installed, request, reboot_id)}
    return {"changed": restart.order(host.installed, request)}


def order_configuration(host: ThisHost, *, request: Request, files: dict[str, str | None]) -> Answer:
    """`files` are in base64, by path. Those without content are removed."""
    wanted = {path: None if text is None else base64.b64decode(text) for path, text in files.items()}
    same_release.order_configuration(host.installed, request, wanted)
    return {"changed": True}


def order_renewal(host: ThisHost, *, request: Request, rotation_id: str) -> Answer:
    same_release.order_renewal(host.installed, request, rotation_id)
    return {"changed": True}


def accept_configuration(host: ThisHost) -> Answer:
    with journal.alone("order"):
        config_files.accept(host.installed)
    return {}


def protect_files(host: ThisHost, *, paths: list[str]) -> Answer:
    with journal.alone("order"):
        config_files.protect(host.installed, map(Path, paths))
    return {}


def hand_over_leadership(host: ThisHost) -> Answer:
    etcd.hand_over_leadership(host.installed)
    return {}


def await_restart(host: ThisHost, *, target: Version, is_revert: bool) -> Answer:
    done = restart.require_done(host.installed, target, is_revert=is_revert)
    image = probe_pod.pause_image(host.installed)
    notes = [each for each in done.findings if not Finding(**each).blocks]
    return {"notes": notes, "attempt": done.attempt, "rebooted": done.has_rebooted, "pause_image": image}


def settle(host: ThisHost, *, target: Version) -> Answer:
    restart.settle(host.installed, target)
    last, up_seconds = journal.last_restart(), system.crashes_and_uptime(system.unit(host.installed.unit))[1]
    return {"boot_id": system.boot_id(), "rebooted": bool(last and last.has_rebooted), "up_seconds": up_seconds}


def give_up(host: ThisHost) -> Answer:
    restart.give_up(host.installed)
    return {}


def revert(host: ThisHost, *, request: Request) -> Answer:
    return {"release": restart.revert(host.installed, request)}


def probe(_host: ThisHost, *, order: Order) -> Answer:
    return {"outcomes": {check: asdict(each) for check, each in probe_pod.check(order).items()}}


def answer_probe(_host: ThisHost, *, order: Order) -> Answer:
    return {"answers": probe_pod.answer(order)}


def fail_proof(host: ThisHost) -> Answer:
    restart.fail_proof(host.installed)
    return {}


def heartbeat(_host: ThisHost) -> Answer:
    return {"heartbeat": system.text_of(journal.HEARTBEAT)}


def charts(host: ThisHost) -> Answer:
    enabled, packaged = chart_files.enabled(host.installed), chart_files.packaged(host.installed)
    return {"charts": list(map(asdict, enabled)), "manifests": list(map(asdict, packaged))}


def check_backup(host: ThisHost, *, backup_id: str) -> Answer:
    rollback.check_restorer(host.installed, backup_id)
    return {}


def begin_rollback(host: ThisHost, *, wanted: Rollback, earlier_id: str, run: str) -> Answer:
    return {"changed": rollback.begin(host.installed, wanted, earlier_id, run)}


def roll_back(host: ThisHost, *, state: str, attempt: str, run: str) -> Answer:
    record = rollback.reach(host.installed, state, attempt, run)
    if state == Rollback.STARTED:
        restart.require_running(host.installed, Version.parse(record.release))
    changed, image = record.attempt == attempt, probe_pod.pause_image(host.installed)
    return {"changed": changed, "notes": record.findings if changed else [], "pause_image": image}


def close_rollback(host: ThisHost, *, run: str) -> Answer:
    rollback.close(host.installed, run)
    return {}


def logs(host: ThisHost) -> Answer:
    found = log_files.collect(host.installed, host.installed.unit, worker.UNIT, watchdog.UNIT)
    return {"logs": {**found, "service": log_files.journal(host.installed.unit)}, **start_conditions(host)}


def keep_report(_host: ThisHost, *, folder_name: str, texts: dict[str, str]) -> Answer:
    return {"folder": str(reports.keep(folder_name, texts))}
