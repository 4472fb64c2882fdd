"""Lays a report's steps out as bars: a row for each node, and places in percent of the run."""

from __future__ import annotations

from datetime import datetime
from typing import Any, Iterable, Mapping, NamedTuple

from .. import durations
from .reports import Report

# The steps that each phase is made of. Every hook is a phase too, and any other step counts as a check.
PHASES = {
    "staging": ("staging", "tidying"),
    "backup": ("backup",),
    "gate": ("gate",),
    "drain": ("cordon", "drain", "detach", "replacements", "shutdown"),
    "restart": ("restart", "proof", "resume", "revert", "stop", "restore and start"),
    "recovery": ("uncordon", "workloads", "volumes", "release", "cluster recovery", "undo"),
    "add-ons": ("add-ons",),
    "soak": ("soak",),
    "hook": (),
    "checks": (),
    "failed": (),
}
TICKS, MOST_TICKS = (1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 21600, 86400), 8


class Bar(NamedTuple):
    phase: str
    left: float
    width: float
    label: str


class Timeline(NamedTuple):
    rows: dict[str, list[Bar]]
    ticks: list[tuple[float, str]]
    phases: list[str]


def _phase(step: str) -> str:
    named = (phase for phase, steps in PHASES.items() if step in steps)
    return "hook" if step.startswith("hook") else next(named, "checks")


def out_of_service(steps: Iterable[Mapping[str, Any]]) -> dict[str, int]:
    """By node, the seconds from each cordon to its uncordon. One that is still cordoned has no figure."""
    since: dict[str, datetime] = {}
    total: dict[str, float] = {}
    for step in (each for each in steps if each["ok"]):
        name, started = step["subject"], datetime.fromisoformat(step["started"][:19])
        if step["step"] == "cordon":
            since.setdefault(name, started)
        elif step["step"] == "uncordon" and name in since:
            total[name] = total.get(name, 0) + (started - since.pop(name)).total_seconds() + step["seconds"]
    return {name: round(seconds) for name, seconds in total.items() if name not in since}


def lay_out(report: Report) -> Timeline:
    def offset(moment: str) -> float:
        return (datetime.fromisoformat(moment[:19]) - datetime.fromisoformat(report["started"][:19])).total_seconds()

    whole = max([1, report["seconds"], *(offset(step["started"]) + step["seconds"] for step in report["steps"])])
    names = {node["host"]: node["name"] for node in report["nodes"]} | {x["name"]: x["name"] for x in report["nodes"]}
    rows: dict[str, list[Bar]] = {"cluster": [], **{node["name"]: [] for node in report["nodes"]}}
    for step in report["steps"]:
        left, width = (round(100 * each / whole, 2) for each in (max(0, offset(step["started"])), step["seconds"]))
        label = f"{step['step']}: {durations.show(step['seconds'])}{'' if step['ok'] else ', failed'}"
        rows[names.get(step["subject"], "cluster")].append(
            Bar(_phase(step["step"]) if step["ok"] else "failed", left, width, label)
        )
    pace = next((each for each in TICKS if whole / each <= MOST_TICKS), TICKS[-1])
    ticks = [(round(100 * second / whole, 2), durations.show(second)) for second in range(0, int(whole * 0.96), pace)]
    used = {each.phase for bars in rows.values() for each in bars}
    return Timeline({name: bars for name, bars in rows.items() if bars}, ticks, [x for x in PHASES if x in used])
