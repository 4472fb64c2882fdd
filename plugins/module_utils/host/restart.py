"""Orders a restart, or attaches to the one under way, and tells when the host cleanly runs the target."""

from __future__ import annotations

from dataclasses import asdict, replace

from ..rules import etcd as etcd_rules
from ..rules import proofs, restarts, services
from ..rules.findings import RERUN, Failure, Finding, NotYet, hold, refuse
from ..rules.hosts import Host
from ..rules.versions import Version
from . import facts, journal, logs, reboots, restart_worker, system, worker
from .installation import Installation
from .journal import Restart
from .staging import Staging


def _has_started(installed: Installation, last: Restart) -> bool:
    """After a power cut that followed the swap, the boot starts the service."""
    is_up = system.unit(installed.unit)["ActiveState"] in ("active", "activating")
    return is_up and last.state in (journal.SWAPPED, journal.STARTED) and not last.owes_reboot


def _way_back(host: Host, last: Restart | None, target: str) -> tuple[str, str]:
    """The release before this one, and the baseline by which to judge a return to it."""
    if host.settled != target and (host.running or host.on_disk) == host.settled:
        return host.settled, restart_worker.TO_TAKE
    if last is None:
        return host.settled, ""
    if last.state == journal.DONE and last.target != target:
        return last.target, ""
    carried = host.restart_unfinished and last.baseline != restart_worker.TO_TAKE
    return last.previous, last.baseline if carried else ""


def _launch(host: Host, ordered: Restart, run: str, *, reboot: bool) -> None:
    journal.require_admitted(run)
    refuse(host.obstacles(Version.parse(ordered.target), keep_pods=ordered.keeps_pods, same=bool(ordered.round)))
    if host.etcd:
        hold([etcd_rules.cannot_spare(host.node, host.etcd)])
    replace(ordered, boot=system.boot_id() if reboot else "").enter(journal.ORDERED)
    worker.launch(restart_worker.main_after_addons if run and ordered.role == "agent" else restart_worker.main)


def order(installed: Installation, target: Version, attempt: str, run: str, mode: str, *, keep_pods: bool) -> bool:
    """Return whether there is a restart to wait for. Asking again with the same `attempt` orders nothing new."""
    with journal.alone("order"):
        last = journal.last_restart()
        if last and last.attempt == attempt:
            return True
        worker.require_idle()
        last, host = journal.last_restart(), facts.read(installed)
        if not host.shortfalls(target):
            journal.close()
            return False
        tarball = Staging(installed, target).tarball_sum
        if not tarball:
            raise Failure(Finding("not-staged", host.node, f"{target} is not staged on this host.", f"{RERUN}."))
        if last and (last.target, last.tarball) == (str(target), tarball) and _has_started(installed, last):
            return True
        before, baseline = _way_back(host, last, str(target))
        ordered = Restart(
            str(target), before, installed.role, attempt, tarball, baseline=baseline, keeps_pods=keep_pods
        )
        has_rebooted = host.rebooted and host.restart_unfinished and host.restart_target == host.on_disk == str(target)
        _launch(host, ordered, run, reboot=not has_rebooted and reboots.is_due(mode))
        return True


def order_same(
    installed: Installation, release: Version, attempt: str, run: str, mode: str, round_id: str, *, keep_pods: bool
) -> bool:
    """Like `order`, for the release that is installed. Each round gets one restart that works."""
    with journal.alone("order"):
        last = journal.last_restart()
        if last and last.attempt == attempt:
            return True
        worker.require_idle()
        last, host, same = journal.last_restart(), facts.read(installed), str(release)
        if host.is_through(round_id):
            if not host.shortfalls(release):
                journal.close()
            return True
        # A patch may have brought another release along.
        refuse([host.changes_release(same)])
        reboot = reboots.is_due(mode)
        if mode == restarts.IF_REQUIRED and not reboot and not host.shortfalls(release):
            # Its turn is recorded all the same. The attempt stays, as no container has been replaced.
            replace(last or Restart(same, same, installed.role, "", ""), round=round_id, boot="").enter(journal.DONE)
            return False
        ordered = Restart(same, same, installed.role, attempt, "", keeps_pods=keep_pods, round=round_id)
        _launch(host, ordered, run, reboot=reboot)
        return True


