"""Composes the report, and writes it and the diagnostics to the controller's disk."""

from __future__ import annotations

import json
import os
import tempfile
from collections.abc import Mapping, Sequence
from datetime import datetime
from pathlib import Path
from typing import Any

from ...module_utils.cluster.api import now
from ...module_utils.rules import formats, plans, reports
from ...module_utils.rules.findings import Failure, Finding
from ...module_utils.rules.nodes import Node
from ...module_utils.rules.plans import Entry
from ...module_utils.rules.settings import Settings
from ..run import Run
from ..task import Task

DIAGNOSTICS = "diagnostics"


def unwritable(variable: str, folder: Path, error: OSError) -> Failure:
    problem = f"Cannot write to {folder}: {error.strerror}."
    return Failure(Finding("bad-input", variable, problem, f"set {variable} to a writable folder."))


def writable_folder(variable: str, given: str, mode: int = 0o777) -> str:
    folder = Path(given).expanduser().absolute()
    try:
        folder.mkdir(mode, parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise unwritable(variable, folder, error) from error
    return str(folder)


def choose_folder(task: Task, given: object) -> None:
    if not task.check_mode and task.upgrade.playbook != reports.STATUS:
        folder = writable_folder("evenkeel_report_dir", str(given or "").strip() or Settings().report_dir)
        task.upgrade.save("report dir", folder)


def _row(entry: Entry, node: Node | None, finished: Sequence[str], failed: Sequence[str]) -> dict[str, Any]:
    result = {plans.DONE: "already-upgraded", plans.LEAVE: "left-behind"}.get(entry.action, "not-started")
    if entry.node in finished:
        result = "rolled-back" if entry.action == plans.ROLL_BACK else "upgraded"
    result = "failed" if entry.node in failed else result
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
        "playbook": run.playbook,
        "status": status,
        "run": run.id,
        "target": run.settings.version,
        "started": f"{started[:19]}Z",
        "ended": None if status == reports.RUNNING else f"{ended[:19]}Z",
        "seconds": round(elapsed.total_seconds(), 1),
        "locked": run.locked,
        "changed": run.changed,
        "nodes": [_row(entry, by_name.get(entry.node), finished, failed) for entry in run.plan],
        "backups": run.entries("backups"),
        "addons": run.load("addons", []),
        "failures": failures,
        "findings": list({json.dumps(each): each for each in run.entries("findings")}.values()),
        "steps": run.entries("steps"),
    }


def texts_of(report: Mapping[str, Any]) -> dict[str, str]:
    return {"report.json": json.dumps(report, indent=2) + "\n", "report.md": reports.markdown(report)}


def write(run: Run, texts: Mapping[str, str]) -> None:
    """An earlier run's files move to `earlier/`: a rerun must not erase the account of a failure."""
    folder = Path(run.load("report dir"))
    try:
        for path in (folder / name for name in ("report.json", "report.md", DIAGNOSTICS)):
            if path.exists() and run.load(f"wrote {path.name}") != path.stat().st_mtime_ns:
                stamp = datetime.fromtimestamp(path.stat().st_mtime).astimezone().strftime("%Y%m%dT%H%M%S.%f")[:-3]
                (folder / "earlier").mkdir(exist_ok=True)
                path.replace(folder / "earlier" / f"{stamp}-{path.name}")
        for name, text in texts.items():
            path, draft = folder / name, folder / f".draft.{os.getpid()}"
            path.parent.mkdir(parents=True, exist_ok=True)
            draft.write_text(text, encoding="utf-8")
            draft.replace(path)
            run.save(f"wrote {name}", path.stat().st_mtime_ns)
    except OSError as error:
        raise unwritable("evenkeel_report_dir", folder, error) from error


def write_running(run: Run) -> None:
    """If this run is killed, an earlier run's report must not be taken for its own."""
    run.save("changed", value=True)
    write(run, texts_of(compose(run, reports.RUNNING, [])))
