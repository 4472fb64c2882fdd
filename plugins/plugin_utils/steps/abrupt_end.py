"""Reports a run that ends without its last play: Ansible skips every rescue for an unreachable host, and on Ctrl-C.

All of this runs in ansible-playbook's own process, when no task does.
"""

from __future__ import annotations

import atexit
import json
import time
from dataclasses import asdict
from pathlib import Path

from ...module_utils.rules.findings import RERUN, Failure, Finding, warning
from ...module_utils.rules.plans import locks
from ...module_utils.rules.reports import reports
from ..run import CLAIMED, Run
from ..waiting import say
from . import hooks, report_files


def _record(run: Run, host: str, subject: str, step: str, finding: Finding) -> None:
    failure = {"subject": subject, "step": step, "headline": f"{subject}: {step} failed", "findings": [asdict(finding)]}
    run.append("failures", {**failure, "host": host})
    if subject in run.marked(CLAIMED):
        run.save(f"state {host}", f"{subject} was left as it was, and may be cordoned. The next run takes it first.")


def record_lost_hooks(run: Run) -> bool:
    """Between plays and at the end, a hook that is still noted as running has lost its host."""
    found = False
    for host in dict.fromkeys([run.load("first"), *run.load("hosts", [])]):
        hook = run.load(hooks.running(host))
        if not hook:
            continue
        found, subject, step = True, hook["subject"], f"hook {hook['name']}"
        run.path(hooks.running(host)).unlink()
        run.record_step(subject, step, hook["started"], time.time() - hook["clock"], ok=False)
        # The queue of agents may have noticed first.
        if not any((each["host"], each["step"]) == (host, step) for each in run.entries("failures")):
            problem = f"evenkeel_hook_{hook['name']} did not finish: a task could not reach its host, or was cut short."
            remedy = f"see the task in Ansible's output, fix the connection or the hook, then {RERUN}."
            _record(run, host, subject, step, Finding("hook-failed", subject, problem, remedy))
    return found


def _report() -> None:
    run = Run.current()
    if run is None or not run.load("report dir"):
        return
    path, is_reported = Path(run.load("report dir"), "report.json"), bool(run.load("result"))
    if not record_lost_hooks(run) and is_reported:
        return
    if not run.failed:
        problem = "ansible-playbook ended before the run did, as it does on Ctrl-C."
        _record(run, "", "cluster", "run", Finding("run-interrupted", "cluster", problem, f"{RERUN}."))
    # This process has no credentials, and a restart may still be under way.
    if run.locked:
        run.note([warning("lock-left", locks.NAME, "The lock was not released; the next run takes it over.")])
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
    """Handlers run in reverse order, so this one comes before Ansible removes the run's folder."""
    atexit.unregister(_report)
    atexit.register(_report)
