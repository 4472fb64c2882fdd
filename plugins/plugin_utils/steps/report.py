"""The end of every run: unlock, write the report, and say how it went."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Mapping
from pathlib import Path

from ...module_utils.cluster import nodes
from ...module_utils.rules import plans, reports
from ...module_utils.rules.findings import Failure, Finding, Trouble
from ..actions import Result, record_failure
from ..run import Run
from ..task import Task
from ..waiting import say
from . import diagnostics, locking, report_files

LAST_WORDS_SECONDS = 15


def keeper(run: Run) -> list[str]:
    """The server for a copy of the report: one that is not in trouble, if possible. A refused run leaves none."""
    suspects = diagnostics.suspects(run)
    servers = sorted((host for host in run.known_hosts() if host.is_server), key=suspects.__contains__)
    return diagnostics.reachable(run, servers)[:1] if run.changed else []


def _keep_copy(task: Task, texts: Mapping[str, str]) -> None:
    run = task.upgrade
    name = f"{re.sub('[-:]', '', run.load('started')[:19])}Z-{run.id.rpartition('/')[2]}"
    try:
        with task.remote.unlogged():
            folder = task.remote.call("keep_report", name=name, files=texts)["folder"]
        say(f"A copy is on {task.remote.name}, in {folder}")
    except Trouble as trouble:
        say(f"No copy could be kept on {task.remote.name}: {trouble.findings[0].problem}")


def _status(run: Run) -> str:
    if run.entries("failures") or run.load("plan only"):
        return reports.FAILED if run.entries("failures") else reports.PLANNED
    return reports.PARTIAL if any(entry.action == plans.LEAVE for entry in run.plan) else reports.COMPLETE


def finish(task: Task) -> Result:
    run, live = task.upgrade, []
    task.waiter.subject = "cluster"
    if run.locked:
        locking.unlock(task)
    if not run.halted and not run.load("verified") and run.playbook != reports.STATUS:
        record_failure(task, Failure(Finding("not-verified", "cluster", "The final check did not run.")))
    status, folder = _status(run), run.load("report dir")
    if run.plan and folder:
        with contextlib.suppress(Trouble):
            live = task.waiter.until("reading the Nodes", lambda: nodes.every(task.api), LAST_WORDS_SECONDS)
    report = report_files.compose(run, status, live)
    evidence = diagnostics.texts(task) if folder and status == reports.FAILED else {}
    texts = {**report_files.texts_of(report), **evidence}
    if status == reports.FAILED or run.playbook != reports.STATUS:
        say("Check mode: " * (task.check_mode and status == reports.PLANNED) + reports.summary(report))
    try:
        if folder:
            report_files.write(run, texts)
            say(f"Report: {Path(folder, 'report.md')}{', with diagnostics/ beside it' if evidence else ''}")
    finally:
        if keeper(run):
            _keep_copy(task, texts)
        run.end()
        task.run = None
    if status == reports.FAILED:
        failure = report["failures"][0]
        return {"failed": True, "msg": f"{failure['headline']} [{failure['findings'][0]['id']}]"}
    return {}
