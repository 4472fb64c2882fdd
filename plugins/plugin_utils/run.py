"""What the tasks of one run tell each other.

Each task runs in a process of its own, and variables would carry every host's data to every host. So the run keeps
small files in Ansible's temporary folder, which ends with the `ansible-playbook` process. They hold no secret, and
nothing that safety rests on: that is in the cluster and on the hosts.
"""

from __future__ import annotations

import contextlib
import fcntl
import json
import os
import shutil
from collections.abc import Iterable, Iterator
from dataclasses import asdict, replace
from functools import cached_property
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote

from ansible import constants

from ..module_utils.rules.findings import Finding
from ..module_utils.rules.hosts.hosts import Host
from ..module_utils.rules.inputs.settings import Settings
from ..module_utils.rules.plans.plans import Entry
from ..module_utils.rules.proofs.proofs import Proof
from ..module_utils.rules.releases.versions import Version
from ..module_utils.rules.reports import reports
from .releases.web import without_password

# The marks of a turn: it has begun, it has a slot, the lock lists it, its node is cordoned, and may have changed.
STARTED, AT_WORK, CLAIMED, AWAY, TOUCHED = "started", "at work", "claimed", "away", "touched"
# Its drain is done, and a part of its proof has to wait for the uncordon.
DRAINED, PROOF_OWED = "drained", "proof owed"


def _folder() -> Path:
    return Path(constants.DEFAULT_LOCAL_TMP, "evenkeel")


@contextlib.contextmanager
def one_drain_at_a_time() -> Iterator[None]:
    """Two drains that each saw the other's pod ready would evict both. This holds outside a run too."""
    with Path(constants.DEFAULT_LOCAL_TMP, "evenkeel-evictions").open("a") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        yield


def storable(settings: Settings) -> Settings:
    artifacts, channel_url = map(without_password, (settings.artifacts, settings.channel_url))
    return replace(settings, artifacts=artifacts, channel_url=channel_url)


class Run:
    def __init__(self) -> None:
        self.folder = _folder()

    @classmethod
    def begin(cls) -> Run:
        shutil.rmtree(_folder(), ignore_errors=True)
        _folder().mkdir(mode=0o700, parents=True)
        return cls()

    @classmethod
    def current(cls) -> Run | None:
        """There is none when a module is used alone, in a user's own playbook."""
        return cls() if _folder().exists() else None

    def end(self) -> None:
        shutil.rmtree(self.folder)

    def path(self, key: str) -> Path:
        return self.folder / quote(key, safe="")

    def save(self, key: str, value: object) -> None:
        draft = self.path(f"draft {os.getpid()} {key}")
        draft.write_text(json.dumps(value))
        draft.replace(self.path(key))

    def load(self, key: str, default: Any = None) -> Any:
        return json.loads(self.path(key).read_text()) if self.path(key).exists() else default

    def append(self, key: str, value: object) -> None:
        with self.path(key).open("ab", buffering=0) as file:
            file.write(json.dumps(value).encode() + b"\n")

    def entries(self, key: str) -> list[Any]:
        return list(map(json.loads, self.path(key).read_text().splitlines())) if self.path(key).exists() else []

    def _marks(self, kind: str) -> Path:
        return self.path(f"marks {kind}")

    def mark(self, kind: str, name: str, *, value: bool = True) -> None:
        self._marks(kind).mkdir(exist_ok=True)
        path = self._marks(kind) / quote(name, safe="")
        if value:
            path.touch()
        else:
            path.unlink(missing_ok=True)

    def unmark(self, kind: str, name: str) -> None:
        self.mark(kind, name, value=False)

    def marked(self, kind: str) -> list[str]:
        return sorted(map(unquote, os.listdir(self._marks(kind)))) if self._marks(kind).exists() else []

    @contextlib.contextmanager
    def alone(self) -> Iterator[None]:
        """For a decision that the turns which overlap must not make at the same moment."""
        with self.path("alone").open("a") as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            yield

    def note(self, findings: Iterable[Finding]) -> None:
        for each in findings:
            self.append("findings", asdict(each))

    @property
    def id(self) -> str:
        return str(self.load("id"))

    @property
    def playbook(self) -> str:
        return str(self.load("playbook", reports.UPGRADE))

    @property
    def changed(self) -> bool:
        """Some work cannot wait for the lock, as the API is down."""
        return self.locked or bool(self.load("changed"))

    @property
    def failed(self) -> bool:
        return self.path("failures").exists()

    @property
    def halted(self) -> bool:
        return self.failed or bool(self.load("plan only"))

    @property
    def is_stopping(self) -> bool:
        return self.failed or self.path("paused").exists()

    @property
    def width(self) -> int:
        return int(self.load("width", 1))

    @property
    def locked(self) -> bool:
        return bool(self.load("locked"))

    @cached_property
    def settings(self) -> Settings:
        return Settings(**self.load("settings", {}))

    @cached_property
    def plan(self) -> list[Entry]:
        return [Entry(**each) for each in self.load("plan", [])]

    def set_plan(self, plan: Iterable[Entry]) -> None:
        self.plan = list(plan)
        self.save("plan", list(map(asdict, self.plan)))

    def release_of(self, entry: Entry) -> Version:
        return Version.parse(entry.release or self.settings.version)

    def record_step(self, subject: str, step: str, started: str, seconds: float, *, ok: bool) -> None:
        if self.changed:
            timing = {"started": started[:19] + "Z", "seconds": round(seconds, 1)}
            self.append("steps", {"subject": subject, "step": step, "ok": ok, **timing})

    def record_proof(self, moment: str, proof: Proof) -> None:
        self.append("proofs", [moment, asdict(proof)])

    def proofs(self) -> list[tuple[str, Proof]]:
        return [(moment, Proof.from_data(each)) for moment, each in self.entries("proofs")]

    def host(self, name: str) -> Host:
        return Host.from_data(self.load(f"host {name}"))

    def remember(self, host: Host) -> None:
        self.save(f"host {host.name}", asdict(host))

    def hosts(self) -> list[Host]:
        ignored = set(self.entries("ignored"))
        return [self.host(name) for name in self.load("hosts") if name not in ignored]

    def known_hosts(self) -> list[Host]:
        """Those that discovery reached."""
        return [self.host(name) for name in self.load("hosts", []) if self.path(f"host {name}").exists()]

    def entry_of(self, host: str) -> Entry | None:
        return next((entry for entry in self.plan if entry.host == host), None)

    def entry_of_node(self, name: str) -> Entry:
        return next(entry for entry in self.plan if entry.node == name)

    def overlaps(self, entry: Entry) -> bool:
        """Whether other nodes may have their turns during this one's."""
        return entry.node in self.load("overlapping", ())
