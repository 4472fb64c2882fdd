"""Orders a restart, or attaches to the one under way, and tells when the host cleanly runs the target."""

from __future__ import annotations

from dataclasses import asdict, dataclass, replace

from ..rules.findings import RERUN, Failure, Finding, NotYet, hold, refuse
from ..rules.hosts import etcd as etcd_rules
from ..rules.hosts import restart_jobs, services
from ..rules.hosts.hosts import Host
from ..rules.proofs import proofs
from ..rules.releases.versions import Version
from . import (
    errors,
    etcd,
    facts,
    journal,
    previous,
    reboots,
    restart_worker,
    reverts,
    rotation,
    staged_archives,
    start_progress,
    system,
    watchdog,
    worker,
)
from .installation import Installation
from .journal import Restart
from .staging import Staging


@dataclass(frozen=True)
class Request:
    """Asking again with the same `attempt` orders nothing new. `run` is empty where no lock is held."""

    target: Version
    attempt: str
    run: str
    reboot: str = ""
    keep_pods: bool = False
    timeout: float = 0
    # Once the new add-ons are proven, no agent needs the old release's images.
    addons_come_first: bool = False
    job: str = ""


def has_started(installed: Installation, last: Restart) -> bool:
    """After a power cut that followed the swap, the boot starts the service."""
    is_up = system.unit(installed.unit)["ActiveState"] in ("active", "activating")
    return is_up and last.state in (journal.SWAPPED, journal.STARTED) and not last.owes_reboot


def _way_back(host: Host, last: Restart | None, target: str) -> tuple[str, str]:
    """The release before this one, and the baseline by which to judge a return to it."""
    if host.settled != target and (host.running or host.on_disk) == host.settled:
        return host.settled, reverts.TO_TAKE
    if last is None:
        return host.settled, ""
    if last.state == journal.DONE and last.target != target:
        return last.target, ""
    carried = host.restart_unfinished and last.baseline != reverts.TO_TAKE
    return last.previous, last.baseline if carried else ""


def launch(installed: Installation, ordered: Restart, request: Request) -> None:
    """Whatever takes space is done first, while a failure still leaves the service running."""
    try:
        if not ordered.puts_back:
            journal.reserve_space()
        restart_worker.prepare(installed, ordered)
        if (ordered.tarball and ordered.previous != ordered.target) or (ordered.configures and not ordered.puts_back):
            watchdog.launch(installed, ordered.attempt, request.timeout)
    except (OSError, Failure) as error:
        # Those of an unfinished restart are its way back.
        if not journal.is_unfinished():
            previous.discard_drafts(installed)
        problem = f"The restart of {installed.node_name} cannot be prepared: {errors.reason(error)}."
        raise Failure(Finding("restart-not-begun", installed.node_name, problem, f"fix that, then {RERUN}.")) from None
    restart_worker.launch(
        installed, ordered, needs_old_images=not (request.addons_come_first and ordered.role == "agent")
    )


def check_and_launch(installed: Installation, host: Host, ordered: Restart, request: Request, *, reboot: bool) -> None:
    journal.require_admitted(request.run)
    refuse([host.unfinished_job((restart_jobs.UPGRADE, restart_jobs.REBOOT, ordered.job))])
    refuse(host.obstacles(request.target, keep_pods=ordered.keeps_pods, same=bool(ordered.round)))
    if host.etcd:
        hold([etcd_rules.cannot_spare(host.node, etcd.with_peers(installed, host.etcd))])
    launch(installed, replace(ordered, boot=system.boot_id() if reboot else ""), request)


def is_ordered(request: Request) -> bool:
    last = journal.last_restart()
    return last is not None and last.attempt == request.attempt


def close(installed: Installation) -> None:
    if journal.is_unfinished():
        journal.close()
        previous.discard_drafts(installed)
        staged_archives.hand_back(installed)


def order(installed: Installation, request: Request) -> bool:
    """Return whether there is a restart to wait for."""
    with journal.alone("order"):
        if is_ordered(request):
            return True
        worker.require_idle()
        last, host, target = journal.last_restart(), facts.read(installed), request.target
        if not host.shortfalls(target):
            close(installed)
            return False
        if last and host.gives_up_for(target):
            if last.puts_back and has_started(installed, last):
                return True
            refuse([reverts.obstacle(installed, last)])
            check_and_launch(installed, host, reverts.record(last, request.attempt), request, reboot=False)
            return True
        tarball = Staging(installed, target).tarball_sum
        if not tarball:
            raise Failure(Finding("not-staged", host.node, f"{target} is not staged on this host.", f"{RERUN}."))
        if last and (last.target, last.tarball) == (str(target), tarball) and has_started(installed, last):
            return True
        before, baseline = _way_back(host, last, str(target))
        ordered = Restart(str(target), before, installed.role, request.attempt, tarball, baseline=baseline)
        ordered.keeps_pods = request.keep_pods
        has_rebooted = host.rebooted and host.restart_unfinished and host.restart_target == host.on_disk == str(target)
        check_and_launch(installed, host, ordered, request, reboot=not has_rebooted and reboots.is_due(request.reboot))
        return True


