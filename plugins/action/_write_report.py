"""Releases the lock, and writes the report."""

from __future__ import annotations

import contextlib
import re
from pathlib import Path

from ..module_utils.cluster import nodes
from ..module_utils.host import operations
from ..module_utils.rules.findings import Failure, Finding, Trouble
from ..module_utils.rules.plans import plans
from ..module_utils.rules.plans.nodes import Node
from ..module_utils.rules.reports import reports, summaries
from ..plugin_utils import failures, terminal
from ..plugin_utils.actions import Result, action
from ..plugin_utils.steps import diagnostics, estimating, hooks, locking, report_files, steering
from ..plugin_utils.task import Task
from ..plugin_utils.terminal import say

API_SECONDS = 15


def _keep_copy(task: Task, texts: dict[str, str]) -> tuple[str, str]:
    """Return where the copy is, and what to say of it."""
    setup, host = task.run.setup.read(), task.remote.name
    name = f"{re.sub('[-:]', '', setup.started[:19])}Z-{setup.id.rpartition('/')[2]}"
    try:
        folder = task.remote.call(operations.keep_report, folder_name=name, texts=texts)["folder"]
    except Trouble as trouble:
        return "", f"No copy could be kept on {host}: {trouble.findings[0].problem}"
    return f"{host}:{folder}", f"A copy is on {host}, in {folder}"


def _status(task: Task) -> str:
    run = task.run
    if run.failed:
        return reports.FAILED
    if task.check_mode and run.halted:
        return reports.PLANNED
    if run.kind.success in (reports.PLANNED, reports.STAGED):
        return run.kind.success
    if any(entry.later for entry in run.entries) or (run.plan.read().is_paused and not run.is_in_last_hop):
        return reports.PAUSED
    is_whole = run.is_in_last_hop and not any(entry.action == plans.LEAVE for entry in run.entries)
    return run.kind.success if is_whole else reports.PARTIAL


def _nodes(task: Task) -> list[Node]:
    with contextlib.suppress(Trouble):
        return task.waiter.until("reading the Nodes", lambda: nodes.every(task.api), API_SECONDS)
    return []


def _save(task: Task, folder: str, report: reports.Report) -> tuple[str, list[str]]:
    """Return where its copy is, and what to say of the files."""
    run, lines = task.run, []
    evidence = diagnostics.texts(task) if run.failed else {}
    texts = {**report_files.texts_of(report), **evidence}
    try:
        report_files.write(run, texts)
        beside = ", with diagnostics/ beside it" if evidence else ""
        lines.append(f"Report: {Path(folder, 'report.html')}, also as .md, .json and .prom{beside}")
    except Failure as failure:
        run.failures.add(failures.describe(task, failure))
    if not diagnostics.report_server(run):
        return "", lines
    copy, line = _keep_copy(task, texts)
    return copy, [*lines, line]


def write(task: Task) -> Result:
    """It never fails as a task, and runs again after a hook that fails."""
    run, folder, task.waiter.subject = task.run, task.run.setup.read().report_dir, "cluster"
    hooks.record_lost(run)
    steering.end(task)
    # A canary that is the only server has taken the add-ons with it.
    has_paused_after_addons = _status(task) == reports.PAUSED and run.outcome.read().addons_are_proven
    estimating.record(task, has_timed_the_end=_status(task) == reports.COMPLETE or has_paused_after_addons)
    locking.release(task)
    if not (run.halted or run.outcome.read().is_verified or run.kind.only_shows or run.kind.only_stages):
        finding = Finding("not-verified", "cluster", "The final check did not run.")
        run.failures.add(failures.of(task.remote.name, "cluster", "report", finding))
    # Whoever sees this playbook succeed switches the host off.
    if run.kind.takes_out and _status(task) == reports.PAUSED:
        problem = f"{run.settings.node} was not taken out, as {run.plan.read().pause_reason}."
        remedy = "run the same command again. To ignore a window, add `-e evenkeel_window=` to it."
        finding = Finding("not-taken-out", run.settings.node, problem, remedy)
        run.failures.add(failures.of(task.remote.name, "cluster", "plan", finding))
    live = _nodes(task) if run.entries and folder else None
    copy, lines = _save(task, folder, report_files.compose(run, _status(task), live)) if folder else ("", [])
    # Saving may have failed.
    report = report_files.compose(run, _status(task), live)
    result = {**summaries.digest(report), "report_dir": folder, "copy": copy}
    with run.outcome.edit() as outcome:
        outcome.error = summaries.error(report) if report["failures"] else ""
        outcome.result, outcome.last_lines, outcome.reported_failures = result, lines, len(run.failures.read())
    moment = "on_failure" if run.failed else "at_end"
    is_due = bool(folder) and hooks.is_due(run, moment)
    # The hook may run on a host that is down, which would end the playbook before its summary.
    if is_due and run.failed:
        say("\n".join([result["summary"], *lines]), terminal.BAD)
    return {"result": result, "hook": moment if is_due else ""}


ActionModule = action(write, "report", is_timed=False)
