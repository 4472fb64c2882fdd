"""One run's records. They are files in Ansible's temporary folder: variables would carry all data to every host."""

from __future__ import annotations

import contextlib
import getpass
import secrets
import shutil
import socket
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any
from urllib.parse import quote

from ...module_utils.cluster.api import now
from ...module_utils.rules.findings import Finding
from ...module_utils.rules.hosts.hosts import Host
from ...module_utils.rules.inputs.settings import RUN_WIDE, Settings
from ...module_utils.rules.plans import hops, plans
from ...module_utils.rules.plans.estimates import NodeTime
from ...module_utils.rules.plans.job_kinds import JobKind
from ...module_utils.rules.plans.node_states import NodeState
from ...module_utils.rules.plans.plans import Entry
from ...module_utils.rules.plans.taken_out import TakenOut
from ...module_utils.rules.proofs.proofs import Proof
from ...module_utils.rules.releases.routes import Hop
from ..ansible_internals import temporary_folder
from . import records
from .files import Log, Record

OF_THE_ROLES = "evenkeel"


def _new_id() -> str:
    user = "unknown"
    # An execution environment may run under a user id that has no name.
    with contextlib.suppress(KeyError, OSError):
        user = getpass.getuser()
    return f"{user}@{socket.gethostname()}/{secrets.token_hex(4)}"


class Run:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.setup = Record(folder / "setup", records.Setup)
        self.access = Record(folder / "access", records.Access)
        self.plan = Record(folder / "plan", records.Plan)
        self.lock = Record(folder / "lock", records.LockState)
        self.probing = Record(folder / "probing", records.Probing)
        self.hooks = Record(folder / "hooks", records.Hooks)
        self.outcome = Record(folder / "outcome", records.Outcome)
        self.nodes = Record(folder / "nodes", dict[str, NodeState])
        # A module leaves its failure in `raised`. It fails the run only once a role's rescue has recorded it.
        self.raised = Log[records.FailedStep](folder / "raised")
        self.failures = Log[records.FailedStep](folder / "failures")
        self.findings = Log[Finding](folder / "findings")
        self.steps = Log[records.TimedStep](folder / "steps")
        self.proofs = Log[tuple[str, Proof]](folder / "proofs")
        self.node_times = Log[NodeTime](folder / "node times")
        # These three are kept in the form that report.json gives them.
        self.backups = Log[dict[str, Any]](folder / "backups")
        self.storage = Log[dict[str, Any]](folder / "storage")
        self.interruptions = Log[dict[str, Any]](folder / "interruptions")

    @classmethod
    def begin(cls, kind: JobKind) -> Run:
        """The roles have one run at a time. A node_claim that is used without them begins a small one of its own."""
        run_id = _new_id()
        run = cls(temporary_folder() / (OF_THE_ROLES if kind.has_preflight else quote(run_id, safe="")))
        run.folder.mkdir(mode=0o700)
        with run.setup.edit() as setup:
            setup.id, setup.kind, setup.started = run_id, kind, now()
        return run

    @classmethod
    def of_the_roles(cls) -> Run | None:
        folder = temporary_folder() / OF_THE_ROLES
        return cls(folder) if folder.exists() else None

    @classmethod
    def find(cls, run_id: str) -> Run | None:
        runs = (cls(temporary_folder() / name) for name in (OF_THE_ROLES, quote(run_id, safe="")))
        return next((run for run in runs if run_id and run.id == run_id), None)

    def end(self) -> None:
        shutil.rmtree(self.folder)

    @cached_property
    def id(self) -> str:
        return self.setup.read().id

    @cached_property
    def kind(self) -> JobKind:
        return self.setup.read().kind

    @property
    def settings(self) -> Settings:
        return self.setup.read().settings

    @property
    def route(self) -> list[Hop]:
        """A run that needs no route has its release as the only hop."""
        setup = self.setup.read()
        return setup.route or [Hop(setup.settings.target)]

    @property
    def hop(self) -> Hop:
        return self.route[self.setup.read().hop]

    @property
    def release(self) -> str:
        """That of the hop under way. It is empty in a run that has no version."""
        return self.hop.name if self.settings.version else ""

    @property
    def is_in_last_hop(self) -> bool:
        setup = self.setup.read()
        return setup.hop + 1 >= len(setup.route)

    @property
    def can_begin_next_hop(self) -> bool:
        if self.is_in_last_hop or self.starts_no_node or not self.outcome.read().addons_are_proven:
            return False
        return hops.is_done(self.hop, self.entries, self.nodes_where(lambda state: state.is_finished))

    @property
    def entries(self) -> list[Entry]:
        return self.plan.read().entries

    @property
    def rollback(self) -> records.RollbackPlan:
        found = self.plan.read().rollback
        if found is None:
            raise LookupError("no rollback has been planned")
        return found

    @property
    def taken_out(self) -> dict[str, TakenOut]:
        """By host, as the servers have told."""
        return {each.host: each for host in self.hosts() for each in host.inspection.taken_out}

    @property
    def exposed_files(self) -> dict[str, list[str]]:
        """By host that needs no restart, the wanted files that others than root can read."""
        idle = [entry.host for entry in self.entries if entry.action == plans.DONE and entry.host]
        found = {host: self.host_state(host).read().difference for host in idle} if self.kind.configures else {}
        return {host: each.exposed for host, each in found.items() if each and each.exposed}

    @property
    def locked(self) -> bool:
        return self.lock.read().is_held

    @property
    def changed(self) -> bool:
        return self.locked or self.outcome.read().has_changed

    @property
    def failed(self) -> bool:
        return bool(self.failures)

    @property
    def halted(self) -> bool:
        """Whether nothing is left to do but the report."""
        return self.failed or self.plan.read().changes_nothing

    @property
    def starts_no_node(self) -> bool:
        return self.halted or self.plan.read().is_paused

    def record_step(self, subject: str, step: str, started: str, seconds: float, *, ok: bool) -> None:
        if self.changed:
            self.steps.add(records.TimedStep(subject, step, f"{started[:19]}Z", round(seconds, 1), ok))

    def host_state(self, name: str) -> Record[records.HostState]:
        return Record(self.folder / f"host {quote(name, safe='')}", records.HostState)

    def host(self, name: str) -> Host:
        """What it last said of itself."""
        facts = self.host_state(name).read().facts
        if facts is None:
            raise LookupError(f"{name} has not been read")
        return facts

    def remember(self, host: Host) -> None:
        with self.host_state(host.name).edit() as state:
            state.facts = host

    def hosts(self) -> list[Host]:
        """Those that have been read."""
        return [facts for name in self.setup.read().hosts if (facts := self.host_state(name).read().facts)]

    def settings_of(self, host: str) -> Settings:
        own, whole = self.host_state(host).read().settings, self.settings
        return replace(own, **{name: getattr(whole, name) for name in RUN_WIDE}) if own else whole

    def entry_of(self, host: str) -> Entry | None:
        return next((entry for entry in self.entries if entry.host == host), None)

    def overlaps(self, node: str) -> bool:
        """Whether other agents may be upgraded at the same time as this one."""
        return node in self.plan.read().overlapping

    def node(self, name: str) -> NodeState:
        return self.nodes.read().get(name, NodeState())

    @contextlib.contextmanager
    def edit_node(self, name: str) -> Iterator[NodeState]:
        with contextlib.ExitStack() as stack:
            yield stack.enter_context(self.nodes.edit()).setdefault(name, NodeState())

    def nodes_where(self, holds: Callable[[NodeState], object]) -> list[str]:
        return sorted(name for name, state in self.nodes.read().items() if holds(state))
