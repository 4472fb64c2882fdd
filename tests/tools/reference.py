"""Writes the reference of the variables and of the findings from the code. `make docs` runs it."""

from __future__ import annotations

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import yaml

from plugins.plugin_utils import finding_texts

ROOT = Path(__file__).parents[2]
PAGE, FINDINGS = ROOT / "docs/reference/variables.md", ROOT / "docs/reference/findings.md"
INTRODUCTION = """# Findings

<!-- `make docs` writes this page from plugins/plugin_utils/findings.yml. -->

Every blocker, warning and failure has an id. Those with an entry in the last column can be
[waived](../when-it-stops.md#waivers).
"""


def options_of(role: str) -> dict[str, Any]:
    specs = yaml.safe_load((ROOT / "roles" / role / "meta/argument_specs.yml").read_text())
    return dict(specs["argument_specs"]["main"]["options"])


def split_default(option: Mapping[str, Any]) -> tuple[str, str]:
    """The description, and the default that its last sentence names."""
    text, __, default = option["description"].partition(" The default is C(")
    return text, default.removesuffix(").")


def _title(page_name: str) -> str:
    return (ROOT / "docs" / page_name).read_text().partition("\n")[0].removeprefix("# ")


def _row(name: str, option: Mapping[str, Any]) -> str:
    text, default = split_default(option)
    text = re.sub(r"C\(docs/(([^)#]+)[^)]*)\)", lambda found: f"[{_title(found[2])}](../{found[1]})", text)
    return f"| `{name}` | {f'`{default}`' if default else 'none'} | " + re.sub(r"C\(([^)]+)\)", r"`\1`", text) + " |\n"


def page() -> str:
    text = PAGE.read_text()
    for part, role in (("run", "prepare"), ("node", "node")):
        rows = "".join(_row(name, option) for name, option in options_of(role).items())
        before, mark, rest = text.partition(f"<!-- `make docs` writes this table: {part} -->\n")
        after = rest[rest.index("\n## ") :]
        text = f"{before}{mark}\n| Variable | Default | Meaning |\n|---|---|---|\n{rows}{after}"
    return text


def findings_page() -> str:
    text = INTRODUCTION
    for topic, entries in finding_texts.by_topic().items():
        text += f"\n## {topic}\n\n| Id | Meaning | With a waiver |\n|---|---|---|\n"
        for name, entry in entries.items():
            meaning = entry["meaning"] + (" This is only a warning." if entry.get("only_warns") else "")
            text += f"| `{name}` | {meaning} | {entry.get('waiver', '')} |\n"
    return text


if __name__ == "__main__":
    PAGE.write_text(page())
    FINDINGS.write_text(findings_page())
