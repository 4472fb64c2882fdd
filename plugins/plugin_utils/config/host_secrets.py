"""What a host tells only unlogged: its configuration, and logs that may quote the secrets in it."""

from __future__ import annotations

import contextlib
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from ...module_utils.host import operations
from ...module_utils.rules import redaction
from ...module_utils.rules.config import secrets
from ...module_utils.rules.config.configuration import Configuration
from ...module_utils.rules.config.sources import Sources
from ...module_utils.rules.findings import Trouble
from ...module_utils.rules.starts import starts
from ..remote import Remote
from . import config_files

QUOTED_LINES, SAVED_LINES = 15, 500
SERVICE, KUBELET, RESET = "service", "kubelet.log", "reset.log"


@dataclass(frozen=True)
class Reading:
    sources: Sources
    configuration: Configuration
    conditions: starts.Conditions

    @classmethod
    def of(cls, answer: Mapping[str, Any]) -> Reading:
        sources = Sources(**answer["sources"])
        return cls(sources, config_files.read(sources), starts.Conditions.from_data(answer["conditions"]))

    @property
    def secrets(self) -> set[str]:
        registries = starts.registries(self.configuration, self.conditions, config_files.load)
        tokens = starts.token_files(self.conditions)
        return secrets.of(self.configuration, self.sources.environment, registries, tokens)


def read(remote: Remote) -> Reading:
    return Reading.of(remote.call(operations.start_conditions))


def logs(remote: Remote) -> dict[str, str]:
    """By file name, as plain text with the secrets masked. SERVICE is the service's journal without times."""
    answer = remote.call(operations.logs)
    known = Reading.of(answer).secrets
    masked = {name: redaction.plain_log(text, known) for name, text in answer["logs"].items()}
    return {name: "\n".join(text.splitlines()[-SAVED_LINES:]) for name, text in masked.items()}


def quote_log(remote: Remote, trouble: Trouble, name: str) -> None:
    """Add the end of a log to the first finding."""
    with contextlib.suppress(Trouble):
        end, first = logs(remote)[name].splitlines()[-QUOTED_LINES:], trouble.findings[0]
        trouble.findings[0] = replace(first, problem="\n  ".join([f"{first.problem} Its log ends:", *end]))
