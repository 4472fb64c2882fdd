"""Compares a host's files with those in evenkeel_config_dir, and judges its configuration as it would be."""

from __future__ import annotations

import base64
import hashlib
from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from functools import partial
from typing import Any

from ...module_utils.host import operations
from ...module_utils.rules.config import changes
from ...module_utils.rules.config.changes import Difference, Files
from ...module_utils.rules.findings import RERUN, Failure, Finding
from ...module_utils.rules.hosts.hosts import Host
from ...module_utils.rules.releases.versions import Version
from ...module_utils.rules.starts import start_conditions, starts
from ..config import config_diffs, config_files, config_folders, host_secrets
from ..config.config_folders import Wanted
from ..config.host_secrets import Reading
from ..task import Task


@dataclass(frozen=True)
class Change:
    """It holds secrets, and so stays in memory. `present` is what the host says of each wanted path."""

    host: Host
    wanted: Mapping[str, Wanted]
    present: Mapping[str, Mapping[str, Any]]
    old: Reading
    new: Reading
    defaults: Mapping[str, str]

    @property
    def files(self) -> Files:
        return {path: each.content for path, each in self.wanted.items()}

    @property
    def digest(self) -> str:
        return hashlib.sha256(repr(sorted(self.files.items())).encode()).hexdigest()

    def _before(self, path: str) -> bytes | None:
        text = self.present[path]["content"]
        return None if text is None else base64.b64decode(text)

    @property
    def _differing(self) -> list[str]:
        return [path for path, content in self.files.items() if self._before(path) != content]

    @property
    def difference(self) -> Difference:
        def names(paths: list[str]) -> list[str]:
            return [path.removeprefix(f"{self.host.distribution.config}/") for path in paths]

        alike = [path for path in self.wanted if path not in self._differing]
        return Difference(
            written=names([path for path in self._differing if self.files[path] is not None]),
            removed=names([path for path in self._differing if self.files[path] is None]),
            unread=names([path for path in alike if self.present[path]["is_unread"]]),
            exposed=names([path for path in alike if self.present[path]["is_exposed"]]),
        )

    @property
    def diff(self) -> list[dict[str, str]]:
        return [
            config_diffs.of(
                path, self.old, self._before(path), self.new, each.content, was_encrypted=each.was_encrypted
            )
            for path, each in self.wanted.items()
            if path in self._differing
        ]

    def findings(self, *, is_only_server: bool) -> list[Finding]:
        host, old, new = self.host, self.old.configuration, self.new.configuration
        release = Version.parse(host.settled)
        found = starts.check(host.node, new, self.new.conditions, config_files.load, release, release, reboots=False)
        found += changes.fixed_settings(host, old, new, self.defaults, is_only_server=is_only_server)
        found += changes.idle_settings(host, old, new)
        if self.difference.unread:
            found.append(changes.changed_by_hand(host, self.difference.unread))
        return found + list(changes.unused_files(host, self.new.sources, self.files))


def _compare(task: Task, host: Host, wanted: Mapping[str, Wanted], folder: str) -> Change:
    old, files = host_secrets.read(task.remote), {path: each.content for path, each in wanted.items()}
    sources = changes.sources_with(old.sources, files)
    try:
        configuration = config_files.read(sources)
    except Failure as failure:
        remedy = f"correct that file in {folder}. Nothing has been written to {host.node}."
        raise Failure(*(replace(each, remedy=remedy) for each in failure.findings)) from None
    questions = starts.questions(configuration)
    followed = ((files.get(path) or b"").decode(errors="replace") for path in questions.follow)
    questions.look.extend(path for text in followed for path in start_conditions.paths_in(text))
    answer = task.remote.call(operations.read_files, paths=list(wanted), questions=asdict(questions))
    for path in [path for path, file in answer["files"].items() if file["is_blocked"]]:
        problem = f"On {host.node}, {path} is a folder, or lies below a file."
        raise Failure(Finding("bad-input", "evenkeel_config_dir", problem, f"give it another name in {folder}."))
    conditions = changes.conditions_with(starts.Conditions.from_data(answer["conditions"]), files)
    return Change(host, wanted, answer["files"], old, Reading(sources, configuration, conditions), answer["defaults"])


def read(task: Task, host: Host, folder: str) -> Change:
    """Without a folder, no file is wanted."""
    wanted = config_folders.read(task.context, host.name, folder, host.distribution) if folder else {}
    return task.waiter.until("comparing its files", partial(_compare, task, host, wanted, folder))


def judge(task: Task, change: Change) -> list[Finding]:
    planned = task.run.host_state(change.host.name).read().config_digest if task.is_planned else ""
    if planned not in ("", change.digest):
        problem = f"The files for {change.host.node} are no longer those of the plan."
        remedy = f"make sure that each template gives the same text in every play and at any time, then {RERUN}."
        return [Finding("bad-input", "evenkeel_config_dir", problem, remedy)]
    servers = [host for host in task.run.hosts() if host.is_server] if task.is_planned else []
    return change.findings(is_only_server=len(servers) == 1)
