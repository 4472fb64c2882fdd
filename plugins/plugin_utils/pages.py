"""The report as one HTML page, with no script and nothing to fetch."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path

import jinja2

from ..module_utils.rules.reports import documents, reports, summaries, timelines
from ..module_utils.rules.texts import printable

TEMPLATE = Path(__file__).with_name("report.html.j2")


def html(report: reports.Report, effects: Mapping[str, str]) -> str:
    # Not Ansible's templating, which neither escapes nor, before 2.19, stops at one pass.
    engine = jinja2.Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True, undefined=jinja2.StrictUndefined)
    page = engine.from_string(TEMPLATE.read_text(encoding="utf-8")).render(
        title=reports.title(report),
        status=report["status"],
        outcome=reports.outcome(report),
        facts=documents.facts(report),
        failure=summaries.failure(report) if report["failures"] else "",
        timeline=timelines.lay_out(report),
        tables=documents.tables(report, effects),
    )
    return printable(page) + "\n"
