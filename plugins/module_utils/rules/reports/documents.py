"""A report's tables, which its Markdown and its HTML both show, and the Markdown itself."""

from __future__ import annotations

import re
import textwrap
from typing import Any, Iterable, Mapping, NamedTuple, Sequence

from .. import durations
from ..texts import printable
from . import reports
from .reports import Report


class Table(NamedTuple):
    title: str
    head: Sequence[str]
    rows: Sequence[Sequence[str]]


def _finding(each: Mapping[str, Any]) -> list[str]:
    advice = f" Next: {each['remedy']}" if each["remedy"] and each["severity"] == "warning" else ""
    return [each["id"], each["object"], each["problem"] + advice]


def _node(node: Mapping[str, Any]) -> list[str]:
    before = node.get("origin") or node["before"]
    return [node["name"], node["role"], before, node["after"] or "unknown", node["result"], node["reason"]]


def _step(step: Mapping[str, Any]) -> list[str]:
    return [step["started"], step["subject"], step["step"], f"{step['seconds']:.1f}", "ok" if step["ok"] else "failed"]


def _interruption(each: Mapping[str, Any]) -> list[str]:
    return [f"{each['kind']} {each['namespace']}/{each['name']}", each["node"], each["since"], reports.down_for(each)]


def facts(report: Report) -> dict[str, str]:
    took = durations.show(report["seconds"]) if report["ended"] else ""
    return {"Run": report["run"], "Started": report["started"], "Ended": report["ended"] or "", "Took": took}


def tables(report: Report) -> list[Table]:
    def findings(severity: str) -> list[list[str]]:
        return [_finding(each) for each in report["findings"] if each["severity"] == severity]

    waivers = findings("waived")
    met = {f"{row[0]}:{row[1]}" for row in waivers}
    waivers += [[*key.split(":", 1), "Given for this run."] for key in report.get("waivers", ()) if key not in met]
    backups = [[x["host"], x["folder"], x["taken"], x.get("target", "")] for x in report.get("backups", ())]
    hops = [[hop["release"], hop["reason"], ", ".join(hop["restarted"]) or "none"] for hop in report.get("route", ())]
    interruptions = list(map(_interruption, report.get("interruptions", ())))
    found = [
        Table("Nodes", ["Node", "Role", "Before", "After", "Result", "Note"], list(map(_node, report["nodes"]))),
        Table("Route", ["Release", "Because", "Nodes that this run restarted"], hops if len(hops) > 1 else []),
        Table("Interrupted workloads", ["Workload", "Node", "Since", "Without a ready pod"], interruptions),
        Table("Add-ons", ["Add-on", "Deployed"], [[x["name"], x["version"]] for x in report.get("addons", ())]),
        Table("Backups", ["Host", "Folder", "Taken", "Before going to"], backups),
        Table("Waivers", ["Id", "Object", "Finding"], waivers),
        Table("Warnings", ["Id", "Object", "Finding"], findings("warning")),
        Table("Steps", ["Started", "Node", "Step", "Seconds", "Result"], list(map(_step, report["steps"]))),
    ]
    return [each for each in found if each.rows]


def _plain(value: object) -> str:
    """Names and messages come from the cluster, and must stay text: no markup, link, mention or formula."""
    text = " ".join(printable(str(value)).split())
    return re.sub(r"[\\`*_\[\]<>|&~$@#]|:(?=//)|(?<=www)\.", r"\\\g<0>", text, flags=re.IGNORECASE)


def table(head: Iterable[str], rows: Iterable[Iterable[object]]) -> list[str]:
    names, *body = (list(map(_plain, row)) for row in (head, *rows))
    return [*(f"| {' | '.join(row)} |" for row in (names, ["---"] * len(names), *body)), ""]


def markdown(report: Report) -> str:
    lines = [f"# {_plain(reports.title(report))}", "", _plain(reports.outcome(report)), ""]
    lines += table(facts(report), [facts(report).values()])
    for failure in report["failures"]:
        lines += ["## Failure", "", textwrap.indent(printable(reports.failure_text(failure)), "    "), ""]
    for title, head, rows in tables(report):
        lines += [f"## {title}", "", *table(head, rows)]
    return "\n".join(lines)
