"""A report's tables, which its Markdown and its HTML both show, and the Markdown itself."""

from __future__ import annotations

import re
import textwrap
from typing import Any, Iterable, Mapping, NamedTuple, Sequence

from .. import durations
from ..drains.pods import listing
from ..plans import estimates
from ..proofs import proofs
from ..texts import printable
from . import commands, reports, summaries
from .reports import Report

MOMENTS = {
    "baseline": "Before the first restart",
    "one-node": "After its restart",
    "all-nodes": "In the check of all nodes",
}
# The findings that say what an application or its users will notice.
NOTICED = [
    "api-downtime",
    "workload-interrupted",
    "no-spare-node",
    "too-little-room",
    "webhook-taken-away",
    "webhook-on-nodes",
    "vm-stopped",
    "volume-last-replica",
    "volume-stays-mounted",
    "volume-stays-attached",
    "statefulset-emptydir",
    "emptydir-data",
]
NOTICED_IF_WAIVED = ("job-running", "last-serving-pod", "workload-cannot-start", "postgres-suspended")
WAY_BACK = (
    "This command restores the backup and the earlier release. The whole cluster is down meanwhile, and every "
    "Kubernetes object goes back to the time of the backup. The content of volumes does not."
)
EXTERNAL = "The datastore is external, so you must back it up and restore it yourself. The backup holds only the token."
WAY_BACK_PLANNED = (
    "A node that does not come up is reverted, unless it is a server whose datastore has met the new release. A "
    "backup is taken before the first restart, and a rollback restores it and the earlier release, with the whole "
    "cluster down meanwhile. After the upgrade, this command says what would be lost and how to confirm."
)


class Table(NamedTuple):
    """A section of the report. Its `text` and `command` come after the rows."""

    title: str
    head: Sequence[str]
    rows: Sequence[Sequence[str]]
    text: str = ""
    command: str = ""


def _finding(each: Mapping[str, Any]) -> list[str]:
    advice = f" Next: {each['remedy']}" if each["remedy"] and each["severity"] == "warning" else ""
    return [each["id"], each["object"], each["problem"] + advice]


def _time(seconds: float | None) -> str:
    return "" if seconds is None else durations.show(seconds)


def _node(node: Mapping[str, Any]) -> list[str]:
    before, out = node.get("origin") or node["before"], _time(node.get("out_of_service_seconds"))
    result = node["result"] + (f": {node['reason']}" if node["reason"] else "")
    return [node["name"], node["role"], before, node["after"] or "unknown", out or _is_out(node), result]


def _is_out(node: Mapping[str, Any]) -> str:
    return "still cordoned" if node["cordoned"] else ""


def _plan(report: Report) -> list[list[str]]:
    rows = []
    for number, node in enumerate(report["nodes"], 1):
        expected = node["expected_seconds"]
        place, time = ("-", "") if expected is None else (str(number), estimates.about(expected))
        rows.append([place, node["name"], node["role"], node["before"], node["action"], time])
    return rows


def _proofs(report: Report) -> list[list[str]]:
    """One row for all the nodes that had the same result at the same moment."""
    alike: dict[tuple[str, ...], list[str]] = {}
    for proof in report.get("proofs", ()):
        states = (proof["checks"][name]["state"] for name in proofs.CHECKS)
        alike.setdefault((MOMENTS[proof["moment"]], *states), []).append(proof["node"])
    return [[moment, listing(list(dict.fromkeys(nodes)), 20), *states] for (moment, *states), nodes in alike.items()]


def _step(step: Mapping[str, Any]) -> list[str]:
    return [step["started"], step["subject"], step["step"], f"{step['seconds']:.1f}", "ok" if step["ok"] else "failed"]


def _interruption(each: Mapping[str, Any]) -> list[str]:
    return [f"{each['kind']} {each['namespace']}/{each['name']}", each["node"], each["since"], reports.down_for(each)]


def facts(report: Report) -> dict[str, str]:
    estimate, is_plan = report.get("estimate"), _is_change_request(report)
    found = {
        "Cluster": report.get("cluster", ""),
        "Run": report["run"],
        "Checked" if is_plan else "Started": report["started"],
        "Ended": "" if is_plan else report["ended"] or "",
        "Took": durations.show(report["seconds"]) if report["ended"] and not is_plan else "",
        "Estimate": f"about {estimates.about(estimate['seconds'])}" if estimate else "",
    }
    return {name: value for name, value in found.items() if value}


def _is_change_request(report: Report) -> bool:
    return report.get("playbook") == reports.PREFLIGHT


def _is_noticed(finding: Mapping[str, Any]) -> bool:
    return finding["id"] in NOTICED or (finding["id"] in NOTICED_IF_WAIVED and finding["severity"] == "waived")


def _who_will_notice(findings: Sequence[Mapping[str, Any]]) -> list[list[str]]:
    nobody = [["Nobody", "No application is expected to lose its last ready pod, and the API stays up."]]
    return [[each["object"], _finding(each)[2]] for each in findings if _is_noticed(each)] or nobody


