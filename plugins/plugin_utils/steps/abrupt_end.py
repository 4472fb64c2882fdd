"""Reports a run whose last tasks do not run: Ansible skips every rescue for an unreachable host, and on Ctrl-C."""

from __future__ import annotations

import atexit
import json
import multiprocessing
from pathlib import Path

from ...module_utils.rules.findings import RERUN, Failure, Finding, warning
from ...module_utils.rules.plans import locks
from ...module_utils.rules.reports import reports, summaries
from .. import failures, terminal
from ..state.run import Run
from ..terminal import say
from . import hooks, report_files, steering


def is_out_of_date(run: Run) -> bool:
    """Whether the last hook has lost its host since the report was written."""
    return len(run.failures.read()) > run.outcome.read().reported_failures


def write_report(run: Run) -> None:
    """Without the API or a host. It also prints the summary."""
    path, is_reported = Path(run.setup.read().report_dir, "report.json"), bool(run.outcome.read().result)
    if not run.failed:
        problem = "ansible-playbook ended before the run did, as it does on Ctrl-C or without the role finish."
        run.failures.add(failures.of("", "cluster", "run", Finding("run-interrupted", "cluster", problem, f"{RERUN}.")))
    # ansible-playbook's own process has no credentials, and a restart may still be under way.
    if run.locked:
        run.findings.add(warning("lock-left", locks.NAME, "The lock was not released; the next run takes it over."))
    if run.locked and run.outcome.read().has_taints:
        run.findings.add(steering.LEFT)
    report = report_files.compose(run, reports.FAILED)
    # The report from before the last hook has what the API said of the Nodes.
    if is_reported and path.exists():
        earlier = json.loads(path.read_bytes())
        report.update(nodes=earlier["nodes"], api=earlier["api"])
    with run.outcome.edit() as outcome:
        outcome.error = summaries.error(report)
    say(summaries.summary(report), terminal.BAD)
    try:
        report_files.write(run, report_files.texts_of(report))
        say(f"Report: {path.with_suffix('.html')}, also as .md, .json and .prom")
    except Failure as failure:
        say(str(failure))


def _report() -> None:
    run = Run.of_the_roles()
    if run and run.setup.read().report_dir:
        hooks.record_lost(run)
        if not run.outcome.read().result or is_out_of_date(run):
            write_report(run)


def report_at_exit() -> None:
    """Lookups call this, as they alone can run in ansible-playbook's own process.

    The handler comes before Ansible removes the run's folder.
    """
    if multiprocessing.parent_process() is None:
        atexit.unregister(_report)
        atexit.register(_report)
