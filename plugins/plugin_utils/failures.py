"""Puts a step's trouble into the form in which a run records it."""

from __future__ import annotations

from dataclasses import asdict
from typing import Any

from ..module_utils.rules import durations
from ..module_utils.rules.findings import Finding, Trouble
from ..module_utils.rules.inputs import inventories
from .state.records import FailedStep
from .task import Task
from .waiting import Timeout


def of(host: str, subject: str, step: str, finding: Finding) -> FailedStep:
    return FailedStep(host, subject, step, f"{subject}: {step} failed", [finding])


def describe(task: Task, trouble: Trouble) -> FailedStep:
    outcome = f"timed out after {durations.show(trouble.seconds)}" if isinstance(trouble, Timeout) else "failed"
    findings = inventories.blame_slicing(trouble.findings, task.run.setup.read().awx_slice_of if task.has_run else "")
    subject = task.waiter.subject
    return FailedStep(task.remote.name, subject, task.step, f"{subject}: {task.step} {outcome}", findings)


def as_data(failure: FailedStep) -> dict[str, Any]:
    """As report.json has it."""
    return {key: value for key, value in asdict(failure).items() if key not in ("host", "id")}
