"""The end of every run: unlock, write the report, and say how it went."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Mapping
from pathlib import Path

from ...module_utils.cluster import nodes
from ...module_utils.rules.findings import Failure, Finding, Trouble
from ...module_utils.rules.plans import plans
from ...module_utils.rules.reports import reports
from ..actions import Result, record_failure
from ..run import Run
from ..task import Task
from ..waiting import say
from . import diagnostics, hooks, locking, rebooting, report_files

LAST_WORDS_SECONDS = 15


def keeper(run: Run) -> list[str]:
    """The server for a copy of the report: one that is not in trouble, if possible. A refused run leaves none."""
    suspects = diagnostics.suspects(run)
    servers = sorted((host for host in run.known_hosts() if host.is_server), key=suspects.__contains__)
    return diagnostics.reachable(run, servers)[:1] if run.changed else []


def _keep_copy(task: Task, texts: Mapping[str, str]) -> str:
    run = task.upgrade
    name = f"{re.sub('[-:]', '', run.load('started')[:19])}Z-{run.id.rpartition('/')[2]}"
    try:
        folder = task.remote.call_unlogged("keep_report", name=name, files=texts)["folder"]
    except Trouble as trouble:
        return f"No copy could be kept on {task.remote.name}: {trouble.findings[0].problem}"
    run.save("copy", f"{task.remote.name}:{folder}")
    return f"A copy is on {task.remote.name}, in {folder}"


def _status(run: Run, *, check_mode: bool) -> str:
    if run.failed:
        return reports.FAILED
    if (check_mode and run.load("plan only")) or run.playbook == reports.PREFLIGHT:
        return reports.PLANNED
    if run.playbook == reports.STAGE:
        return reports.STAGED
    if any(entry.later for entry in run.plan):
        return reports.PAUSED
    if any(entry.action == plans.LEAVE for entry in run.plan):
        return reports.PARTIAL
    return reports.VERIFIED if run.playbook == reports.VERIFY else reports.COMPLETE


def _save(task: Task, report: reports.Report) -> list[str]:
    """Return what to tell of the files."""
    run, folder, lines = task.upgrade, task.upgrade.load("report dir"), []
    if not folder:
        return []
    evidence = diagnostics.texts(task) if run.failed else {}
    texts = {**report_files.texts_of(report), **evidence}
    try:
        report_files.write(run, texts)
        beside = ", with diagnostics/ beside it" if evidence else ""
        lines.append(f"Report: {Path(folder, 'report.html')}, also as .md and .json{beside}")
    except Failure as failure:
        record_failure(task, failure)
    return [*lines, _keep_copy(task, texts)] if keeper(run) else lines


def finish(task: Task) -> Result:
    """Never fails as a task. It runs again after a hook that fails."""
    run, live = task.upgrade, []
    task.waiter.subject, task.is_a_step = "cluster", False
    if run.locked:
        locking.unlock(task)
    if not run.halted and not run.load("verified") and run.playbook not in (reports.STATUS, reports.STAGE):
        record_failure(task, Failure(Finding("not-verified", "cluster", "The final check did not run.")))
    folder = run.load("report dir")
    if run.plan and folder:
        with contextlib.suppress(Trouble):
            live = task.waiter.until("reading the Nodes", lambda: nodes.every(task.api), LAST_WORDS_SECONDS)
    run.save("last words", _save(task, report_files.compose(run, _status(run, check_mode=task.check_mode), live)))
    # Saving may have failed.
    result = reports.digest(report_files.compose(run, _status(run, check_mode=task.check_mode), live))
    result.update(report_dir=folder or "", copy=run.load("copy", ""))
    run.save("result", result)
    moment = "on_failure" if run.failed else "at_end"
    is_due = bool(folder) and hooks.is_due(run, moment)
    # The hook may run on a host that is down, which would end the playbook before its summary.
    if is_due and run.failed:
        say("\n".join([result["summary"], *run.load("last words")]))
    return {"result": result, "hook": moment if is_due else ""}


def sign_off(task: Task) -> Result:
    run, result = task.upgrade, task.upgrade.load("result")
    task.waiter.subject, failures = "cluster", run.entries("failures")
    if failures or run.playbook != reports.STATUS:
        check = "Check mode: " * (task.check_mode and result["status"] == reports.PLANNED)
        say("\n".join([check + result["summary"], *run.load("last words")]))
    if not failures and not task.check_mode:
        rebooting.close_round(task)
    run.end()
    task.run = None
    return (
        {"failed": True, "msg": f"{failures[0]['headline']} [{failures[0]['findings'][0]['id']}]"} if failures else {}
    )
