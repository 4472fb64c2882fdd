"""The end of every run: unlock, write the report, and say how it went."""

from __future__ import annotations

import contextlib
import json
import os
import tempfile
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from typing import Any

from ...module_utils.cluster import lock, nodes
from ...module_utils.cluster.api import now
from ...module_utils.rules import formats, locks, plans, reports
from ...module_utils.rules.findings import Failure, Finding, Trouble, warning
from ...module_utils.rules.nodes import Node
from ...module_utils.rules.plans import Entry
from ...module_utils.rules.settings import Settings
from ..actions import Result, record_failure
from ..run import Run
from ..task import Task
from ..waiting import say

LAST_WORDS_SECONDS = 15


def _unwritable(folder: Path, error: OSError) -> Failure:
    problem = f"Cannot write the report to {folder}: {error.strerror}."
    return Failure(
        Finding("bad-input", "evenkeel_report_dir", problem, "set evenkeel_report_dir to a writable folder.")
    )


def choose_folder(task: Task, given: object) -> None:
    folder = Path(str(given or "").strip() or Settings().report_dir).expanduser().absolute()
    if task.check_mode:
        return
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise _unwritable(folder, error) from error
    task.upgrade.save("report dir", str(folder))


def _row(entry: Entry, node: Node | None, finished: Sequence[str], failed: Sequence[str]) -> dict[str, Any]:
    result = {plans.DONE: "already-upgraded", plans.LEAVE: "left-behind"}.get(entry.action, "not-started")
    result = "failed" if entry.node in failed else "upgraded" if entry.node in finished else result
    return {
        "name": entry.node,
        "host": entry.host or None,
        "role": entry.role,
        "before": entry.before,
        "after": node.version if node else None,
        "ready": node.ready if node else None,
        "cordoned": bool(node.cordon) if node else None,
        "result": result,
        "reason": entry.reason,
    }


def compose(run: Run, status: str, live: Sequence[Node]) -> dict[str, Any]:
    failures = [{**each, "state": ""} for each in run.entries("failures")]
    if failures:
        failures[0]["state"] = run.load("state", "")
    failed = [each["subject"] for each in failures]
    failed += [each["object"] for failure in failures for each in failure["findings"] if each["id"] == "not-upgraded"]
    by_name, finished = {node.name: node for node in live}, run.entries("finished")
    started, ended = run.load("started"), now()
    elapsed = datetime.fromisoformat(ended[:-1]) - datetime.fromisoformat(started[:-1])
    return {
        "format": formats.FORMAT,
        "status": status,
        "run": run.id,
        "target": run.settings.version,
        "started": f"{started[:19]}Z",
        "ended": None if status == reports.RUNNING else f"{ended[:19]}Z",
        "seconds": round(elapsed.total_seconds(), 1),
        "locked": run.locked,
        "nodes": [_row(entry, by_name.get(entry.node), finished, failed) for entry in run.plan],
        "addons": run.load("addons", []),
        "failures": failures,
        "findings": list({json.dumps(each): each for each in run.entries("findings")}.values()),
        "steps": run.entries("steps"),
    }


def write(run: Run, report: dict[str, Any]) -> None:
    """An earlier run's report moves to `earlier/`: a rerun must not erase the account of a failure."""
    folder = Path(run.load("report dir"))
    try:
        for name, text in (
            ("report.json", json.dumps(report, indent=2) + "\n"),
            ("report.md", reports.markdown(report)),
        ):
            path, draft = folder / name, folder / f".{name}.{os.getpid()}"
            if path.exists() and run.load(f"wrote {name}") != path.stat().st_mtime_ns:
                stamp = datetime.fromtimestamp(path.stat().st_mtime).astimezone().strftime("%Y%m%dT%H%M%S.%f")[:-3]
                (folder / "earlier").mkdir(exist_ok=True)
                path.replace(folder / "earlier" / f"{stamp}-{name}")
            draft.write_text(text, encoding="utf-8")
            draft.replace(path)
            run.save(f"wrote {name}", path.stat().st_mtime_ns)
    except OSError as error:
        raise _unwritable(folder, error) from error


def _unlock(task: Task) -> None:
    """Clear the holder. After a failure the list of nodes that are out stays for the next run."""
    run = task.upgrade

    def leave(held: locks.Lock) -> locks.Lock:
        mine = locks.renew(held, run.id, now())
        return replace(mine, holder="", out=[] if run.load("verified") else mine.out)

    try:
        task.waiter.until("releasing the lock", lambda: lock.update(task.api, leave), LAST_WORDS_SECONDS)
    except Trouble as trouble:
        if trouble.findings[0].id != "lock-lost":
            run.note([warning("lock-left", locks.NAME, "The lock could not be released; the next run takes it over.")])


def finish(task: Task) -> Result:
    run, live = task.upgrade, []
    task.waiter.subject = "cluster"
    if run.locked:
        _unlock(task)
    if not run.halted and not run.load("verified"):
        record_failure(task, Failure(Finding("not-verified", "cluster", "The final check did not run.")))
    if run.plan and not task.check_mode:
        with contextlib.suppress(Trouble):
            live = task.waiter.until("reading the Nodes", lambda: nodes.every(task.api), LAST_WORDS_SECONDS)
    behind = any(entry.action == plans.LEAVE for entry in run.plan)
    status = reports.FAILED if run.entries("failures") else reports.PARTIAL if behind else reports.COMPLETE
    report, folder = compose(run, status, live), run.load("report dir")
    planned = task.check_mode and status != reports.FAILED
    say("Check mode: the plan has no blockers. Nothing was changed." if planned else reports.summary(report))
    try:
        if folder:
            write(run, report)
            say(f"Report: {Path(folder, 'report.md')}")
    finally:
        run.end()
        task.run = None
    if status == reports.FAILED:
        failure = report["failures"][0]
        return {"failed": True, "msg": f"{failure['headline']} [{failure['findings'][0]['id']}]"}
    return {}
