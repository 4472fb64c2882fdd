"""The one way in which preflight, gates, failures and the report say that something is wrong."""

from __future__ import annotations

from dataclasses import asdict, dataclass, replace
from fnmatch import fnmatchcase
from typing import Any, Collection, Iterable, Mapping

from .redaction import redact
from .texts import printable

RERUN = "run the same command again"


@dataclass(frozen=True)
class Finding:
    id: str
    object: str
    problem: str
    remedy: str = ""
    severity: str = "blocker"
    waivable: bool = False

    def __post_init__(self) -> None:
        # Problems quote logs and messages from the cluster.
        object.__setattr__(self, "problem", redact(printable(self.problem)))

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


def waive_as(finding: Finding, names: Collection[str], waivers: Iterable[str]) -> Finding:
    """For an object that has several names. The waiver may hold a *."""
    patterns = [each.partition(":")[2] for each in waivers if each.startswith(f"{finding.id}:")]
    named = any(fnmatchcase(name, pattern) for name in names for pattern in patterns)
    return replace(finding, severity="waived") if named and finding.waivable else finding


def blockers(findings: Iterable[Finding | None]) -> list[Finding]:
    return [each for each in findings if each and each.blocks]


class Trouble(Exception):
    def __init__(self, *findings: Finding) -> None:
        super().__init__("\n".join(map(str, findings)))
        self.findings = list(findings)

    def as_data(self) -> list[dict[str, Any]]:
        return [asdict(each) for each in self.findings]


class Failure(Trouble):
    """Waiting will not help."""


class NotYet(Trouble):
    """Look again. The findings become a failure when the deadline passes.

    `progress` holds numbers that grow as the work advances. Each new high starts the deadline afresh.
    """

    outlasts_deadline = False

    def __init__(self, *findings: Finding, progress: Mapping[str, float] | None = None) -> None:
        super().__init__(*findings)
        self.progress = progress or {}


def refuse(findings: Iterable[Finding | None]) -> None:
    found = blockers(findings)
    if found:
        raise Failure(*found)


def hold(findings: Iterable[Finding | None], progress: Mapping[str, float] | None = None) -> None:
    found = blockers(findings)
    if found:
        raise NotYet(*found, progress=progress)
