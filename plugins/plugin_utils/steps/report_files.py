"""Composes the report, and writes it and the diagnostics to the controller's disk."""

from __future__ import annotations

import json
import os
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from datetime import datetime
from pathlib import Path
from typing import Any

from ...module_utils.cluster.api import now
from ...module_utils.rules import formats
from ...module_utils.rules.findings import Failure, Finding
from ...module_utils.rules.plans import plans
from ...module_utils.rules.plans.node_states import NodeState
from ...module_utils.rules.plans.nodes import Node
from ...module_utils.rules.plans.plans import Entry
from ...module_utils.rules.proofs import proofs
from ...module_utils.rules.reports import commands, documents, metrics, reports, timelines
from .. import ansible_internals, failures, finding_texts, pages
from ..state.run import Run

NAMES, DIAGNOSTICS = ("report.json", "report.md", "report.html", "report.prom"), "diagnostics"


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


def _result(run: Run, entry: Entry, state: NodeState) -> str:
    kind = run.kind
    if state.is_finished:
        return kind.finished or state.restart or "patched"
    if kind.only_stages and entry.staged:
        return "staged" if run.host_state(entry.host).read().is_staged else "not-started"
    if entry.action == plans.DONE:
        return kind.idle
    return "pending" if entry.later else "left-behind" if entry.action == plans.LEAVE else "not-started"


def _on_the_route(run: Run, status: str, result: str, *, was_restarted: bool) -> str:
    """`result` is that of the hop under way, and the report is about the target."""
    if run.kind.only_stages or result in ("left-behind", "failed"):
        return result
    if run.is_in_last_hop:
        return reports.ON_THE_WAY if was_restarted and result in ("pending", "not-started") else result
    if was_restarted or result == run.kind.finished:
        return reports.ON_THE_WAY
    return "pending" if status == reports.PAUSED else "not-started"


def _row(entry: Entry, node: Node | None, result: str, before: str, origin: str | None) -> dict[str, Any]:
    return {
        "name": entry.node,
        "host": entry.host or None,
        "role": entry.role,
        "origin": origin,
        "before": before,
        "after": node.version if node else None,
        "ready": node.ready if node else None,
        "cordoned": bool(node.cordon) if node else None,
        "action": reports.action_text(entry),
        "result": result,
        "reason": "" if result == "staged" else entry.reason,
    }


def origins(run: Run) -> dict[str, str]:
    """An upgrade may take several runs. The backup of its first hop knows what each node ran before them all."""
    if run.kind.restores_backup:
        return {}
    shown = {each["id"] for each in run.backups.read()}
    kept = plans.backups_on_the_way(run.hosts(), run.settings.version)
    return next((dict(x.releases) for x in kept if x.id in shown or x.target != x.leads_to), {})


def _route(run: Run) -> list[dict[str, Any]]:
    restarted = [*run.plan.read().restarted, run.nodes_where(lambda state: state.is_finished)]
    return [
        {
            "release": hop.name,
            "reason": hop.reason,
            "files": list(hop.files),
            "restarted": restarted[number] if number < len(restarted) else [],
        }
        for number, hop in enumerate(run.setup.read().route)
    ]


def _failures(run: Run) -> list[dict[str, Any]]:
    """The first failure of each node says in what state it was left."""
    states = {name: state.left_as for name, state in run.nodes.read().items()}
    return [{**failures.as_data(each), "state": states.pop(each.subject, "")} for each in run.failures.read()]


def _rows(run: Run, status: str, live: Sequence[Node]) -> list[dict[str, Any]]:
    found, states, is_audited = run.failures.read(), run.nodes.read(), run.outcome.read().is_audited
    failed = {each.subject for each in found}
    failed |= {x.object for each in found for x in each.findings if x.id == "not-upgraded" or is_audited}
    by_name, first, plan, rows = {node.name: node for node in live}, origins(run), run.plan.read(), []
    restarted = {name for names in plan.restarted for name in names}
    for entry in run.entries:
        result = "failed" if entry.node in failed else _result(run, entry, states.get(entry.node, NodeState()))
        result = _on_the_route(run, status, result, was_restarted=entry.node in restarted)
        before = plan.before.get(entry.node, entry.before)
        rows.append(_row(entry, by_name.get(entry.node), result, before, first.get(entry.node)))
    out, due = timelines.out_of_service(map(asdict, run.steps.read())), [x for x in run.entries if x.due]
    # A node that fails after its uncordon is cordoned again, in no step of its own.
    out = {name: seconds for name, seconds in out.items() if not states.get(name, NodeState()).is_cordoned}
    expected = dict(zip((x.node for x in due), plan.durations.of_nodes(due), strict=True)) if plan.estimate else {}
    return [
        {**x, "expected_seconds": expected.get(x["name"]), "out_of_service_seconds": out.get(x["name"])} for x in rows
    ]


