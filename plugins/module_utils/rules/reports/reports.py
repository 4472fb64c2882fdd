"""Puts the plan and a run's outcome into words."""

from __future__ import annotations

import textwrap
from typing import Any, Iterable, Mapping, Sequence

from .. import durations
from ..drains.pods import listing
from ..findings import Finding
from ..inputs import reboot_modes
from ..inputs.settings import Settings
from ..plans import estimates, plans
from ..plans.plans import Entry
from ..releases.routes import AGENT_HOPS, Hop

Report = Mapping[str, Any]
RUNNING, COMPLETE, PARTIAL, PLANNED, FAILED = "running", "complete", "partial", "planned", "failed"
PAUSED, STAGED, VERIFIED = "paused", "staged", "verified"
UPGRADE, PREFLIGHT, STATUS, ROLLBACK = "upgrade", "preflight", "status", "rollback"
STAGE, VERIFY, REBOOT = "stage", "verify", "reboot"
CONFIGURE, ROTATE, TAKE_OUT, BRING_BACK = "configure", "rotate_certificates", "take_out", "bring_back"
# The results of the nodes that a rolling reboot has done.
RESTARTS = ("rebooted", "restarted", "patched")
ON_THE_WAY = "partly-upgraded"
MOST_OF_A_KIND = 20
_ACTIONS = {plans.DONE: "nothing to do", plans.LEAVE: "leave behind"}
_TITLES = {
    UPGRADE: "Upgrade to",
    PREFLIGHT: "Preflight for",
    ROLLBACK: "Rollback to",
    STATUS: "Status of",
    STAGE: "Staging of",
    VERIFY: "Verification of",
    REBOOT: "Rolling restart on",
    CONFIGURE: "Change of configuration on",
    ROTATE: "Rotation of the certificates on",
    TAKE_OUT: "Taking a node out on",
    BRING_BACK: "Bringing a node back on",
}


def _indent(text: object) -> str:
    return textwrap.indent(str(text), "  ")