def revert(installed: Installation, request: Request) -> str:
    """Order a restart that undoes the one into the target, and return the release that it starts."""
    with journal.alone("order"):
        last, target = journal.last_restart(), str(request.target)
        if last and (is_ordered(request) or (last.self_revert and last.self_revert.object == target)):
            return last.previous
        if last is None or last.target != target:
            raise Failure(services.not_reverted(installed.node_name, f"no run has restarted it into {target}"))
        if last.previous == target and not last.configures:
            raise Failure(services.not_reverted(installed.node_name, f"it ran {target} before this restart, too"))
        worker.require_idle()
        journal.require_admitted(request.run)
        refuse([facts.read(installed).rollback_in_the_way(), reverts.obstacle(installed, last)])
        launch(installed, reverts.record(last, request.attempt), request)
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


def require_running(installed: Installation, target: Version, *, ends_crash_loop: bool = False) -> None:
    unit, name = system.unit(installed.unit), installed.unit_file.stem
    state, (crashes, up_seconds) = unit["ActiveState"], system.crashes_and_uptime(unit)
    exits = start_progress.seconds_since_kubelet_exits(installed, unit["InvocationID"])
    kubelet = services.kubelet_crashing(exits) if state in ("active", "activating") else ""
    crashing = services.crashing(name, state, crashes, up_seconds) or kubelet
    lacking = [crashing or f"{name} is {state}"]
    if state == "active" and not crashing:
        host = facts.read(installed)
        lacking = host.shortfalls(target) + ([f"etcd: {host.etcd.problem}"] if host.etcd and host.etcd.problem else [])
    if lacking:
        remedy = f"read `journalctl -u {installed.unit}` on the host, fix the cause, then {RERUN}."
        finding = Finding(services.NOT_STARTED, installed.unit, f"Not up on {target}: {'; '.join(lacking)}.", remedy)
        is_loop = services.is_crash_loop(crashes, unit["SubState"]) or (kubelet and len(exits) >= services.CRASH_LOOP)
        raise Failure(finding) if ends_crash_loop and is_loop else NotYet(finding)


def _require_job_done(installed: Installation) -> None:
    """Call before the journal is closed, which ends the watchdog."""
    last = journal.last_restart()
    if last is None or last.state == journal.DONE:
        return
    if last.rotates:
        hold(rotation.not_renewed(installed, last.old_certificates))
    # A kubelet may take some seconds to find that it cannot work with a setting.
    if last.configures and system.crashes_and_uptime(system.unit(installed.unit))[1] < services.FIRST_SECONDS:
        raise NotYet(Finding(services.NOT_STARTED, installed.unit, "It has only just started, and must stay up."))


def require_done(installed: Installation, target: Version, *, is_revert: bool) -> Restart:
    """One failed start is not final: systemd tries again."""
    with journal.alone("order"):
        worker.require_idle()
        _see_reboot_through(installed)
        last = journal.last_restart()
        if last and last.self_revert and (last.target != str(target) or (last.configures and not is_revert)):
            raise Failure(last.self_revert)
        if last is None or last.state not in (journal.SWAPPED, journal.STARTED, journal.DONE):
            raise worker.broke_off(last.findings if last else [])
        require_running(installed, target, ends_crash_loop=True)
        _require_job_done(installed)
        close(installed)
        return last


def settle(installed: Installation, target: Version) -> None:
    """Close the journal of a restart that came to a good end with no controller watching."""
    with journal.alone("order"):
        worker.require_idle()
        _see_reboot_through(installed)
        require_running(installed, target)
        _require_job_done(installed)
        close(installed)


def fail_proof(installed: Installation) -> None:
    """Make the next run restart the node again. The fix may be in the release's files, or need a restart."""
    last = journal.last_restart()
    if last:
        last.findings.append(asdict(Finding(proofs.NOT_WORKING, installed.node_name, "It failed its proof.")))
        last.enter(journal.FAILED)


def give_up(installed: Installation) -> None:
    """Make the next call restart afresh instead of attaching."""
    with journal.alone("order"):
        last = journal.last_restart()
        if last and not worker.is_busy() and has_started(installed, last):
            last.enter(journal.FAILED)
