"""Whether this host can safely start the release from before its last restart, and the record of doing so."""

from __future__ import annotations

import hashlib
from dataclasses import asdict, replace

from ..rules.findings import RERUN, Finding
from ..rules.hosts import backups, services
from ..rules.hosts.restart_jobs import OLD_CONFIGURATION
from . import config_files, previous
from .installation import Installation, version_of
from .journal import Restart

# The baseline of a restart that takes its own, once the old release has stopped.
TO_TAKE = "to take"
# Each start rewrites other files in server/db, such as etcd/config, before the datastore is opened.
DATASTORE_FILES = ("etcd/member/**/*", "state.db*")


def fingerprint(installed: Installation) -> str:
    """Changes whenever the datastore is written to. Empty where this host cannot see it."""
    if installed.datastore in (backups.EXTERNAL, backups.REMOTE):
        return ""
    files = sorted(path for pattern in DATASTORE_FILES for path in installed.db.glob(pattern) if path.is_file())
    stats = [(str(path), path.stat()) for path in files if installed.datastore]
    marks = [(path, stat.st_ino, stat.st_size, stat.st_mtime_ns) for path, stat in stats]
    return hashlib.sha256(repr(marks).encode()).hexdigest()


def _why_not_old_release(installed: Installation, restart: Restart) -> str:
    # The binary is swapped last, so no other release has run.
    if version_of(installed.program) == restart.previous:
        return ""
    if restart.previous not in previous.releases(installed):
        return "the release before was not kept"
    if installed.datastore in (backups.EXTERNAL, backups.REMOTE):
        return "its datastore is on other hosts, and the new release may have written to it"
    if installed.datastore and restart.baseline in ("", TO_TAKE):
        return "the new release has run before, and may have written to the datastore"
    if installed.datastore and restart.baseline != fingerprint(installed):
        return "the new release has written to the datastore"
    return ""


def why_not(installed: Installation, restart: Restart) -> str:
    if restart.configures:
        return "" if config_files.can_restore() else "its files were changed before this run, which has no old ones"
    return _why_not_old_release(installed, restart)


def obstacle(installed: Installation, restart: Restart) -> Finding | None:
    """An old release may not understand what a newer one has written."""
    reason = why_not(installed, restart)
    return services.not_reverted(installed.node_name, reason, has_backup=not restart.round) if reason else None


def record(restart: Restart, attempt: str) -> Restart:
    """The restart that undoes this one."""
    return replace(restart, target=restart.previous, attempt=attempt, tarball="", findings=[], puts_back=True, boot="")


def record_by_itself(installed: Installation, restart: Restart, cause: str) -> Restart:
    """It keeps the attempt, so that a controller which waits for that attempt learns what became of it."""
    way = f"to {OLD_CONFIGURATION}" if restart.configures else f"from {restart.target} to {restart.previous}"
    problem = f"{installed.node_name} reverted by itself {way}: {cause}"
    remedy = f"read `journalctl -u {installed.unit}` on the host, fix the cause, then {RERUN}."
    finding = Finding(services.REVERTED, restart.target, problem, remedy)
    return replace(record(restart, restart.attempt), findings=[asdict(finding)])
