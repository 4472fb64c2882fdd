# Copyright (c) the evenkeel.cluster contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Prints one line for each of the collection's steps, and leaves all other tasks to Ansible's default output."""

from __future__ import annotations

DOCUMENTATION = r"""
name: progress
type: stdout
short_description: The plan, one line for each step, and the summary
description:
  - For the playbooks and roles of this collection, it shows the plan, one line for each step and the summary. On a
    terminal, the last line shows what the run is waiting for.
  - Your hooks, your own tasks and any unexpected error look as they do in Ansible's default output. With C(-v),
    everything does.
author: The evenkeel.cluster contributors (!UNKNOWN)
requirements:
  - Set C(stdout_callback = evenkeel.cluster.progress) in C(ansible.cfg), or E(ANSIBLE_STDOUT_CALLBACK).
extends_documentation_fragment: [ansible.builtin.default_callback, ansible.builtin.result_format_callback]
"""

import sys
import time
from dataclasses import dataclass, field
from typing import Any

from ansible.plugins.callback.default import CallbackModule as DefaultCallback

from ..module_utils.rules import durations
from ..plugin_utils import ansible_internals, terminal
from ..plugin_utils.ansible_internals import Outcome
from ..plugin_utils.terminal import LiveLine, say

# These only keep the run's books, or print lines of their own.
QUIET = [
    "_begin_run",
    "_identify",
    "_connect",
    "_preflight",
    "_plan_rollback",
    "_show_status",
    "_fetch",
    "_start_probes",
    "_judge_probes",
    "_hook",
    "_record_failure",
    "_diagnose_node",
    "_leave_node",
    "_save_logs",
    "_write_report",
    "_end_run",
]


@dataclass
class _Step:
    """A task that has run on these hosts so far."""

    name: str
    began: float
    ended: float
    hosts: list[str] = field(default_factory=list)
    changed: bool = False


class CallbackModule(DefaultCallback):  # type: ignore[misc]
    CALLBACK_VERSION, CALLBACK_TYPE, CALLBACK_NAME = 2.0, "stdout", "evenkeel.cluster.progress"

    def __init__(self) -> None:
        super().__init__()
        self._is_brief = not self._display.verbosity
        LiveLine.is_on = self._is_brief and sys.stdout.isatty()
        self._play_is_ours = self._needs_recap = False
        self._began: dict[str, float] = {}
        self._step: _Step | None = None

    def _is_ours(self, task_or_play: Any) -> bool:
        return self._is_brief and ansible_internals.is_the_collections(task_or_play)

    def _end_step(self) -> None:
        step, self._step = self._step, None
        if step:
            hosts = step.hosts[0] if len(step.hosts) == 1 else f"{len(step.hosts)} hosts"
            word, color = ("changed", terminal.WARNING) if step.changed else ("ok", terminal.GOOD)
            say(f"{word}: [{hosts}] {step.name} ({durations.show(step.ended - step.began)})", color)

    def _note_step(self, outcome: Outcome) -> None:
        """The hosts of a task that they all run side by side share one line."""
        now = time.monotonic()
        began = self._began.get(outcome.host, now)
        step = self._step = self._step or _Step(outcome.task.name, began, now)
        step.hosts.append("cluster" if outcome.task.run_once else outcome.host)
        step.began, step.ended = min(step.began, began), now
        step.changed |= bool(outcome.result.get("changed"))
        if "results" not in outcome.result:
            self._end_step()

    def _shows_failure(self, outcome: Outcome) -> bool:
        """One line is enough for a failure that the summary will explain."""
        is_explained = "failure_id" in outcome.result
        if is_explained:
            say(f"failed: [{outcome.host}] {outcome.result['msg']}", terminal.BAD)
        return is_explained

    def _make_way(self) -> None:
        """For a line of the default output."""
        self._end_step()
        LiveLine.show("")

    def v2_playbook_on_play_start(self, play: Any) -> None:
        self._make_way()
        self._play, self._play_is_ours = play, self._is_ours(play)
        if not self._play_is_ours:
            self._needs_recap = True
            super().v2_playbook_on_play_start(play)

    def v2_playbook_on_task_start(self, task: Any, is_conditional: bool) -> None:
        self._make_way()
        if self._is_ours(task):
            # The banner of an unexpected error would otherwise have the name of an earlier task.
            self._last_task_name = None
        else:
            super().v2_playbook_on_task_start(task, is_conditional)

    def v2_runner_on_start(self, host: Any, task: Any) -> None:
        self._began[host.get_name()] = time.monotonic()
        if not self._is_ours(task):
            super().v2_runner_on_start(host, task)

    def v2_runner_on_ok(self, result: Any) -> None:
        outcome = Outcome.of(result)
        if not self._is_ours(outcome.task):
            self._make_way()
            super().v2_runner_on_ok(result)
            return
        self._handle_warnings(outcome.result)
        collection, __, module = outcome.task.action.rpartition(".")
        if collection == "evenkeel.cluster" and module not in QUIET and outcome.result.get("claim") != {}:
            self._note_step(outcome)

    def v2_runner_on_failed(self, result: Any, ignore_errors: bool = False) -> None:
        self._make_way()
        outcome = Outcome.of(result)
        if self._is_ours(outcome.task) and "summary_is_long" in outcome.result:
            # The summary has just said it all, but a long one has pushed its own start off the screen.
            if outcome.result["summary_is_long"]:
                say(outcome.result["msg"], terminal.BAD)
        # Each item of a loop has been shown by itself.
        elif not (self._is_ours(outcome.task) and ("results" in outcome.result or self._shows_failure(outcome))):
            super().v2_runner_on_failed(result, ignore_errors)

    def v2_runner_on_unreachable(self, result: Any) -> None:
        self._make_way()
        super().v2_runner_on_unreachable(result)

    def v2_runner_on_skipped(self, result: Any) -> None:
        if not self._is_ours(Outcome.of(result).task):
            super().v2_runner_on_skipped(result)

    def v2_runner_item_on_ok(self, result: Any) -> None:
        if not self._is_ours(Outcome.of(result).task):
            super().v2_runner_item_on_ok(result)

    def v2_runner_item_on_skipped(self, result: Any) -> None:
        if not self._is_ours(Outcome.of(result).task):
            super().v2_runner_item_on_skipped(result)

    def v2_runner_item_on_failed(self, result: Any) -> None:
        self._make_way()
        outcome = Outcome.of(result)
        if not (self._is_ours(outcome.task) and self._shows_failure(outcome)):
            super().v2_runner_item_on_failed(result)

    def v2_playbook_on_include(self, included_file: Any) -> None:
        if not self._is_ours(ansible_internals.including_task(included_file)):
            super().v2_playbook_on_include(included_file)

    def v2_playbook_on_no_hosts_matched(self) -> None:
        if not self._play_is_ours:
            super().v2_playbook_on_no_hosts_matched()

    def v2_playbook_on_no_hosts_remaining(self) -> None:
        if not self._play_is_ours:
            super().v2_playbook_on_no_hosts_remaining()

    def v2_playbook_on_stats(self, stats: Any) -> None:
        self._make_way()
        if self._needs_recap or self.get_option("show_custom_stats"):
            super().v2_playbook_on_stats(stats)
