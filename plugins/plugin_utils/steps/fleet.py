"""Shows one row for each cluster, and saves the rows of a fleet."""

from __future__ import annotations

import json
import os
from collections.abc import Sequence
from pathlib import Path

from ...module_utils.cluster.api import now
from ...module_utils.rules import formats
from ...module_utils.rules.findings import Failure, warning
from ...module_utils.rules.inputs.settings import Settings
from ...module_utils.rules.releases import versions
from ...module_utils.rules.releases.routes import Hop
from ...module_utils.rules.releases.versions import Version
from ...module_utils.rules.reports import fleets
from ..task import Task
from ..terminal import say
from . import targeting, variables


def _target(task: Task, cluster: fleets.Cluster, first: str, wanted: str) -> Hop | None:
    newest = max(filter(None, (Version.find(host.settled) for host in cluster.hosts)), default=None)
    if not (wanted and newest):
        return None
    if versions.channel(wanted).startswith("v") or not versions.channel(wanted):
        return fleets.goal(wanted, newest)
    try:
        releases = targeting.Releases(task, variables.with_passwords(task, first), cluster.hosts)
        return Hop(releases.for_target(wanted)[0])
    except Failure as failure:
        task.warn([warning(each.id, cluster.name, each.problem) for each in failure.findings])
        return None


def _save(task: Task, rows: Sequence[fleets.Row]) -> None:
    """Not as report.json: that may belong to an upgrade that is at work."""
    folder, taken = Path(task.run.settings.report_dir).expanduser().absolute(), f"{now()[:19]}Z"
    record = json.dumps({"format": formats.FORMAT, "taken": taken, "clusters": rows}, indent=2) + "\n"
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for name, text in {"status.json": record, "status.md": fleets.markdown(rows, taken)}.items():
            draft = folder / f".draft.{os.getpid()}"
            draft.write_text(text, encoding="utf-8")
            draft.replace(folder / name)
    except OSError as error:
        task.warn([warning("bad-input", "evenkeel_report_dir", f"Cannot write to {folder}: {error.strerror}.")])
    else:
        say(f"Report: {folder / 'status.md'}, also as .json")


def show(task: Task) -> None:
    """Each cluster has the variables of its own hosts."""
    run, members, rows = task.run, task.run.setup.read().hosts, []
    chosen: dict[str, Settings] = {name: own for name in members if (own := run.host_state(name).read().settings)}
    names = {name: own.cluster_name for name, own in chosen.items()}
    for cluster in fleets.divide(members, run.hosts(), task.variables["groups"], names):
        first = next((name for name in cluster.members if name in chosen), run.setup.read().first)
        own = chosen.get(first, run.settings)
        rows.append(fleets.row(cluster, _target(task, cluster, first, own.version), own.via))
    say(fleets.text(rows))
    if len(rows) > 1 and not task.check_mode:
        _save(task, rows)
