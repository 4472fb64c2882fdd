"""Makes an action plugin of a function. It checks the options, and turns trouble into a readable failure."""

from __future__ import annotations

import importlib
import re
import time
import uuid
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import yaml
from ansible.module_utils.common.arg_spec import ArgumentSpecValidator
from ansible.plugins.action import ActionBase

from ..doc_fragments.cluster import ModuleDocFragment
from ..module_utils.rules.findings import Finding, Trouble, refuse
from ..module_utils.rules.reports import reports
from . import failures
from .ansible_internals import Context, plain
from .steps import estimating
from .task import Task

Result = dict[str, Any]
# Remedies name the playbook's variables. A module that is used alone has options instead.
VARIABLE = re.compile(
    r"evenkeel_(waivers|leave_pods|delete_pods|stop_vms|remove_finalizers|artifacts|artifacts_ca|version|keep_pods)\b"
)
SPEC_KEYS = ("type", "elements", "required", "default", "choices")


def _argument_spec(module: str) -> dict[str, Any]:
    """The documentation is the specification, so the two cannot drift apart."""
    loader = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
    documentation = yaml.load(importlib.import_module(f"..modules.{module}", __package__).DOCUMENTATION, loader)
    options = dict(documentation.get("options", {}))
    for fragment in documentation["extends_documentation_fragment"]:
        part = fragment.removeprefix("evenkeel.cluster.cluster").strip(".").upper() or "DOCUMENTATION"
        options.update(yaml.load(getattr(ModuleDocFragment, part), loader)["options"])
    return {name: {key: option[key] for key in SPEC_KEYS if key in option} for name, option in options.items()}


def _options(module: str, arguments: dict[str, Any]) -> dict[str, Any]:
    """A blank value means the default, as it does for a variable."""
    given = {name: x for name, x in arguments.items() if x is not None and not (isinstance(x, str) and not x.strip())}
    checked = ArgumentSpecValidator(_argument_spec(module)).validate(given)
    problems = [text if " " in text.split(". ")[0] else f"Unknown option {text}" for text in checked.error_messages]
    refuse(Finding("bad-input", module, f"{module}: {problem}") for problem in problems)
    return dict(plain(checked.validated_parameters))


def _failed(task: Task, trouble: Trouble) -> Result:
    failure = failures.describe(task, trouble)
    result: Result = {"changed": task.changed, "failed": True}
    if not (task.has_run and task.module.startswith("_")):
        result["findings"] = trouble.as_data()
    if not task.is_planned:
        return {**result, "msg": VARIABLE.sub(r"the option \1", reports.failure_text(failures.as_data(failure)))}
    # The run's summary shows the whole failure at the end, where the reader looks first.
    failure = replace(failure, id=uuid.uuid4().hex[:8])
    task.run.raised.add(failure)
    return {**result, "msg": failure.headline, "failure_id": failure.id}


def action(perform: Callable[[Task], Result], step: str, *, is_timed: bool = True) -> type[ActionBase]:
    """`step` is the name that messages give it. The report lists the steps that are timed."""
    module = perform.__module__.rpartition(".")[2]

    class ActionModule(ActionBase):  # type: ignore[misc]
        def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> Result:
            super().run(tmp, task_vars)
            task = Task(Context(self, task_vars or {}), module, step, is_timed=is_timed)
            with task.waiter.at_work():
                try:
                    task.options = _options(module, task.context.arguments)
                    task.join_run()
                    if task.has_run:
                        task.waiter.position = partial(estimating.position, task.run)
                    result = {"changed": False, **perform(task)}
                except Trouble as trouble:
                    result = _failed(task, trouble)
                finally:
                    task.close()
            if task.has_run and task.is_timed:
                seconds = time.monotonic() - task.clock
                task.run.record_step(task.waiter.subject, task.step, task.started, seconds, ok="failed" not in result)
            return {**result, "ansible_facts": task.remote.discovered} if task.remote.discovered else result

    return ActionModule
