"""What this host remembers about its last restart, and which run may order the next."""

from __future__ import annotations

from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from ..rules import formats
from . import system

FOLDER = Path("/var/lib/evenkeel")
RESTART = FOLDER / "restart.json"
RUN = FOLDER / "run.json"

# A restart passes through these in order, unless it ends in FAILED.
ORDERED, STOPPING, KILLED, SWAPPED, STARTED, DONE = "ordered", "stopping", "killed", "swapped", "started", "done"
FAILED = "failed"


@dataclass
class Restart:
    target: str
    previous: str
    role: str
    attempt: str
    tarball: str
    state: str = ORDERED
    findings: list[dict[str, Any]] = field(default_factory=list)

    def enter(self, state: str) -> None:
        self.state = state
        _write(RESTART, asdict(self))


def _write(path: Path, record: dict[str, Any]) -> None:
    FOLDER.mkdir(mode=0o700, exist_ok=True)
    system.replace(path, formats.dump(record).encode())


def _read(path: Path) -> dict[str, Any] | None:
    return formats.load(system.text_of(path), str(path)) if path.exists() else None


def last_restart() -> Restart | None:
    record = _read(RESTART)
    return Restart(**record) if record else None


def is_unfinished() -> bool:
    last = last_restart()
    return last is not None and last.state != DONE


def close() -> None:
    """Call once the host cleanly runs the release that is wanted."""
    last = last_restart()
    if last and last.state != DONE:
        last.enter(DONE)


def admit(run: str) -> None:
    _write(RUN, {"run": run})


def admitted() -> str:
    return str((_read(RUN) or {}).get("run", ""))
