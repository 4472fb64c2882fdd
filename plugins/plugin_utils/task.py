"""What a step has at hand: its options, the host, the API, the run and the waiter."""

from __future__ import annotations

import contextlib
import os
import time
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any

import yaml
from ansible.errors import AnsibleError
from ansible.plugins.action import ActionBase

from ..module_utils.cluster import events, lock
from ..module_utils.cluster.api import Api, now
from ..module_utils.rules.findings import Failure, Finding, refuse
from ..module_utils.rules.inputs import reboot_modes, settings
from ..module_utils.rules.inputs.settings import Settings
from ..module_utils.rules.plans import locks
from ..module_utils.rules.plans.locks import Lock
from ..module_utils.rules.reports import reports
from . import connecting, other_hosts, task_files
from .remote import Remote, plain
from .run import CLAIMED, Run
from .waiting import Waiter, say

RENEW_SECONDS = locks.LEASE_SECONDS / 5


def structure_of(value: object, name: str) -> object:
    """Read YAML or JSON that came as text, from a survey or from a file."""
    try:
        return yaml.safe_load(str(value)) if isinstance(value, str) else value
    except yaml.YAMLError as error:
        problem = f"{name} is neither YAML nor JSON: {' '.join(str(error).split())}"
        raise Failure(Finding("bad-input", name, problem)) from None


class Task:
    def __init__(self, action: ActionBase, variables: dict[str, Any], step: str) -> None:
        self._action = action
        self.variables, self.step = variables, step
        self.options: dict[str, Any] = {}
        self.check_mode = bool(action._task.check_mode)
        self.changed = self._renews = False
        # Whether it goes into the report's list of steps.
        self.is_a_step = True
        self.run = Run.current()
        self.remote = Remote(action, variables)
        self._others: dict[str, Remote] = {}
        self.waiter = Waiter(self.remote.name, step)
        self.start_clock()

    def start_clock(self) -> None:
        self.started, self.clock = now(), time.monotonic()

    @property
    def own_host(self) -> str:
        """Whatever it is delegated to."""
        return str(self.variables["inventory_hostname"])

    @property
    def upgrade(self) -> Run:
        if self.run is None:
            problem = "This step is internal to the playbook evenkeel.cluster.upgrade, and does not work alone."
            raise Failure(Finding("bad-input", self.step, problem))
        return self.run

    @cached_property
    def api(self) -> Api:
        return connecting.connect(self)

    def other_host(self, name: str) -> Remote:
        if name not in self._others:
            try:
                self._others[name] = Remote(*other_hosts.action_on(name, self._action))
            except AnsibleError as error:
                raise Failure(Finding("host-error", name, f"Cannot connect to {name}: {error}")) from None
        return self._others[name]

    def close(self) -> None:
        for remote in (self.remote, *self._others.values()):
            remote.close()

    def environment(self) -> dict[str, str]:
        """The controller's variables, overlaid with the task's `environment`, as kubernetes.core's users expect."""
        own: dict[str, Any] = {}
        self._action._compute_environment_string(own)
        return {**os.environ, **{name: str(value) for name, value in own.items()}}

    def given(self, variables: Mapping[str, Any] | None = None) -> dict[str, Any]:
        """The user's variables, without their prefix."""
        source = self.variables if variables is None else variables
        names = [name for name in settings.NAMES if settings.PREFIX + name in source]
        values = {name: plain(self._action._templar.template(source[settings.PREFIX + name])) for name in names}
        return {**values, "gates": structure_of(values["gates"], "evenkeel_gates")} if "gates" in values else values

    @cached_property
    def settings(self) -> Settings:
        return self.settings_from(self.given())

    def settings_from(self, given: Mapping[str, object]) -> Settings:
        playbook = self.upgrade.playbook
        may_name_it = playbook == reports.VERIFY and bool(str(given.get("version") or "").strip())
        read = settings.read(given, with_version=playbook in reports.NEED_VERSION or may_name_it)
        reboot = read.reboot or (reboot_modes.ALWAYS if playbook == reports.REBOOT else reboot_modes.NEVER)
        return replace(read, version=self.upgrade.load("release", read.version), reboot=reboot)

    def check_tasks(self, path: str) -> list[str]:
        own = self._action._task
        return task_files.check(path, self._action._loader, own.get_play(), own.get_variable_manager())

    def read(self, *names: str) -> dict[str, Any]:
        """Convert options that take what people type, such as durations."""
        values, findings = settings.read_values({name: self.options[name] for name in names})
        refuse(findings)
        return values

    def warn(self, findings: list[Finding]) -> None:
        for each in findings:
            say(f"{self.waiter.subject}: [{each.id}] {each.problem}")
        if self.run:
            self.run.note(findings)

    def owner_of(self, node: str) -> str:
        """The run's id if it has claimed this node, else nothing."""
        return self.run.id if self.run and node in self.run.marked(CLAIMED) else ""

    def change_lock(self, decide: Callable[[Lock], Lock] = lambda held: held) -> None:
        """One compare-and-swap that also checks and renews the lock."""
        lock.update(self.api, lambda held: decide(locks.renew(held, self.upgrade.id, now())))
        self.upgrade.path("renewed").touch()

    def tell(self, node: str, reason: str, message: str, *, warns: bool = False) -> None:
        events.tell(self.api, node, f"Evenkeel{reason}", message, self.upgrade.id, warns=warns)

    def renew_if_due(self) -> None:
        # Many hosts' tasks run at once, and one renewal serves them all.
        with contextlib.suppress(FileNotFoundError):
            if 0 <= time.time() - self.upgrade.path("renewed").stat().st_mtime < RENEW_SECONDS:
                return
        self.change_lock()

    def keep_lock(self, *, check_now: bool) -> None:
        if self.run and self.run.locked:
            self.waiter.until("checking the lock", self.change_lock if check_now else self.renew_if_due)
            self.renew_lock()

    def renew_lock(self) -> None:
        """While the task lasts, and whenever the API answers."""
        if self.run and self.run.locked and not self._renews:
            self.api  # noqa: B018 (templating and SSH must stay in the main thread)
            self._renews = True
            self.waiter.every(1, self.renew_if_due)
