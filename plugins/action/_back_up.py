"""Saves a server's datastore and token, and copies them to the controller."""

from __future__ import annotations

import base64
import hashlib
import os
import re
from dataclasses import replace
from functools import partial
from pathlib import Path

from ..module_utils.cluster import nodes
from ..module_utils.cluster.api import now
from ..module_utils.host import operations
from ..module_utils.rules import quantities
from ..module_utils.rules.findings import RERUN, Failure, Finding
from ..module_utils.rules.hosts.backups import Backup
from ..plugin_utils.actions import Result, action
from ..plugin_utils.steps import play_hosts, report_files
from ..plugin_utils.task import Task
from ..plugin_utils.terminal import say


def _take(task: Task) -> Backup:
    run, target = task.run, task.run.hop.release
    live = task.waiter.until("reading the Nodes", lambda: nodes.every(task.api))
    # The plan is from before the lock. If another run has been at work since, this is no longer the old datastore.
    planned = {entry.node: entry.before for entry in run.entries}
    if any(node.is_server and node.version != planned.get(node.name) for node in live):
        problem = "Another run has upgraded a server since this one made its plan."
        raise Failure(Finding("lock-lost", "cluster", problem, f"{RERUN}."))
    releases = {node.name: node.version for node in live} | {x.node: x.settled for x in run.hosts() if x.settled}
    addresses = {host.node: [host.name, *host.addresses] for host in run.hosts() if host.is_server}
    name = re.sub("[-:]", "", (run.plan.read().hop_started or run.setup.read().started)[:19]) + "Z"
    wanted = Backup(name, f"{now()[:19]}Z", str(target), releases, addresses, bool(run.plan.read().longhorn))
    wanted = replace(wanted, destination=run.settings.version)
    # Only staging tells a host which run holds the lock, and a server that runs the target already is not staged.
    known_as = run.id if any(entry.staged and entry.host == task.remote.name for entry in run.entries) else ""
    take = partial(task.remote.call, operations.back_up, wanted=wanted, run=known_as)
    return Backup(**task.waiter.until("backing up", take, task.settings.gate_timeout)["backup"])


def _fetch_file(task: Task, backup: Backup, path: Path) -> None:
    draft, digest, ends = path.with_name(f".{path.name}"), hashlib.sha256(), False
    with os.fdopen(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), "wb") as file:
        while not ends:
            read = partial(
                task.remote.call, operations.read_backup, backup_id=backup.id, file_name=path.name, offset=file.tell()
            )
            answer = task.waiter.until(f"fetching {path.name}", read)
            piece, ends = base64.b64decode(answer["piece"]), answer["ends"]
            file.write(piece)
            digest.update(piece)
        file.flush()
        os.fsync(file.fileno())
    if backup.sums.get(path.name) not in (None, digest.hexdigest()):
        draft.unlink()
        problem = f"The copy of {path.name} differs from what was saved in {backup.folder}."
        raise Failure(Finding("backup-damaged", str(path), problem, f"check that disk, then {RERUN}."))
    draft.replace(path)


def _fetch(task: Task, backup: Backup) -> None:
    folder = Path(task.run.setup.read().backup_dir, backup.id)
    try:
        folder.mkdir(mode=0o700, exist_ok=True)
        # Each server's snapshot differs, and the files of a copy that was cut off may be another's.
        if not (folder / backup.files[-1]).exists():
            for name in backup.files:
                _fetch_file(task, backup, folder / name)
            task.changed = True
    except OSError as error:
        raise report_files.unwritable("evenkeel_backup_dir", folder, error) from error
    task.run.backups.add({**backup.place("controller"), "folder": str(folder)})
    say(f"The backup is also in {folder}")


def back_up(task: Task) -> Result:
    run, host = task.run, task.run.host(task.remote.name)
    task.waiter.subject = host.node
    task.keep_lock(check_now=False)
    task.changed = host.name in run.plan.read().to_back_up
    backup = _take(task) if task.changed else host.inspection.backup
    if backup:
        run.backups.add(backup.place(host.name))
        age = f"{quantities.show(backup.size)}, checked" if task.changed else f"from before {backup.target}"
        say(f"{host.node}: the backup is in {backup.folder} ({age})")
        if run.setup.read().backup_dir and host.name == play_hosts.backup_holders(run)[0]:
            _fetch(task, backup)
    return {"changed": task.changed}


ActionModule = action(back_up, "backup")
