"""The two things that a check of the next start can say. `subject` is a key, a path or a unit."""

from __future__ import annotations

from ..findings import RERUN, Finding, warning


def will_not_start(node: str, subject: str, cause: str, fix: str) -> Finding:
    """Waivable, as a release that is newer than these rules may accept more."""
    problem = f"{node} would not start again: {cause}."
    return Finding("will-not-start", f"{node}:{subject}", problem, f"{fix}, then {RERUN}.", waivable=True)


def doubt(node: str, subject: str, cause: str, fix: str) -> Finding:
    return warning("start-in-doubt", f"{node}:{subject}", f"On {node}, {cause}.", f"{fix}.")