def _commands(run: Run) -> dict[str, str | None]:
    """An AWX job's command line names files that vanish with the job."""
    is_awx_job, backups = run.setup.read().is_awx_job, run.backups.read()
    typed = commands.Command() if is_awx_job else ansible_internals.command()
    has_way_back = (run.kind.upgrades and backups) or run.kind.name == reports.PREFLIGHT
    return {
        "again": None if is_awx_job else commands.again(typed),
        "rollback": commands.rollback(typed, backups[-1]["id"] if backups else "") if has_way_back else None,
    }


def _api(run: Run, live: Sequence[Node] | None) -> str | None:
    is_unreachable = any(x.id == "api-unreachable" for each in run.failures.read() for x in each.findings)
    return "up" if live else "down" if live is not None or is_unreachable else None


def compose(run: Run, status: str, live: Sequence[Node] | None = None) -> dict[str, Any]:
    """`live` is None if the API was not asked for the Nodes, and empty if it did not answer."""
    setup, plan, lock, ended = run.setup.read(), run.plan.read(), run.lock.read(), now()
    elapsed = datetime.fromisoformat(ended[:-1]) - datetime.fromisoformat(setup.started[:-1])
    started = set(run.nodes_where(lambda state: state.has_passed_gates)).union(*run.plan.read().restarted)
    # A later entry for the same workload tells when it came back.
    interruptions = {(x["node"], x["kind"], x["namespace"], x["name"]): x for x in run.interruptions.read()}
    return {
        "format": formats.FORMAT,
        "playbook": run.kind.name,
        "status": status,
        "run": run.id,
        "cluster": setup.cluster_name,
        "target": setup.settings.version,
        "channel": setup.channel,
        "route": _route(run),
        "pause": plan.pause_reason if status == reports.PAUSED else "",
        "started": f"{setup.started[:19]}Z",
        "ended": None if status == reports.RUNNING else f"{ended[:19]}Z",
        "seconds": round(elapsed.total_seconds(), 1),
        "locked": lock.is_held or lock.was_held,
        "changed": run.changed,
        "started_nodes": len(started),
        "api": _api(run, live),
        "estimate": asdict(plan.estimate) if plan.estimate else None,
        "checks": [{"name": name, "result": result} for name, result in plan.checks.items()],
        "commands": _commands(run),
        "nodes": _rows(run, status, live or ()),
        "backups": run.backups.read(),
        "addons": [{"name": name, "version": version} for name, version in run.outcome.read().addon_versions.items()],
        "proofs": [
            {"node": proof.node, "moment": moment, "checks": {x: asdict(proof.outcome(x)) for x in proofs.CHECKS}}
            for moment, proof in run.proofs.read()
        ],
        "storage": run.storage.read(),
        "interruptions": list(interruptions.values()),
        "waivers": setup.settings.waivers,
        "failures": _failures(run),
        "findings": list(map(asdict, dict.fromkeys(run.findings.read()))),
        "steps": list(map(asdict, run.steps.read())),
    }


def texts_of(report: Mapping[str, Any]) -> dict[str, str]:
    effects = finding_texts.waiver_effects()
    pages_and_data = documents.markdown(report, effects), pages.html(report, effects), metrics.text(report)
    return dict(zip(NAMES, (json.dumps(report, indent=2) + "\n", *pages_and_data), strict=True))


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
    folder, written = Path(run.setup.read().report_dir), run.outcome.read().written
    try:
        present = filter(Path.exists, (folder / name for name in (*NAMES, DIAGNOSTICS)))
        _set_aside([path for path in present if written.get(path.name) != path.stat().st_mtime_ns])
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
            with run.outcome.edit() as outcome:
                outcome.written[top] = (folder / top).stat().st_mtime_ns
    except OSError as error:
        raise unwritable("evenkeel_report_dir", folder, error) from error


def write_running(run: Run) -> None:
    """If this run is killed, an earlier run's report must not be taken for its own."""
    with run.outcome.edit() as outcome:
        outcome.has_changed = True
    write(run, texts_of(compose(run, reports.RUNNING)))
