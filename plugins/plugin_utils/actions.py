"""The base of every action plugin: checks the options, runs one step, and turns trouble into a readable failure."""

from __future__ import annotations

import importlib
import re
import time
from collections.abc import Callable
from typing import Any

import yaml
from ansible.module_utils.common.arg_spec import ArgumentSpecValidator
from ansible.plugins.action import ActionBase

from ..doc_fragments.cluster import ModuleDocFragment
from ..module_utils.rules import durations
from ..module_utils.rules.findings import Finding, Trouble, refuse
from ..module_utils.rules.inputs import inventories
from ..module_utils.rules.reports import reports
from .remote import plain
from .task import Task
from .waiting import Timeout

Result = dict[str, Any]
Step = Callable[[Task], Result]
# Remedies name the playbook's variables. A module that is used alone has options instead.
VARIABLE = re.compile(
    r"evenkeel_(waivers|leave_pods|delete_pods|stop_vms|remove_finalizers|artifacts|artifacts_ca|version|keep_pods)\b"
)
SPEC_KEYS = ("type", "elements", "required", "default", "choices")


def _argument_spec(module: str) -> dict[str, Any]:
    """The documentation is the specification, so the two cannot drift apart."""
    loader = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
    documentation = yaml.load(importlib.import_module(f"..modules.{module}", __package__).DOCUMENTATION, loader)
    options = dict(documentation["options"])
    if "evenkeel.cluster.cluster" in documentation.get("extends_documentation_fragment", ()):
        options.update(yaml.load(ModuleDocFragment.DOCUMENTATION, loader)["options"])
    return {name: {key: option[key] for key in SPEC_KEYS if key in option} for name, option in options.items()}


def record_failure(task: Task, trouble: Trouble, whose: tuple[str, str, str] | None = None) -> dict[str, Any]:
    """`whose` is the host, the subject and the step, if they are not the task's own."""
    host, subject, step = whose or (task.own_host, task.waiter.subject, task.step)
    outcome = f"timed out after {durations.show(trouble.seconds)}" if isinstance(trouble, Timeout) else "failed"
    if task.run:
        trouble.findings = inventories.blame_slicing(trouble.findings, task.run.load("like a slice", ""))
    failure = {
        "subject": subject,
        "step": step,
        "headline": f"{subject}: {step} {outcome}",
        "findings": trouble.as_data(),
    }
    if task.run:
        task.run.append("failures", {**failure, "host": host})
    return failure


class Action(ActionBase):  # type: ignore[misc]
    MODULE = ""
    _supports_check_mode = True

    def choose(self) -> tuple[str, Step]:
        """The step's name in messages, and its function."""
        raise NotImplementedError

    def _options(self) -> dict[str, Any]:
        given = {name: value for name, value in self._task.args.items() if value not in (None, "")}
        checked = ArgumentSpecValidator(_argument_spec(self.MODULE)).validate(given)
        problems = [
            message if " " in message.split(". ")[0] else f"Unknown option {message}"
            for message in checked.error_messages
        ]
        refuse(Finding("bad-input", self.MODULE, f"{self.MODULE}: {problem}") for problem in problems)
        return dict(plain(checked.validated_parameters))

    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> Result:
        super().run(tmp, task_vars)
        name, step = self.choose()
        task = Task(self, task_vars or {}, name)
        with task.waiter.at_work():
            try:
                task.options = self._options()
                result = {"changed": False, **step(task)}
            except Trouble as trouble:
                text = reports.failure_text(record_failure(task, trouble))
                text = VARIABLE.sub(r"the option \1", text)
                # A run's report shows the whole failure at the end, where the reader looks first.
                details = {"msg": text.partition("\n")[0]} if task.run else {"msg": text, "findings": trouble.as_data()}
                result = {"changed": task.changed, "failed": True, **details}
            finally:
                task.close()
        if task.run and task.is_a_step:
            seconds = time.monotonic() - task.clock
            task.run.record_step(task.waiter.subject, name, task.started, seconds, ok="failed" not in result)
        return {**result, "ansible_facts": task.remote.discovered} if task.remote.discovered else result