def _change_request(report: Report) -> list[Table]:
    """A plan with blockers says nothing of who will notice, as a blocker may be just that."""
    hops = [[str(number), hop["release"], hop["reason"]] for number, hop in enumerate(report["route"], 1)]
    is_sound = report["status"] == reports.PLANNED and bool(report["checks"])
    estimate = reports.estimate_text(report["estimate"]) if report["estimate"] else ""
    return [
        Table("Route", ["Hop", "Release", "Because"], hops),
        Table("Plan", ["#", "Node", "Role", "Now", "Action", "Expected time"], _plan(report), estimate),
        Table("Who will notice", ["What", "How"], _who_will_notice(report["findings"]) if is_sound else []),
        Table("Checks", ["Check", "Result"], [[each["name"], each["result"]] for each in report["checks"]]),
    ]


def _account(report: Report) -> list[Table]:
    backups = [[x["host"], x["folder"], x["taken"], x.get("target", "")] for x in report.get("backups", ())]
    hops = [[hop["release"], hop["reason"], ", ".join(hop["restarted"]) or "none"] for hop in report.get("route", ())]
    interruptions = list(map(_interruption, report.get("interruptions", ())))
    storage = [[x["node"], x["moment"], x["storage"], x["state"]] for x in report.get("storage", ())]
    head = ["Node", "Role", "Before", "After", "Out of service", "Result"]
    uninterrupted = "No drain of this run took a workload's last ready pod." if report.get("started_nodes") else ""
    return [
        Table("Nodes", head, list(map(_node, report["nodes"]))),
        Table("Route", ["Release", "Because", "Nodes that this run restarted"], hops if len(hops) > 1 else []),
        Table(
            "Interrupted workloads",
            ["Workload", "Node", "Since", "Without a ready pod"],
            interruptions,
            "" if interruptions else uninterrupted,
        ),
        Table("Proofs that a new pod works", ["When", "Nodes", *proofs.CHECKS], _proofs(report)),
        Table("Storage", ["Node", "When", "Storage", "State"], storage),
        Table("Add-ons", ["Add-on", "Deployed"], [[x["name"], x["version"]] for x in report.get("addons", ())]),
        Table("Backups", ["Host", "Folder", "Taken", "Before going to"], backups),
    ]


def _way_back(report: Report) -> list[Table]:
    command = report.get("commands", {}).get("rollback")
    text = WAY_BACK_PLANNED if _is_change_request(report) else WAY_BACK
    found = [*report["findings"], *(each for failure in report["failures"] for each in failure["findings"])]
    limits = {each["id"]: each["problem"] for each in found if each["id"] in ("backup-missing", "backup-yours")}
    if "backup-missing" in limits:
        return [Table("The way back", [], [], limits["backup-missing"])]
    if not (command and report["nodes"]):
        return []
    sentences = [EXTERNAL] if limits else []
    sentences += [text, *([f"Run it {commands.NOTE}"] if commands.leaves_out(command) else [])]
    return [Table("The way back", [], [], " ".join(sentences), command)]


def tables(report: Report, effects: Mapping[str, str]) -> list[Table]:
    """`effects` says, by a finding's id, what its waiver does."""
    is_plan = _is_change_request(report)
    waivers = [_finding(each) for each in report["findings"] if each["severity"] == "waived"]
    met = {f"{row[0]}:{row[1]}" for row in waivers}
    waivers += [[*key.split(":", 1), "Given for this run."] for key in report.get("waivers", ()) if key not in met]
    is_told = is_plan and report["status"] == reports.PLANNED
    warnings = [x for x in report["findings"] if x["severity"] == "warning" and not (is_told and _is_noticed(x))]
    found = [
        *(_change_request(report) if is_plan else _account(report)),
        Table("Waivers", ["Id", "Object", "Finding", "Effect"], [[*x, effects.get(x[0], "")] for x in waivers]),
        Table("Warnings", ["Id", "Object", "Finding"], list(map(_finding, warnings))),
        *_way_back(report),
        Table("Steps", ["Started", "Node", "Step", "Seconds", "Result"], list(map(_step, report["steps"]))),
    ]
    return [each for each in found if each.rows or each.text]


def _plain(value: object) -> str:
    """Names and messages come from the cluster, and must stay text: no markup, link, mention or formula."""
    text = " ".join(printable(str(value)).split())
    return re.sub(r"[\\`*_\[\]<>|&~$@#]|:(?=//)|(?<=www)\.", r"\\\g<0>", text, flags=re.IGNORECASE)


def table(head: Iterable[str], rows: Iterable[Iterable[object]]) -> list[str]:
    names, *body = (list(map(_plain, row)) for row in (head, *rows))
    return [*(f"| {' | '.join(row)} |" for row in (names, ["---"] * len(names), *body)), ""]


def _block(text: str) -> list[str]:
    return [textwrap.indent(printable(text), "    "), ""]


def markdown(report: Report, effects: Mapping[str, str]) -> str:
    lines = [f"# {_plain(reports.title(report))}", "", _plain(reports.outcome(report)), ""]
    lines += table(facts(report), [facts(report).values()])
    lines += ["## Failure", "", *_block(summaries.failure(report))] if report["failures"] else []
    for each in tables(report, effects):
        lines += [f"## {each.title}", "", *(table(each.head, each.rows) if each.rows else ())]
        lines += [_plain(each.text), ""] if each.text else []
        lines += _block(each.command) if each.command else []
    return "\n".join(lines)
