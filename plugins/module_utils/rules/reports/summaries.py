"""A run's last lines. After a failure they give the cluster's state, then the cause, and then a command."""

from __future__ import annotations

from typing import Any, Mapping

from ..drains.pods import listing
from ..plans.node_states import UNFINISHED
from . import commands, reports
from .reports import Report

LONGEST_CAUSE = 300


def _node_state(node: Mapping[str, Any]) -> str:
    words = [word for word, holds in (("cordoned", node["cordoned"]), ("NotReady", node["ready"] is False)) if holds]
    return " and ".join(words)


def _nodes_now(report: Report) -> list[str]:
    by_state: dict[str, list[str]] = {}
    for node in report["nodes"]:
        if node["ready"] is not None:
            by_state.setdefault(_node_state(node), []).append(node["name"])
    fine = by_state.pop("", [])
    found = [f"{listing(names)} {'is' if len(names) == 1 else 'are'} {state}." for state, names in by_state.items()]
    if len(fine) > 1:
        found.append(f"{'The other' if found else 'All'} {len(fine)} nodes are Ready and not cordoned.")
    return [*found, f"{fine[0]} is Ready and not cordoned."] if len(fine) == 1 else found


def now(report: Report) -> str:
    api = {"up": ["The API is up."], "down": ["THE API IS DOWN, or cannot be reached from here."]}
    sentences = [*_nodes_now(report), *api.get(report.get("api") or "", [])]
    return " ".join(sentences + [each["state"] for each in report["failures"] if each["state"]])


def _causes(report: Report) -> list[str]:
    """What many hosts failed on alike is said once."""
    alike: dict[str, list[Mapping[str, Any]]] = {}
    for failure in report["failures"]:
        alike.setdefault(repr(failure["findings"]), []).append(failure)
    texts = []
    for first, *others in alike.values():
        likewise = f" (likewise {listing([each['subject'] for each in others])})" if others else ""
        texts.append(reports.failure_text({**first, "headline": f"Cause: {first['headline']}{likewise}"}))
    return texts


def _has_new_server(report: Report) -> bool:
    """Only then can the datastore have met the new release. A server's kubelet may not have said so yet."""
    unfinished = {each["subject"] for each in report["failures"] if UNFINISHED in each["state"]}

    def is_new(node: Mapping[str, Any]) -> bool:
        has_moved = (node["after"] or node["before"]) != (node.get("origin") or node["before"])
        return has_moved or node["name"] in unfinished or node["result"] in ("upgraded", reports.ON_THE_WAY)

    return any(is_new(node) for node in report["nodes"] if node["role"] == "server")


def _again(report: Report, lead: str, variable: str = "") -> list[str]:
    command = report.get("commands", {}).get("again")
    if not command:
        return [f"{lead}, run the same job again{f' with {variable}' if variable else ''}."]
    note = f", {commands.NOTE}" if commands.leaves_out(command) else ""
    return [f"{lead}, run this{note}:", f"  {command} -e {variable}" if variable else f"  {command}"]


def _way_on(report: Report) -> list[str]:
    """The same command would fail again where that command is the cause."""
    if report["failures"][0]["subject"] == "input":
        return []
    first, *others = (each for failure in report["failures"] for each in failure["findings"])
    if first["id"] == "rollback-unconfirmed" and not others:
        return _again(report, "To accept those losses and roll back", f"evenkeel_confirm_rollback={first['object']}")
    lines, rollback = _again(report, "When that is fixed"), report.get("commands", {}).get("rollback")
    if rollback and report["backups"] and _has_new_server(report):
        taken = report["backups"][-1]["taken"][:16].replace("T", " ")
        lines += [f"Or restore the backup of {taken} UTC, which stops the whole cluster meanwhile:", f"  {rollback}"]
    return lines


def failure(report: Report) -> str:
    state = now(report)
    return "\n".join([*([f"Now: {state}"] if state else []), *_causes(report), *_way_on(report)])


def _in_short(problem: str) -> str:
    """The first line may introduce the others, such as the end of a log."""
    first = problem.partition("\n")[0][:LONGEST_CAUSE]
    return problem if first == problem else f"{first} (more above)"


def error(report: Report) -> str:
    """For Ansible's own error block, which is one line."""
    first = report["failures"][0]
    finding, more = first["findings"][0], sum(len(each["findings"]) for each in report["failures"]) - 1
    problem = _in_short(finding["problem"])
    parts = [reports.outcome(report), now(report), f"Cause: {first['headline']} [{finding['id']}] {problem}"]
    parts += [f"Next: {finding['remedy']}"] if finding["remedy"] else []
    parts += [f"The summary above has {more} more."] if more else []
    return " ".join(part.strip() for part in [*parts, *_way_on(report)[:2]] if part)


def _interruptions(report: Report) -> list[str]:
    found = [f"{x['namespace']}/{x['name']} ({reports.down_for(x)})" for x in report.get("interruptions", ())]
    return [f"Interrupted: {listing(found, 10)}."] if found else []


def _to_do(report: Report) -> list[str]:
    """The warnings that must not scroll away."""
    found = [x for x in report["findings"] if x["id"] in ("kubeconfig-outdated", "authority-expiring", "taint-left")]
    return [f"{each['problem']} Next: {each['remedy']}" for each in found]


def summary(report: Report) -> str:
    failed = [failure(report)] if report["failures"] else []
    return "\n".join([reports.outcome(report), *_interruptions(report), *_to_do(report), *failed])


def digest(report: Report) -> dict[str, Any]:
    """For hooks and AWX, which hands it to every later job of a workflow. So it stays small."""
    kept = {key: report[key] for key in ("playbook", "status", "run", "cluster", "target", "channel", "backups")}
    kept["route"] = [hop["release"] for hop in report["route"]]
    return {**kept, "summary": summary(report), "nodes": {node["name"]: node["result"] for node in report["nodes"]}}
