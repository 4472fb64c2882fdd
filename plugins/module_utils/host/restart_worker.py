"""The restart itself: into the staged release, the same one, or back into the one that was kept."""

from __future__ import annotations

import contextlib
from dataclasses import asdict

from ..rules.findings import Failure, Finding
from ..rules.hosts import services
from ..rules.releases.image_imports import Archive
from ..rules.releases.versions import Version
from . import (
    config_files,
    errors,
    etcd,
    image_cache,
    journal,
    killall,
    previous,
    reverts,
    rotation,
    staged_archives,
    system,
    worker,
)
from .installation import Installation
from .journal import Restart
from .staged_archives import StagedArchives
from .swap import Swap


def prepare(installed: Installation, restart: Restart) -> None:
    """Write all the files of both ways, forward and back, while the service still runs."""
    before = Version.find(restart.previous)
    if restart.tarball:
        Swap(installed, Version.parse(restart.target)).prepare()
    if before and not restart.round:
        previous.prepare(installed, before)


def _stop(installed: Installation, restart: Restart) -> None:
    if installed.role == "server":
        etcd.hand_over_leadership(installed)
    restart.enter(journal.STOPPING)
    if restart.keeps_pods:
        killall.stop_service(installed)
    else:
        restart.findings += map(asdict, killall.run(installed))
    if restart.baseline == reverts.TO_TAKE:
        restart.baseline = reverts.fingerprint(installed)
    restart.enter(journal.KILLED)


def _put_back(installed: Installation, restart: Restart) -> list[Finding]:
    if restart.configures:
        config_files.restore()
        return []
    return previous.install(installed, Version.parse(restart.previous))


def _install(installed: Installation, restart: Restart, skipped: list[Archive], *, needs_old_images: bool) -> None:
    target = Version.parse(restart.target)
    if restart.puts_back:
        # The new release may have written in the moment before it was stopped.
        obstacle = reverts.obstacle(installed, restart)
        if obstacle:
            raise Failure(obstacle)
        restart.findings += map(asdict, _put_back(installed, restart))
    elif restart.configures:
        config_files.install()
    elif restart.rotates:
        rotation.rotate(installed)
    elif restart.tarball:
        StagedArchives(installed, target).put_in_place()
        staged_archives.put_hops_in_place(installed, Version.find(restart.previous) or target, target)
        image_cache.write(installed, skipped)
        Swap(installed, target).install()
        if not needs_old_images:
            Swap(installed, target).set_old_archives_aside()
    system.run(["systemctl", "daemon-reload"])
    restart.enter(journal.SWAPPED)


def _revert(installed: Installation, restart: Restart, cause: Finding) -> None:
    notes = _put_back(installed, restart)
    system.attempt(["systemctl", "daemon-reload"])
    system.start_unit(installed.unit)
    back = reverts.record_by_itself(installed, restart, cause.problem)
    back.findings += map(asdict, notes)
    back.enter(journal.STARTED)


def _recover(installed: Installation, restart: Restart, cause: Finding, *, is_first_try: bool) -> None:
    """Start the old release if that is safe, and else whatever is installed. The target has not been started."""
    # A revert that has failed must not be reported as made.
    restart.findings = [*(each for each in restart.findings if each["id"] != services.REVERTED), asdict(cause)]
    try:
        is_kept = restart.previous in previous.releases(installed)
        is_safe = restart.tarball and is_kept and (is_first_try or not reverts.obstacle(installed, restart))
        if is_safe or (restart.configures and config_files.can_restore()):
            _revert(installed, restart, cause)
            return
    except Exception as error:  # noqa: BLE001 (the service is started whatever has gone wrong)
        restart.findings.append(asdict(errors.in_restart(error, "the revert")))
    with contextlib.suppress(Failure):
        system.start_unit(installed.unit)
    restart.enter(journal.FAILED)


def main(installed: Installation, *, needs_old_images: bool = True) -> None:
    restart = journal.last_restart()
    if restart is None:
        return
    is_first_try = restart.baseline == reverts.TO_TAKE
    try:
        archives = StagedArchives(installed, Version.parse(restart.target))
        skipped = archives.hold_for_start(with_older=needs_old_images) if restart.tarball else []
        if restart.tarball and not restart.puts_back:
            Swap(installed, Version.parse(restart.target)).unpack()
        _stop(installed, restart)
        _install(installed, restart, skipped, needs_old_images=needs_old_images)
        if restart.boot:
            # The journal stays at this state: the shutdown may end this process at any moment.
            system.run(["systemctl", "--no-block", "reboot"])
            return
        system.start_unit(installed.unit)
    except Exception as error:  # noqa: BLE001 (no error may leave the service stopped)
        cause = errors.in_restart(error, f"the state '{restart.state}'")
        _recover(installed, restart, cause, is_first_try=is_first_try)
    else:
        restart.enter(journal.STARTED)


def launch(installed: Installation, restart: Restart, *, needs_old_images: bool = True) -> None:
    restart.enter(journal.ORDERED)
    worker.launch(main, installed, needs_old_images=needs_old_images)
