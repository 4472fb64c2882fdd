"""Reports a run that ends without its last play: Ansible skips every rescue for an unreachable host, and on Ctrl-C.

All of this runs in ansible-playbook's own process, when no task does.
"""

from __future__ import annotations

import atexit
import json
import multiprocessing
from pathlib import Path

from ...module_utils.rules.findings import RERUN, Failure, Finding, warning
from ...module_utils.rules.plans import locks
from ...module_utils.rules.reports import reports
from .. import failures
from ..state.run import Run
from ..waiting import say
from . import hooks, report_files


def _report() -> None:
    run = Run.of_the_roles()
    if run is None or not run.setup.read().report_dir:
        return
    path, is_reported = Path(run.setup.read().report_dir, "report.json"), bool(run.outcome.read().result)
    if not hooks.record_lost(run) and is_reported:
        return
    if not run.failed:
        problem = "ansible-playbook ended before the run did, as it does on Ctrl-C or without the role finish."
        run.failures.add(failures.of("", "cluster", "run", Finding("run-interrupted", "cluster", problem, f"{RERUN}.")))
    # This process has no credentials, and a restart may still be under way.
    if run.locked:
        run.findings.add(warning("lock-left", locks.NAME, "The lock was not released; the next run takes it over."))
    report = report_files.compose(run, reports.FAILED, [])
    # The report from before the last hook has what the API said of the Nodes.
    if is_reported and path.exists():
        report["nodes"] = json.loads(path.read_bytes())["nodes"]
    say(reports.summary(report))
    try:
        report_files.write(run, report_files.texts_of(report))
        say(f"Report: {path.with_suffix('.html')}, also as .md and .json")
    except Failure as failure:
        say(str(failure))


def report_at_exit() -> None:
    """Lookups call this, as they alone can run in that process. It comes before Ansible removes the run's folder."""
    if multiprocessing.parent_process() is None:
        atexit.unregister(_report)
        atexit.register(_report)