def columns(rows: Sequence[Sequence[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows)]
    return ["  " + "  ".join(cell.ljust(width) for cell, width in zip(row, widths)).rstrip() for row in rows]


def action_text(entry: Entry) -> str:
    action = "later" if entry.later else _ACTIONS.get(entry.action, entry.action)
    return action + (f": {entry.reason}" if entry.reason else "")


def pace_text(settings: Settings, closed: str, *, upgrades: bool) -> list[str]:
    """What the plan's table does not show."""
    reboots = {
        reboot_modes.ALWAYS: "every node, in the same drain",
        reboot_modes.IF_REQUIRED: "where the OS asks for one",
    }
    lines = {
        "Reboot": reboots.get(settings.reboot, "") if upgrades else "",
        "Together": f"only agents with the same {settings.topology_key}" if settings.topology_key else "",
        "Soak": f"{durations.show(settings.soak)} between nodes" if settings.soak else "",
        "Window": f"{'; '.join(settings.window)} ({closed or 'open now'})" if settings.window else "",
    }
    return [f"{name}: {text}" for name, text in lines.items() if text]


def route_text(route: Sequence[Hop], plan: Sequence[Entry]) -> str:
    """`plan` is the one for the target."""
    rows = [["#", "RELEASE", "TAKEN BY", "BECAUSE"]]
    agents = [entry.node for entry in plan if entry.due and entry.role == "agent"]
    for number, hop in enumerate(route, 1):
        count = len(agents if hop == route[-1] else set(agents).intersection(hop.agents))
        taking = "the servers" + (f" and {count} agent{'s' if count > 1 else ''}" if count else "")
        rows.append([str(number), hop.name, taking, hop.reason])
    lines = [f"Route: {len(route)} hops to {route[-1].name}, with a backup before each", *columns(rows)]
    if sum(bool(hop.agents) for hop in route) >= AGENT_HOPS:
        lines.append(f"  The run pauses when the agents have taken {AGENT_HOPS} hops. The same command goes on.")
    return "\n".join(lines)


def plan_text(
    target: str, plan: Sequence[Entry], findings: Iterable[Finding], pace: Iterable[str] = (), width: int = 1
) -> str:
    """Without a target, the nodes stay on their releases."""
    rows = [["#", "NODE", "ROLE", "NOW", "ACTION"]]
    for number, entry in enumerate(plan, 1):
        name = entry.node if entry.host in ("", entry.node) else f"{entry.node} ({entry.host})"
        rows.append([str(number) if entry.due else "-", name, entry.role, entry.before, action_text(entry)])
    due = sum(entry.due for entry in plan)
    how = ", all at once" if any(entry.action == plans.ROLL_BACK for entry in plan) else ", one at a time"
    how = f", servers one at a time and up to {width} agents at once" if width > 1 else how
    goal = f" to {target}" if target else ""
    lines = [f"Plan: {due} of {len(plan)} nodes{goal}{how if due > 1 else ''}", *columns(rows), *map(_indent, pace)]
    return "\n".join([*lines, *map(_indent, warning_texts(each for each in findings if not each.blocks))])


def estimate_text(estimate: Mapping[str, Any]) -> str:
    return f"Estimate: about {estimates.about(estimate['seconds'])}. It rests on {estimate['basis']}."


def _of_one_kind(findings: Sequence[Finding]) -> str:
    first, shown = findings[0], findings[:MOST_OF_A_KIND]
    remedies = list(dict.fromkeys(each.remedy for each in shown if each.remedy and each.severity == "warning"))
    head = f"{first.severity.capitalize()}: [{first.id}]"
    lines = [f"{head} {first.problem}"]
    if len(findings) > 1:
        lines = [f"{head} {len(findings)} times:", *(_indent(each.problem) for each in shown)]
    if len(findings) > len(shown):
        lines.append(f"  The report lists the other {len(findings) - len(shown)}.")
    return "\n".join([*lines, *(f"  Next: {each}" for each in remedies)])


def warning_texts(findings: Iterable[Finding]) -> list[str]:
    """One text for all the warnings with one id, and one for those of them that are waived."""
    kinds: dict[tuple[str, str], list[Finding]] = {}
    for each in findings:
        kinds.setdefault((each.severity, each.id), []).append(each)
    return list(map(_of_one_kind, kinds.values()))


def failure_text(failure: Mapping[str, Any]) -> str:
    findings = (_indent(Finding(**each)) for each in failure["findings"])
    return "\n".join([failure["headline"], *findings])


def _rollback_outcome(report: Report) -> str:
    if report["status"] == FAILED:
        return "Failed. The rollback is unfinished: fix the cause, and run the same command again."
    count = sum(node["result"] == "rolled-back" for node in report["nodes"])
    if not count:
        return "Complete: every node has the release of the backup already, so nothing was restored."
    return f"Complete: {count} nodes rolled back to {report['target']} in {durations.show(report['seconds'])}."


def _count(report: Report, *results: str) -> int:
    return sum(node["result"] in results for node in report["nodes"])


def _left(report: Report) -> str:
    behind = [f"{node['name']} ({node['reason']})" for node in report["nodes"] if node["result"] == "left-behind"]
    return f" Left behind: {listing(behind, 20)}." if behind else ""


def _read_only_outcome(report: Report) -> str:
    count, target = len(report["nodes"]), report["target"]
    if report["status"] == STAGED:
        staged = f"{target} is ready on {_count(report, 'staged')} of {count} nodes"
        return f"Staged: {staged}. No node was cordoned or restarted.{_left(report)}"
    if report["status"] == FAILED:
        return "Not verified. Nothing was changed."
    proven = f", and {len(report['addons'])} add-ons are deployed" if report["addons"] else ""
    word = "Partial" if report["status"] == PARTIAL else "Verified"
    return f"{word}: {_count(report, 'verified')} of {count} nodes cleanly run {target}{proven}.{_left(report)}"


def _repair_outcome(report: Report) -> str:
    done = next((node for node in report["nodes"] if node["result"] in ("taken-out", "brought-back")), None)
    if report["status"] == FAILED:
        return "Failed. DO NOT SWITCH THE HOST OFF." if report["playbook"] == TAKE_OUT else "Failed."
    if done is None:
        return "Complete: the node was in service already."
    if report["playbook"] == BRING_BACK:
        return f"Complete: {done['name']} is proven, and in service again."
    way_back = f"run the playbook evenkeel.cluster.bring_back with -e evenkeel_node={done['name']}"
    return f"Complete: {done['name']} is empty, and its host may be switched off. Afterwards, {way_back}."


def _work_of_upgrade(report: Report) -> str:
    """An unfinished node may have had the target all along, as when its upgrade is given up."""
    returned = sum(node["result"] == "upgraded" and node["before"] == report["target"] for node in report["nodes"])
    upgraded = _count(report, "upgraded") - returned
    return f"{upgraded} upgraded and {returned} returned to service" if returned else f"{upgraded} upgraded"


def _nodes_outcome(report: Report) -> str:
    nodes, took = report["nodes"], durations.show(report["seconds"] if report["status"] == COMPLETE else 0)
    if report["playbook"] == REBOOT:
        counts = ", ".join(f"{_count(report, each)} {each}" for each in RESTARTS if _count(report, each))
        tally = f"this run took {_count(report, *RESTARTS)} of {len(nodes)} nodes" + (f" ({counts})" if counts else "")
        whole = f"{tally} in {took}"
    elif report["playbook"] in (CONFIGURE, ROTATE):
        done = "configured" if report["playbook"] == CONFIGURE else "rotated the certificates of"
        tally = f"this run {done} {_count(report, 'configured', 'rotated')} of {len(nodes)} nodes"
        whole = f"{tally} in {took}"
    else:
        tally = f"{_count(report, 'upgraded', 'already-upgraded')} of {len(nodes)} nodes run {report['target']}"
        whole = f"{tally}; {_work_of_upgrade(report)} in {took}"
        if _count(report, ON_THE_WAY):
            tally += f", and {_count(report, ON_THE_WAY)} on the way there"
    if report["status"] == FAILED:
        if not report["locked"]:
            if report["playbook"] == ROTATE:
                return "Failed, after the renewal of expired certificates had begun."
            return "Failed, after a restart that an earlier run had begun was taken up."
        untouched = " This run cordoned and restarted no node." if report.get("started_nodes") == 0 else ""
        return f"Failed. {tally[0].upper()}{tally[1:]}.{untouched}"
    if report["status"] == PAUSED:
        waiting = listing([node["name"] for node in nodes if node["result"] in ("pending", ON_THE_WAY)])
        return f"Paused, as {report['pause']}: {tally}. Still to do: {waiting}.{_left(report)}"
    return f"Partial: {tally}.{_left(report)}" if report["status"] == PARTIAL else f"Complete: {whole}."


def outcome(report: Report) -> str:
    playbook, status = report["playbook"], report["status"]
    if playbook == STATUS:
        return "The status is incomplete." if status == FAILED else "Nothing was changed."
    if status in (PLANNED, RUNNING):
        running = "Running, or killed: this report is replaced when the run ends."
        return running if status == RUNNING else "The plan has no blockers. Nothing was changed."
    if playbook == VERIFY or status == STAGED:
        return _read_only_outcome(report)
    if status == FAILED and not report["changed"]:
        return "Failed before anything was changed."
    if playbook in (TAKE_OUT, BRING_BACK):
        return _repair_outcome(report)
    return _rollback_outcome(report) if playbook == ROLLBACK else _nodes_outcome(report)


def title(report: Report) -> str:
    text = f"{_TITLES[report.get('playbook', UPGRADE)]} {report['target'] or 'an unknown release'}"
    return f"Cluster {report['cluster']}: {text}" if report.get("cluster") else text


def down_for(interruption: Mapping[str, Any]) -> str:
    return "not seen back" if interruption["seconds"] is None else durations.show(interruption["seconds"])
