"""Backs up the datastore and the token, to DATA/evenkeel/backups/ID: a restore replaces server/db."""

from __future__ import annotations

import contextlib
import hashlib
import shutil
from dataclasses import asdict, replace
from pathlib import Path

from ..rules import formats
from ..rules.findings import RERUN, Failure, Finding, hold
from ..rules.hosts import backups
from ..rules.hosts import etcd as etcd_rules
from ..rules.hosts.backups import Backup
from . import etcd, system
from .installation import Installation

FOLDER = "backups"
KEPT = 2
DIGEST_SIZE, PAGE = 32, 512


def _damaged(path: Path, reason: str) -> Failure:
    remedy = f"check the disk and the datastore, then {RERUN}."
    return Failure(Finding("backup-damaged", str(path), f"The backup {path} is not whole: {reason}.", remedy))


def _check_snapshot(path: Path) -> None:
    """etcd ends the stream with the SHA-256 of the database, and a restore insists on it."""
    left, digest = path.stat().st_size - DIGEST_SIZE, hashlib.sha256()
    if left <= 0 or left % PAGE:
        raise _damaged(path, "it is cut off")
    with path.open("rb") as file:
        for start in range(0, left, 1 << 20):
            digest.update(file.read(min(1 << 20, left - start)))
        if file.read() != digest.digest():
            raise _damaged(path, "its checksum differs")


def _save_etcd(installed: Installation, path: Path) -> None:
    # A member without a quorum would hand out stale data.
    member = etcd.member(installed) or etcd_rules.Member("it has no data")
    hold([etcd_rules.unhealthy(installed.node_name, member)])
    with path.open("wb") as file:
        etcd.save_snapshot(installed.data, file)
    _check_snapshot(path)


def _save_sqlite(installed: Installation, path: Path) -> None:
    """SQLite's own copy is consistent while the server writes. A copy of the files is not."""
    import sqlite3  # noqa: PLC0415 (a minimal Python lacks it, and etcd does without)

    try:
        live = sqlite3.connect(f"{(installed.db / 'state.db').as_uri()}?mode=ro", uri=True)
        with contextlib.closing(live), contextlib.closing(sqlite3.connect(str(path))) as copy:
            live.backup(copy)
            verdict = copy.execute("PRAGMA integrity_check").fetchone()[0]
    except sqlite3.Error as error:
        verdict = str(error)
    if verdict != "ok":
        raise _damaged(path, verdict)


def _folders(installed: Installation) -> list[Path]:
    """The newest first. A folder without its record was cut off."""
    records = (installed.store / FOLDER).glob(f"*/{backups.RECORD}")
    return [path.parent for path in sorted(records, key=lambda path: path.stat().st_mtime_ns, reverse=True)]


def _read(folder: Path) -> Backup:
    path = folder / backups.RECORD
    return Backup(**{**formats.load(system.text_of(path), str(path), backups.FORMAT), "folder": str(folder)})


def kept(installed: Installation) -> list[Backup]:
    return list(map(_read, _folders(installed)))


def _prune(installed: Installation, made: Backup) -> None:
    found = kept(installed)
    # However many runs follow in a mixed cluster, the last backup from before it was mixed stays.
    earlier = [each for each in found if each.releases != made.releases][:1]
    by_hop = {each.target: each for each in reversed(found) if each.leads_to == made.leads_to}
    staying = {Path(each.folder) for each in (made, *found[:KEPT], *earlier, *by_hop.values())}
    for old in set((installed.store / FOLDER).iterdir()) - staying:
        shutil.rmtree(old, ignore_errors=True)


def take(installed: Installation, wanted: Backup) -> Backup:
    """The older ones are pruned only once the new one is whole."""
    folder, token = installed.store / FOLDER / wanted.id, installed.data / "server/token"
    if (folder / backups.RECORD).exists():
        return _read(folder)
    if not system.text_of(token):
        raise _damaged(folder, f"{token} is missing or empty")
    shutil.rmtree(folder, ignore_errors=True)
    installed.store.mkdir(mode=0o700, exist_ok=True)
    folder.mkdir(mode=0o700, parents=True)
    made = replace(wanted, datastore=installed.datastore, folder=str(folder))
    try:
        if made.datastore in backups.FILES:
            path = folder / backups.FILES[made.datastore]
            path.touch(0o600)
            (_save_etcd if made.datastore == backups.ETCD else _save_sqlite)(installed, path)
            system.sync(path)
            made = replace(made, size=path.stat().st_size, sums={path.name: system.sha256(path)})
        system.replace(folder / backups.TOKEN, token.read_bytes())
        system.replace(folder / backups.RECORD, formats.dump(asdict(made), backups.FORMAT).encode())
    except BaseException:
        shutil.rmtree(folder, ignore_errors=True)
        raise
    system.sync(folder.parent)
    _prune(installed, made)
    return made


def restorable(installed: Installation, name: str) -> Backup:
    made = _read(installed.store / FOLDER / name)
    folder = Path(made.folder)
    for file, wanted in made.sums.items():
        if not (folder / file).exists() or system.sha256(folder / file) != wanted:
            raise _damaged(folder / file, "it has changed since it was taken")
    if system.text_of(folder / backups.TOKEN) != system.text_of(installed.data / "server/token"):
        problem = "The cluster's token is no longer the backup's, which alone can decrypt it."
        remedy = f"restore {folder / backups.TOKEN} as every node's token, and in server/token; then {RERUN}."
        raise Failure(Finding("rollback-no-way", installed.node_name, problem, remedy))
    return made
