"""This host's part in upstream's way back: stop and reinstall; then restore or rejoin, and start."""

from __future__ import annotations

import shutil
import subprocess
from dataclasses import asdict
from pathlib import Path

from ..rules.findings import RERUN, Failure, Finding
from ..rules.hosts import backups
from ..rules.hosts.hosts import Rollback
from ..rules.releases.versions import Version
from . import backup, errors, journal, killall, logs, previous, staged_archives, system
from .installation import Installation

RESET_SECONDS = 3600


def _set_aside(installed: Installation, record: Rollback, paths: list[Path], last: str) -> None:
    """Upstream's manual deletes server/db. That would take the user's own snapshots, and the only newer data.

    Once `last` is aside, whatever is in its place has come from the restored cluster.
    """
    aside = installed.db / f"{installed.datastore}-old-{record.id[:8]}"
    aside.mkdir(mode=0o700, exist_ok=True)
    for path in [] if (aside / last).exists() else sorted(paths, key=lambda path: path.name == last):
        shutil.move(str(path), aside / path.name)
        system.sync(path.parent)
    system.sync(aside)


def _reset_etcd(installed: Installation, snapshot: Path) -> None:
    flag = installed.db / "reset-flag"
    # A reset that was cut off leaves the flag, which bars the next, and may have moved the member's folder.
    flag.unlink(missing_ok=True)
    (installed.db / "etcd").mkdir(mode=0o700, exist_ok=True)
    # Flags outrank the configuration, where `server` would bar a reset and S3 would hide the local file.
    options = ["--cluster-reset", f"--cluster-reset-restore-path={snapshot}", "--etcd-s3=false", "--server="]
    command = [str(installed.program), "server", *installed.arguments, *options]
    # Not a pipe: the containerd and kubelet that it leaves behind would hold that open.
    with logs.RESET_LOG.open("wb") as log:
        reset = system.start(command, (subprocess.DEVNULL, log, log), **installed.variables)
    try:
        reset.wait(RESET_SECONDS)
    except subprocess.TimeoutExpired:
        reset.kill()
    killall.run(installed)
    if reset.returncode != 0 or not flag.exists():
        raise Failure(Finding("restore-failed", str(snapshot), "The restore failed.", f"fix the cause, then {RERUN}."))


def _restore(installed: Installation, record: Rollback) -> None:
    if record.restorer != installed.node_name:
        if installed.datastore == backups.ETCD:
            _set_aside(installed, record, list(installed.db.glob("etcd/*")), "member")
    elif installed.datastore in backups.FILES:
        file = Path(backup.restorable(installed, record.backup).folder, backups.FILES[installed.datastore])
        if installed.datastore == backups.ETCD:
            _reset_etcd(installed, file)
        else:
            _set_aside(installed, record, list(installed.db.glob("state.db*")), file.name)
            for path in installed.db.glob("state.db*"):
                path.unlink()
            shutil.copy(file, installed.db)
            system.sync(installed.db / file.name)


def _stop(installed: Installation, record: Rollback) -> None:
    release = Version.parse(record.release)
    previous.prepare(installed, release)
    record.findings += map(asdict, killall.run(installed))
    record.findings += map(asdict, previous.install(installed, release))
    # The add-ons return to the servers' release, so an agent that was waiting for a later hop keeps their images.
    servers_release = max(release, Version.find(record.servers_release) or release)
    staged_archives.put_hops_in_place(installed, release, servers_release)
    previous.drop_newer(installed, servers_release)
    system.run(["systemctl", "daemon-reload"])
    journal.close()
    journal.advance(record, Rollback.STOPPED)


def _start(installed: Installation, record: Rollback) -> None:
    if not record.has_reached(Rollback.RESTORED):
        # A reboot since the stop has started the service on the data that is to go.
        killall.run(installed)
        journal.advance(record, Rollback.RESTORING)
        _restore(installed, record)
        journal.advance(record, Rollback.RESTORED)
    system.start_unit(installed.unit)
    journal.advance(record, Rollback.STARTED)


def main(installed: Installation) -> None:
    record = journal.rollback()
    if record is None:
        return
    try:
        (_start if record.has_reached(Rollback.STOPPED) else _stop)(installed, record)
    except Exception as error:  # noqa: BLE001 (the journal is the only way to tell of it)
        record.findings.append(asdict(errors.in_restart(error, f"the state '{record.state}'")))
        journal.advance(record, record.state)
