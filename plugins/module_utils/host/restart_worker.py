"""The restart itself: into the staged release, the same one, or back into the one that was kept."""

from __future__ import annotations

from dataclasses import asdict

from ..rules import backups
from ..rules.findings import Failure, Finding
from ..rules.versions import Version
from . import detection, etcd, journal, killall, previous, system, worker
from .installation import Installation
from .swap import Swap

# The baseline of a restart that takes its own, once the old release has stopped.
TO_TAKE = "to take"


def no_way_back(installed: Installation, restart: journal.Restart) -> Finding | None:
    """An old release may not understand what a newer one has written."""
    remedy = "mend it and run the same command again, or restore the backup with evenkeel.cluster.rollback."
    if installed.datastore in (backups.EXTERNAL, backups.REMOTE):
        reason = "its datastore is on other hosts, and the new release may have written to it"
    elif restart.previous not in previous.releases(installed):
        reason = "the release before was not kept"
    elif installed.datastore and restart.baseline in ("", TO_TAKE):
        reason = "the new release has run before, and may have written to server/db"
    elif installed.datastore and restart.baseline != previous.fingerprint(installed):
        reason = "the new release has written to server/db"
    else:
        return None
    return Finding("not-put-back", installed.node_name, f"It was not put back: {reason}.", remedy)


def _restart(restart: journal.Restart, *, needs_old_images: bool) -> None:
    installed, target = detection.find(), Version.parse(restart.target)
    swaps = not (restart.puts_back or restart.round)
    if swaps:
        Swap(installed, target).keep_old_files()
    if installed.role == "server":
        etcd.hand_over_leadership(installed.data)
    restart.enter(journal.STOPPING)
    if restart.keeps_pods:
        killall.stop_service(installed)
    else:
        restart.findings += map(asdict, killall.run(installed))
    if restart.baseline == TO_TAKE:
        restart.baseline = previous.fingerprint(installed)
    restart.enter(journal.KILLED)
    # The new release may have written in the moment before it was stopped.
    obstacle = no_way_back(installed, restart) if restart.puts_back else None
    if obstacle:
        system.start_unit(installed.unit)
        raise Failure(obstacle)
    if restart.puts_back:
        restart.findings += map(asdict, previous.put_back(installed, target))
    elif swaps:
        Swap(installed, target).install()
        if not needs_old_images:
            Swap(installed, target).set_old_archives_aside()
    system.run(["systemctl", "daemon-reload"])
    restart.enter(journal.SWAPPED)
    if restart.boot:
        # The journal stays at this state: the shutdown may end this process at any moment.
        system.run(["systemctl", "--no-block", "reboot"])
        return
    system.start_unit(installed.unit)
    restart.enter(journal.STARTED)


def main(*, needs_old_images: bool = True) -> None:
    restart = journal.last_restart()
    if restart is None:
        return
    try:
        _restart(restart, needs_old_images=needs_old_images)
    except (Failure, OSError) as error:
        restart.findings += worker.findings_of(error, restart.state)
        restart.enter(journal.FAILED)


def main_after_addons() -> None:
    """A run proves the new add-ons before its first agent. The module, used alone, knows nothing of them."""
    main(needs_old_images=False)
