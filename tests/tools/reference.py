"""Writes the tables of docs/variables.md from the argument specs. `make docs` runs it."""

from __future__ import annotations

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import yaml

from plugins.module_utils.rules.inputs.settings import PREFIX, RUN_WIDE

ROOT = Path(__file__).parents[2]
PAGE, SPECS = ROOT / "docs/variables.md", ROOT / "roles/begin/meta/argument_specs.yml"
# These two are read from the first host alone.
FOR_THE_RUN = {PREFIX + name for name in (*RUN_WIDE, "hosts", "report_dir")}


def _row(name: str, option: Mapping[str, Any]) -> str:
    default = option.get("default", "")
    shown = "none" if default in ("", []) else f"`{str(default).lower()}`"
    text = re.sub(r"C\(docs/(([^)#]+)[^)]*)\)", r"[\2](\1)", option["description"])
    return f"| `{name}` | {shown} | " + re.sub(r"C\(([^)]+)\)", r"`\1`", text) + " |\n"


def page() -> str:
    options, text = yaml.safe_load(SPECS.read_text())["argument_specs"]["main"]["options"], PAGE.read_text()
    for part, is_wide in (("run", True), ("node", False)):
        rows = "".join(_row(name, options[name]) for name in options if (name in FOR_THE_RUN) == is_wide)
        before, mark, rest = text.partition(f"<!-- `make docs` writes this table: {part} -->\n")
        after = rest[rest.index("\n## ") :]
        text = f"{before}{mark}\n| Variable | Default | Meaning |\n|---|---|---|\n{rows}{after}"
    return text


if __name__ == "__main__":
    PAGE.write_text(page())
