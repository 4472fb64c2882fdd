"""Puts any error on a host into words. Some, such as MemoryError, have no text of their own."""

from __future__ import annotations

import traceback
from pathlib import Path

from ..rules.findings import RERUN, Finding, Trouble


def reason(error: Exception) -> str:
    if isinstance(error, Trouble):
        return error.findings[0].problem.rstrip(".")
    if isinstance(error, OSError) and str(error):
        return str(error)
    places = [f" (in {Path(x.filename).name}, line {x.lineno})" for x in traceback.extract_tb(error.__traceback__)]
    return ": ".join(filter(None, [type(error).__name__, str(error)[:600]])) + "".join(places[-1:])


def in_restart(error: Exception, moment: str) -> Finding:
    if isinstance(error, Trouble):
        return error.findings[0]
    problem = f"The restart failed at {moment}: {reason(error)}."
    return Finding("restart-failed", "evenkeel-restart", problem, f"fix the cause, then {RERUN}.")
