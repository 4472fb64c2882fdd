"""A report in Prometheus's text format, for node_exporter's textfile collector or a Pushgateway."""

from __future__ import annotations

from collections import Counter
from typing import Iterable, Mapping, Tuple

from ..durations import since_1970
from ..texts import printable
from . import reports
from .reports import Report

Sample = Tuple[Mapping[str, str], float]


def _labels(labels: Mapping[str, str]) -> str:
    escapes = str.maketrans({"\\": r"\\", '"': r"\"", "\n": r"\n"})
    return ",".join(f'{name}="{printable(value).translate(escapes)}"' for name, value in labels.items())


def _gauges(report: Report) -> dict[tuple[str, str], Iterable[Sample]]:
    started = since_1970(report["started"])
    steps: dict[str, float] = {}
    for step in report["steps"]:
        steps[step["step"]] = steps.get(step["step"], 0) + step["seconds"]
    interrupted = Counter[tuple[str, str, str]]()
    for each in report["interruptions"]:
        interrupted[each["kind"], each["namespace"], each["name"]] += each["seconds"] or 0
    out = {node["name"]: node["out_of_service_seconds"] for node in report["nodes"]}
    return {
        ("run_info", "The last run's status and target."): [({x: report[x] for x in ("status", "target")}, 1)],
        ("run_failed", "1 if the last run failed."): [({}, int(report["status"] == reports.FAILED))],
        ("run_start_timestamp_seconds", "When the last run began."): [({}, int(started))],
        ("run_duration_seconds", "How long the last run took."): [({}, report["seconds"])],
        ("run_estimate_seconds", "How long the plan expected it to take."): [
            ({}, each["seconds"]) for each in [report["estimate"]] if each
        ],
        ("nodes", "How many nodes ended with each result."): [
            ({"result": result}, count) for result, count in Counter(x["result"] for x in report["nodes"]).items()
        ],
        ("node_out_of_service_seconds", "How long each node was cordoned."): [
            ({"node": name}, seconds) for name, seconds in out.items() if seconds is not None
        ],
        ("step_duration_seconds", "How long each step took, on all nodes together."): [
            ({"step": name}, round(seconds, 1)) for name, seconds in steps.items()
        ],
        ("workload_interrupted_seconds", "How long a workload had no ready pod, if it was seen to come back."): [
            (dict(zip(("kind", "namespace", "workload"), key)), seconds) for key, seconds in interrupted.items()
        ],
    }


def text(report: Report) -> str:
    lines, common = [], {"cluster": report["cluster"], "playbook": report["playbook"]}
    for (name, meaning), samples in _gauges(report).items():
        lines += [f"# HELP evenkeel_{name} {meaning}", f"# TYPE evenkeel_{name} gauge"]
        lines += [f"evenkeel_{name}{{{_labels({**common, **labels})}}} {value}" for labels, value in samples]
    return "\n".join([*lines, ""])
