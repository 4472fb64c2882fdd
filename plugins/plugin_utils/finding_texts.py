"""What each finding means, and what its waiver does. The reports and the manual both take that from findings.yml."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import yaml

SOURCE = Path(__file__).with_name("findings.yml")


def by_topic() -> dict[str, dict[str, dict[str, Any]]]:
    return dict(yaml.load(SOURCE.read_bytes(), getattr(yaml, "CSafeLoader", yaml.SafeLoader)))


def waiver_effects() -> dict[str, str]:
    """As plain text, by the finding's id."""
    entries = (each for topic in by_topic().values() for each in topic.items())
    return {name: entry["waiver"].replace("`", "").replace("**", "") for name, entry in entries if "waiver" in entry}
