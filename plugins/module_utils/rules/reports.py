"""Puts the plan and the report into words."""

from __future__ import annotations

import re
import textwrap
from typing import Any, Iterable, Mapping, Sequence

from . import durations, plans
from .findings import Finding
from .plans import Entry
from .pods import listing

Report = Mapping[str, Any]
RUNNING, COMPLETE, PARTIAL, PLANNED, FAILED = "running", "complete", "partial", "planned", "failed"
UPGRADE, PREFLIGHT, STATUS, ROLLBACK = "upgrade", "preflight", "status", "rollback"
_ACTIONS = {plans.DONE: "nothing to do", plans.LEAVE: "leave behind"}
_TITLES = {UPGRADE: "Upgrade to", PREFLIGHT: "Preflight for", ROLLBACK: "Rollback to", STATUS: "Status of"}


def _indent(text: object) -> str:
    return textwrap.indent(str(text), "  ")


def columns(rows: Sequence[Sequence[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows)]
    return ["  " + "  ".join(cell.ljust(width) for cell, width in zip(row, widths)).rstrip() for row in rows]


def plan_text(target: str, plan: Sequence[Entry], findings: Iterable[Finding]) -> str:
    rows = [["#", "NODE", "ROLE", "NOW", "ACTION"]]
    for number, entry in enumerate(plan, 1):
        name = entry.node if entry.host in ("", entry.node) else f"{entry.node} ({entry.host})"
        action = _ACTIONS.get(entry.action, entry.action) + (f": {entry.reason}" if entry.reason else "")
        rows.append([str(number) if entry.due else "-", name, entry.role, entry.before, action])
    due = sum(entry.due for entry in plan)
    pace = ", all at once" if any(entry.action == plans.ROLL_BACK for entry in plan) else ", one at a time"
    lines = [f"Plan: {due} of {len(plan)} nodes to {target}{pace if due > 1 else ''}", *columns(rows)]
    lines += [f"  {each.severity.capitalize()}: [{each.id}] {each.problem}" for each in findings if not each.blocks]
    return "\n".join(lines)


def failure_text(failure: Mapping[str, Any]) -> str:
    findings = (_indent(Finding(**each)) for each in failure["findings"])
    state = [f"  State: {failure['state']}"] if failure.get("state") else []
    return "\n".join([failure["headline"], *findings, *state])


def _rollback_outcome(report: Report) -> str:
    if report["status"] == FAILED:
        return "Failed. The rollback is unfinished: mend the cause, and run the same command again."
    count = sum(node["result"] == "rolled-back" for node in report["nodes"])
    if not count:
        return "Complete: every node has the release of the backup already, so nothing was restored."
    return f"Complete: {count} nodes rolled back to {report['target']} in {durations.show(report['seconds'])}."


def _outcome(report: Report) -> str:
    if report.get("playbook") == STATUS:
        return "The status is incomplete."
    if report["status"] == PLANNED:
        return "The plan has no blockers. Nothing was changed."
    if report["status"] == RUNNING:
        return "Running, or killed: this report is replaced when the run ends."
    if report["status"] == FAILED and not report.get("changed", report["locked"]):
        return "Failed before anything was changed."
    return _rollback_outcome(report) if report.get("playbook") == ROLLBACK else _upgrade_outcome(report)


def _upgrade_outcome(report: Report) -> str:
    nodes, target = report["nodes"], report["target"]
    done = sum(node["result"] in ("upgraded", "already-upgraded") for node in nodes)
    tally = f"{done} of {len(nodes)} nodes run {target}"
    if report["status"] == FAILED:
        if not report["locked"]:
            return "Failed, after a restart that an earlier run had begun was taken up."
        began = any(step["step"] == "gate" for step in report["steps"])
        return f"Failed. {tally}.{'' if began else ' This run cordoned and restarted no node.'}"
    if report["status"] == PARTIAL:
        behind = [f"{node['name']} ({node['reason']})" for node in nodes if node["result"] == "left-behind"]
        return f"Partial: {tally}. Left behind: {', '.join(behind)}."
    restarted = sum(node["result"] == "upgraded" for node in nodes)
    return f"Complete: {tally}; {restarted} upgraded in {durations.show(report['seconds'])}."


def summary(report: Report) -> str:
    """What many hosts failed on alike is said once."""
    alike: dict[str, list[Mapping[str, Any]]] = {}
    for failure in report["failures"]:
        alike.setdefault(repr(failure["findings"]), []).append(failure)
    texts = []
    for first, *others in alike.values():
        likewise = f" (likewise {listing([each['subject'] for each in others])})" if others else ""
        texts.append(failure_text({**first, "headline": first["headline"] + likewise}))
    return "\n".join([*texts, _outcome(report)])


def _plain(value: object) -> str:
    """Names and messages come from the cluster, and must stay text."""
    return re.sub(r"([\\`*_\[\]<>|&~])", r"\\\1", " ".join(str(value).split()))


def _table(head: Sequence[str], rows: Iterable[Sequence[object]]) -> list[str]:
    body = ["| " + " | ".join(map(_plain, row)) + " |" for row in rows]
    return ["| " + " | ".join(head) + " |", "|---" * len(head) + "|", *body, ""]


def _advice(finding: Mapping[str, Any]) -> str:
    return f"Next: {finding['remedy']}" if finding["remedy"] and finding["severity"] == "warning" else ""


def markdown(report: Report) -> str:
    title = _TITLES[report.get("playbook", UPGRADE)]
    lines = [f"# {title} {_plain(report['target'] or 'an unknown release')}", "", _plain(_outcome(report)), ""]
    lines += _table(["Run", "Started", "Ended"], [[report["run"], report["started"], report["ended"] or ""]])
    for failure in report["failures"]:
        lines += ["## Failure", "", textwrap.indent(failure_text(failure), "    "), ""]
    if report["nodes"]:
        rows = (
            [node["name"], node["role"], node["before"], node["after"] or "unknown", node["result"], node["reason"]]
            for node in report["nodes"]
        )
        lines += ["## Nodes", "", *_table(["Node", "Role", "Before", "After", "Result", "Note"], rows)]
    if report.get("backups"):
        rows = ([each["host"], each["folder"], each["taken"]] for each in report["backups"])
        lines += ["## Backups", "", *_table(["Host", "Folder", "Taken"], rows)]
    if report.get("addons"):
        rows = ([each["name"], each["version"]] for each in report["addons"])
        lines += ["## Add-ons", "", *_table(["Chart", "Deployed"], rows)]
    if report["findings"]:
        rows = ([each["severity"], each["id"], f"{each['problem']} {_advice(each)}"] for each in report["findings"])
        lines += ["## Warnings and waivers", "", *_table(["Kind", "Id", "Finding"], rows)]
    if report["steps"]:
        rows = (
            [step["started"], step["subject"], step["step"], f"{step['seconds']:.1f}", "ok" if step["ok"] else "failed"]
            for step in report["steps"]
        )
        lines += ["## Steps", "", *_table(["Started", "Node", "Step", "Seconds", "Result"], rows)]
    return "\n".join(lines)
