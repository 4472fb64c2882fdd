"""What a module has at hand: its options, the host, the API, the waiting loop and perhaps a run."""

from __future__ import annotations

import contextlib
import time
from collections.abc import Callable
from functools import cached_property
from typing import Any

from ansible.errors import AnsibleError

from ..module_utils.cluster import events, lock
from ..module_utils.cluster.api import Api, now
from ..module_utils.rules.findings import Failure, Finding, refuse
from ..module_utils.rules.inputs import settings
from ..module_utils.rules.inputs.settings import Settings
from ..module_utils.rules.plans import locks
from ..module_utils.rules.plans.locks import Lock
from ..module_utils.rules.plans.plans import Entry
from ..module_utils.rules.reports import reports
from . import terminal
from .ansible_internals import Context
from .connecting import Connector
from .remote import Remote
from .state.run import Run
from .terminal import say
from .waiting import Waiter

RENEW_SECONDS = locks.LEASE_SECONDS / 5


class Task:
    def __init__(self, context: Context, module: str, step: str, *, is_timed: bool) -> None:
        self.context, self.variables, self.check_mode = context, context.variables, context.check_mode
        self.module, self.step, self.is_timed = module, step, is_timed
        self.options: dict[str, Any] = {}
        self.changed = self._renews = False
        self.remote = Remote(context.connection)
        self.waiter = Waiter(self.remote.name, step)
        self._run: Run | None = None
        self._others: dict[str, Remote] = {}
        self.start_clock()

    def start_clock(self) -> None:
        self.started, self.clock = now(), time.monotonic()

    def bad_input(self, problem: str, remedy: str = "") -> Failure:
        return Failure(Finding("bad-input", self.module, f"{self.module}: {problem}", remedy))

    def join_run(self) -> None:
        """A public module is part of a run only through its option `claim` or `run`. An empty one is no way around."""
        if self.module.startswith("_"):
            self._run = Run.of_the_roles()
        elif "claim" in self.context.arguments:
            self._join_claim(self.options["claim"] or {})
        elif "run" in self.context.arguments:
            self._run = Run.find(self.options["run"] or "")
            self.run  # noqa: B018 (it fails if there is none)

    def _join_claim(self, claim: dict[str, str]) -> None:
        run = Run.find(str(claim.get("run", "")))
        entry = next((each for each in run.entries if each.node == claim.get("node")), None) if run else None
        if not (run and entry and run.node(entry.node).is_claimed):
            raise self.bad_input("the claim is empty, or has been released.", "give it the claim of node_claim.")
        if entry.host != self.remote.name:
            raise self.bad_input(f"the claim is for {entry.node}.", f"run the task on its host, {entry.host}.")
        self._run, self.waiter.subject = run, entry.node

    def join(self, run: Run) -> None:
        self._run = run

    def end_run(self) -> None:
        self.run.end()
        self._run = None

    @property
    def has_run(self) -> bool:
        return self._run is not None

    @property
    def is_planned(self) -> bool:
        """Whether it is part of a run of the roles, which has a preflight and a report."""
        return self._run is not None and self._run.kind.has_preflight

    @property
    def run(self) -> Run:
        if self._run is None:
            raise self.bad_input("no run has begun.", "apply the role evenkeel.cluster.prepare in an earlier play.")
        return self._run

    @cached_property
    def entry(self) -> Entry:
        entry = self.run.entry_of(self.remote.name)
        if entry is None:
            raise Failure(Finding("not-planned", self.remote.name, f"The plan has no work for {self.remote.name}."))
        return entry

    @property
    def settings(self) -> Settings:
        """The run's, as they hold for the task's host."""
        return self.run.settings_of(self.remote.name)

    @property
    def lock_holder(self) -> str:
        """The run's id, if it holds the lock."""
        return self._run.id if self._run and self._run.locked else ""

    def node_name(self, option: str = "name") -> str:
        """The Node that the option or the claim names. The task's messages are about it from now on."""
        name = self.options[option] or (self.entry.node if self._run else "")
        if not name:
            raise self.bad_input(f"give the option {option}, or a claim.")
        if self._run and name != self.entry.node:
            raise self.bad_input(f"the claim is for {self.entry.node}, and not for {name}.")
        self.waiter.subject = name
        return str(name)

    def read(self, *names: str) -> dict[str, Any]:
        """Convert options that take what people type, such as durations. A run's waivers and consent count too."""
        values, findings = settings.read_values({name: self.options[name] for name in names})
        refuse(findings)
        if self._run and "waivers" in values:
            values["waivers"] = [*values["waivers"], *self._run.settings.waivers]
        if self._run and "allow_downtime" in values:
            values["allow_downtime"] |= self._run.settings.allow_downtime
        return values

    @cached_property
    def connector(self) -> Connector:
        return Connector(self.context, self.remote, self.options.get("kubeconfig"), self.options.get("context"))

    @cached_property
    def api(self) -> Api:
        return self.connector.connect()

    def other_host(self, name: str) -> Remote:
        if name not in self._others:
            try:
                self._others[name] = Remote(self.context.connect_to(name))
            except AnsibleError as error:
                raise Failure(Finding("host-error", name, f"Cannot connect to {name}: {error}")) from None
        return self._others[name]

    def close(self) -> None:
        for remote in (self.remote, *self._others.values()):
            remote.close()

    def warn(self, findings: list[Finding]) -> None:
        for text in reports.warning_texts(findings):
            say(f"{self.waiter.subject}: {text}", terminal.WARNING)
        if self._run:
            self._run.findings.add(*findings)

    def post_event(self, node: str, reason: str, message: str, *, warns: bool = False) -> None:
        if not self.check_mode:
            events.tell(self.api, node, f"Evenkeel{reason}", message, self.run.id, warns=warns)

    def change_lock(self, decide: Callable[[Lock], Lock] = lambda held: held) -> None:
        """One compare-and-swap that also checks and renews the lock. In check mode, only the decision is tried."""
        run = self.run
        if self.check_mode:
            decide(lock.read(self.api))
        else:
            lock.update(self.api, lambda held: decide(locks.renew(held, run.id, now())))
            (run.folder / "renewed").touch()

    def renew_if_due(self) -> None:
        # Many hosts' tasks run at once, and one renewal serves them all.
        with contextlib.suppress(FileNotFoundError):
            if 0 <= time.time() - (self.run.folder / "renewed").stat().st_mtime < RENEW_SECONDS:
                return
        if self.lock_holder:
            self.change_lock()

    def keep_lock(self, *, check_now: bool) -> None:
        if self.lock_holder:
            self.waiter.until("checking the lock", self.change_lock if check_now else self.renew_if_due)
            self.renew_lock()

    def renew_lock(self) -> None:
        """While the task lasts, and whenever the API answers."""
        if self.lock_holder and not self._renews:
            self.api  # noqa: B018 (templating and SSH must stay in the main thread)
            self._renews = True
            self.waiter.every(1, self.renew_if_due)
