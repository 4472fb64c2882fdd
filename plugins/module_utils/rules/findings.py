"""The one way in which preflight, gates, failures and the report say that something is wrong."""

from __future__ import annotations

from dataclasses import asdict, dataclass, replace
from typing import Any, Iterable

RERUN = "run the same command again"


@dataclass(frozen=True)
class Finding:
    id: str
    object: str
    problem: str
    remedy: str = ""
    severity: str = "blocker"
    waivable: bool = False

    @property
    def key(self) -> str:
        """What a user writes to waive it."""
        return f"{self.id}:{self.object}"

    @property
    def blocks(self) -> bool:
        return self.severity == "blocker"

    def __str__(self) -> str:
        lines = [f"[{self.id}] {self.problem}"]
        if self.remedy:
            lines.append(f"Next: {self.remedy}")
        if self.waivable and self.blocks:
            lines.append(f"To go on regardless, add {self.key} to evenkeel_waivers.")
        return "\n".join(lines).replace("\n", "\n  ")


def warning(id: str, object: str, problem: str, remedy: str = "") -> Finding:  # noqa: A002 (the fields' names)
    return Finding(id, object, problem, remedy, severity="warning")


def waive(findings: Iterable[Finding], waivers: Iterable[str]) -> list[Finding]:
    keys = set(waivers)
    return [replace(each, severity="waived") if each.waivable and each.key in keys else each for each in findings]


def blockers(findings: Iterable[Finding]) -> list[Finding]:
    return [each for each in findings if each.blocks]


class Trouble(Exception):
    def __init__(self, *findings: Finding) -> None:
        super().__init__("\n".join(map(str, findings)))
        self.findings = list(findings)

    def as_data(self) -> list[dict[str, Any]]:
        return [asdict(each) for each in self.findings]


class Failure(Trouble):
    """Waiting will not help."""


class NotYet(Trouble):
    """Look again. The findings become a failure when the deadline passes."""

    outlasts_deadline = False


def refuse(findings: Iterable[Finding]) -> None:
    found = blockers(findings)
    if found:
        raise Failure(*found)


def hold(findings: Iterable[Finding]) -> None:
    found = blockers(findings)
    if found:
        raise NotYet(*found)
