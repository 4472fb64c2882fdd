"""Orders the restarts that keep the release: a reboot, a change of configuration, a rotation of the certificates."""

from __future__ import annotations

from dataclasses import replace

from ..rules.config.changes import Files
from ..rules.findings import RERUN, Failure, Finding, Trouble, refuse
from ..rules.hosts import restart_jobs
from ..rules.inputs import reboot_modes
from . import config_files, errors, facts, journal, reboots, restart, rotation, worker
from .installation import Installation
from .journal import Restart
from .restart import Request


def _record(installed: Installation, request: Request, round_id: str) -> Restart:
    same, last = str(request.target), journal.last_restart()
    record = Restart(same, same, installed.role, request.attempt, "", round=round_id, job=request.job)
    record.keeps_pods = request.keep_pods
    if record.rotates:
        # An attempt that broke off may have deleted the files already.
        earlier = last.old_certificates if last and last.state != journal.DONE else []
        record.old_certificates = sorted({*earlier, *rotation.fingerprints(installed)})
    return record


def order(installed: Installation, request: Request, round_id: str) -> bool:
    """Return whether there is a restart to wait for. Each rolling reboot or rotation gets one restart that works."""
    with journal.alone("order"):
        if restart.is_ordered(request):
            return True
        worker.require_idle()
        last, host, same = journal.last_restart(), facts.read(installed), str(request.target)
        if host.is_through(round_id):
            # A reboot may have cut the journal short.
            if host.rebooted and not host.shortfalls(request.target):
                restart.close(installed)
            return True
        # A patch may have brought another release along.
        refuse([host.changes_release(same)])
        reboot = reboots.is_due(request.reboot)
        if request.reboot == reboot_modes.IF_REQUIRED and not reboot and not host.shortfalls(request.target):
            # The node is recorded as done all the same. The attempt stays, as no container has been replaced.
            kept = last or Restart(same, same, installed.role, "", "")
            replace(kept, round=round_id, job=restart_jobs.REBOOT, boot="").enter(journal.DONE)
            return False
        restart.check_and_launch(installed, host, _record(installed, request, round_id), request, reboot=reboot)
        return True


def _prepare_files(node: str, files: Files, *, goes_on: bool) -> None:
    try:
        config_files.prepare(files, goes_on=goes_on)
    except OSError as error:
        problem = f"The new files cannot be written on {node}: {errors.reason(error)}."
        raise Failure(Finding("restart-not-begun", node, problem, f"fix that, then {RERUN}.")) from None


def order_configuration(installed: Installation, request: Request, files: Files) -> None:
    with journal.alone("order"):
        if restart.is_ordered(request):
            return
        worker.require_idle()
        journal.require_admitted(request.run)
        last, host = journal.last_restart(), facts.read(installed)
        goes_on = last is not None and last.configures
        is_started = last and goes_on and not last.puts_back and restart.has_started(installed, last)
        if is_started and config_files.is_installed(files):
            return
        refuse([host.changes_release(str(request.target))])
        has_way_back = goes_on and config_files.can_restore()
        try:
            _prepare_files(host.node, files, goes_on=goes_on)
            restart.check_and_launch(installed, host, _record(installed, request, request.job), request, reboot=False)
        except Trouble:
            if not has_way_back:
                config_files.discard()
            raise


def order_renewal(installed: Installation, request: Request, round_id: str) -> None:
    """For a node that cannot be drained, as its certificates have expired. So its pods stay, as in upstream's manual.

    etcd is not asked: it would refuse this host's certificate.
    """
    with journal.alone("order"):
        if restart.is_ordered(request):
            return
        worker.require_idle()
        last, host = journal.last_restart(), facts.read(installed)
        refuse(
            [host.rollback_in_the_way(), host.unfinished_job([request.job]), host.changes_release(str(request.target))]
        )
        if last and last.rotates and restart.has_started(installed, last):
            return
        record = _record(
            installed, replace(request, keep_pods=True), host.round if host.restart_unfinished else round_id
        )
        restart.launch(installed, replace(record, had_expired=True), request)
