"""Composes the report, and writes it and the diagnostics to the controller's disk."""

from __future__ import annotations

import json
import os
import tempfile
from collections.abc import Collection, Mapping, Sequence
from dataclasses import asdict
from datetime import datetime
from pathlib import Path
from typing import Any

from ...module_utils.cluster.api import now
from ...module_utils.rules import formats
from ...module_utils.rules.findings import Failure, Finding
from ...module_utils.rules.inputs.settings import Settings
from ...module_utils.rules.plans import plans
from ...module_utils.rules.plans.nodes import Node
from ...module_utils.rules.plans.plans import Entry
from ...module_utils.rules.proofs import proofs
from ...module_utils.rules.reports import documents, reports
from .. import pages
from ..run import Run
from ..task import Task

NAMES, DIAGNOSTICS = ("report.json", "report.md", "report.html"), "diagnostics"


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


def _result(run: Run, entry: Entry, finished: Collection[str]) -> str:
    if entry.node in finished:
        done = {reports.REBOOT: run.load(f"turn {entry.node}", "patched"), reports.ROLLBACK: "rolled-back"}
        return str(done.get(run.playbook, "upgraded"))
    if run.playbook == reports.STAGE and entry.staged:
        return "staged" if run.load(f"staged {entry.host}") else "not-started"
    if entry.action == plans.DONE:
        verified = "verified" if run.load("audited") else "not-started"
        return {reports.VERIFY: verified, reports.REBOOT: "not-needed"}.get(run.playbook, "already-upgraded")
    return "pending" if entry.later else "left-behind" if entry.action == plans.LEAVE else "not-started"


def _row(entry: Entry, node: Node | None, result: str, origins: Mapping[str, str]) -> dict[str, Any]:
    return {
        "name": entry.node,
        "host": entry.host or None,
        "role": entry.role,
        "origin": origins.get(entry.node),
        "before": entry.before,
        "after": node.version if node else None,
        "ready": node.ready if node else None,
        "cordoned": bool(node.cordon) if node else None,
        "result": result,
        "reason": "" if result == "staged" else entry.reason,
    }


def _origins(run: Run) -> dict[str, str]:
    """An upgrade may take several runs. Its backup knows what each node ran before the first."""
    shown = {each["id"] for each in run.entries("backups")} if run.playbook != reports.ROLLBACK else set()
    kept = plans.backups_of(run.known_hosts(), run.settings.version).values() if shown else ()
    return next((dict(backup.releases) for backup in kept if backup.id in shown), {})


def _failures(run: Run) -> list[dict[str, Any]]:
    """The first failure of each host says in what state it was left."""
    found, told = run.entries("failures"), set()
    for failure in found:
        host = failure.pop("host")
        failure["state"] = "" if host in told else run.load(f"state {host}", "")
        told.add(host)
    return found


def compose(run: Run, status: str, live: Sequence[Node]) -> dict[str, Any]:
    failures = _failures(run)
    named = [each for failure in failures for each in failure["findings"]]
    failed = {each["subject"] for each in failures}
    failed |= {each["object"] for each in named if each["id"] == "not-upgraded" or run.playbook == reports.VERIFY}
    by_name, finished, origins = {node.name: node for node in live}, set(run.entries("finished")), _origins(run)
    results = {each.node: "failed" if each.node in failed else _result(run, each, finished) for each in run.plan}
    # A later entry for the same workload tells when it came back.
    interruptions = run.entries("interruptions")
    started, ended = run.load("started"), now()
    elapsed = datetime.fromisoformat(ended[:-1]) - datetime.fromisoformat(started[:-1])
    return {
        "format": formats.FORMAT,
        "playbook": run.playbook,
        "status": status,
        "run": run.id,
        "target": run.settings.version,
        "channel": run.load("channel", ""),
        "pause": run.load("pause") if status == reports.PAUSED else "",
        "started": f"{started[:19]}Z",
        "ended": None if status == reports.RUNNING else f"{ended[:19]}Z",
        "seconds": round(elapsed.total_seconds(), 1),
        "locked": run.locked or bool(run.load("was locked")),
        "changed": run.changed,
        "nodes": [_row(entry, by_name.get(entry.node), results[entry.node], origins) for entry in run.plan],
        "backups": run.entries("backups"),
        "addons": run.load("addons", []),
        "proofs": [
            {"node": proof.node, "moment": moment, "checks": {x: asdict(proof.outcome(x)) for x in proofs.CHECKS}}
            for moment, proof in run.proofs()
        ],
        "interruptions": list({(x["node"], x["kind"], x["namespace"], x["name"]): x for x in interruptions}.values()),
        "waivers": run.settings.waivers,
        "failures": failures,
        "findings": list({json.dumps(each): each for each in run.entries("findings")}.values()),
        "steps": run.entries("steps"),
    }


def texts_of(report: Mapping[str, Any]) -> dict[str, str]:
    return dict(
        zip(NAMES, (json.dumps(report, indent=2) + "\n", documents.markdown(report), pages.html(report)), strict=True)
    )


def _set_aside(paths: Sequence[Path]) -> None:
    """Under one prefix, as they belong together."""
    if paths:
        stamp = datetime.fromtimestamp(paths[0].stat().st_mtime).astimezone().strftime("%Y%m%dT%H%M%S.%f")[:-3]
        earlier = paths[0].with_name("earlier")
        earlier.mkdir(exist_ok=True)
        for path in paths:
            path.replace(earlier / f"{stamp}-{path.name}")


def write(run: Run, texts: Mapping[str, str]) -> None:
    """An earlier run's files move to `earlier/`: a rerun must not erase the account of a failure."""
    folder = Path(run.load("report dir"))
    try:
        present = filter(Path.exists, (folder / name for name in (*NAMES, DIAGNOSTICS)))
        _set_aside([path for path in present if run.load(f"wrote {path.name}") != path.stat().st_mtime_ns])
        for name, text in texts.items():
            path, draft = folder / name, folder / f".draft.{os.getpid()}"
            top = name.partition("/")[0]
            # A log may hold a secret of the user's own, which no mask knows.
            is_private = top == DIAGNOSTICS
            if is_private:
                (folder / top).mkdir(mode=0o700, parents=True, exist_ok=True)
            path.parent.mkdir(parents=True, exist_ok=True)
            draft.touch(0o600 if is_private else 0o666)
            draft.write_text(text, encoding="utf-8")
            draft.replace(path)
            run.save(f"wrote {top}", (folder / top).stat().st_mtime_ns)
    except OSError as error:
        raise unwritable("evenkeel_report_dir", folder, error) from error


def write_running(run: Run) -> None:
    """If this run is killed, an earlier run's report must not be taken for its own."""
    run.save("changed", value=True)
    write(run, texts_of(compose(run, reports.RUNNING, [])))