def put_back(installed: Installation, target: Version, attempt: str, run: str) -> str:
    """Order a restart into the release from before the last one, and return its name."""
    with journal.alone("order"):
        last = journal.last_restart()
        if last is None or (last.attempt != attempt and last.target != str(target)):
            problem = f"It was not put back: no run has restarted it into {target}."
            raise Failure(Finding("not-put-back", installed.node_name, problem, f"mend it, then {RERUN}."))
        if last.attempt != attempt:
            worker.require_idle()
            journal.require_admitted(run)
            refuse([facts.read(installed).rollback_in_the_way(), restart_worker.no_way_back(installed, last)])
            back = replace(
                last, target=last.previous, attempt=attempt, tarball="", findings=[], puts_back=True, boot=""
            )
            back.enter(journal.ORDERED)
            worker.launch(restart_worker.main)
        return last.previous


def _see_reboot_through(installed: Installation) -> None:
    """A unit that is not enabled was running before, and so is started again."""
    last = journal.last_restart()
    if last is None or not last.boot or last.state != journal.SWAPPED:
        return
    if last.owes_reboot:
        remedy = f"see `systemctl list-jobs` and `systemd-inhibit --list` there, then {RERUN}."
        raise NotYet(Finding("not-rebooted", installed.node_name, "It was told to reboot, and has not yet.", remedy))
    if system.unit(installed.unit)["UnitFileState"] != "enabled":
        system.start_unit(installed.unit)
    last.enter(journal.STARTED)


def require_running(installed: Installation, target: Version) -> None:
    unit, name = system.unit(installed.unit), installed.unit_file.stem
    state = unit["ActiveState"]
    crashing = services.crashing(name, state, *system.crashes_and_uptime(unit))
    lacking = [crashing or f"{name} is {state}"]
    if state == "active" and not crashing:
        host = facts.read(installed)
        lacking = host.shortfalls(target) + ([f"etcd: {host.etcd.problem}"] if host.etcd and host.etcd.problem else [])
    if lacking:
        remedy = f"read `journalctl -u {installed.unit}` on the host, mend the cause, then {RERUN}."
        raise NotYet(Finding("not-started", installed.unit, f"Not up on {target}: {'; '.join(lacking)}.", remedy))


def require_done(installed: Installation, target: Version) -> Restart:
    """One failed start is not final: systemd tries again."""
    worker.require_idle()
    _see_reboot_through(installed)
    last = journal.last_restart()
    if last is None or last.state not in (journal.SWAPPED, journal.STARTED, journal.DONE):
        raise worker.broke_off(installed, last.findings if last else [])
    require_running(installed, target)
    last.enter(journal.DONE)
    return last


def settle(installed: Installation, target: Version) -> None:
    """Close the journal of a restart that came to a good end with no controller watching."""
    worker.require_idle()
    _see_reboot_through(installed)
    require_running(installed, target)
    journal.close()


def fail_proof(installed: Installation) -> None:
    """Make the next run restart the node again. The fix may be in the release's files, or need a restart."""
    last = journal.last_restart()
    if last:
        last.findings.append(asdict(Finding(proofs.NOT_WORKING, installed.node_name, "It failed its proof.")))
        last.enter(journal.FAILED)


def give_up(installed: Installation) -> str:
    """Make the next call restart afresh instead of attaching, and return the end of the service's log."""
    last = journal.last_restart()
    if last and _has_started(installed, last):
        last.enter(journal.FAILED)
    return logs.tail(installed, installed.unit)
