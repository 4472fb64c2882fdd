"""Keeps copies of the runs' reports and diagnostics: an AWX job's own files vanish with it."""

from __future__ import annotations

import shutil
from pathlib import Path
from typing import Mapping

from . import journal, system

FOLDER = journal.FOLDER / "reports"
KEPT = 20


def keep(name: str, texts: Mapping[str, str]) -> Path:
    journal.FOLDER.mkdir(mode=0o700, exist_ok=True)
    for path, text in texts.items():
        system.replace(FOLDER / name / path, text.encode())
    for old in sorted(FOLDER.iterdir(), key=lambda folder: folder.stat().st_mtime_ns)[:-KEPT]:
        shutil.rmtree(old, ignore_errors=True)
    return FOLDER / name
