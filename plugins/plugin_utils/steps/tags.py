"""Tags and --start-at-task. No task of ours has a tag, so Ansible runs the whole of a playbook or none of it."""

from __future__ import annotations

import os
import re
from collections.abc import Callable

from ...module_utils.rules.findings import Failure, Finding
from ..ansible_internals import CommandLine, command_line, load_yaml
from ..terminal import say

PARTS = "To do less, use --check, --limit, evenkeel_stop_after, or the playbooks preflight and stage."
OWN_PLAYBOOKS = os.path.realpath(os.path.join(os.path.dirname(__file__), "..", "..", "..", "playbooks"))


def _is_only_ours(playbook: str, folder: str) -> bool:
    path = os.path.realpath(os.path.join(folder, playbook))
    if os.path.dirname(path) == OWN_PLAYBOOKS:
        return True
    if not os.path.isfile(path):
        return bool(re.fullmatch(r"evenkeel\.cluster\.[\w.]+", playbook))
    for entry in load_yaml(path):
        imported = [value for key, value in entry.items() if key.rpartition(".")[2] == "import_playbook"]
        has_tags = "tags" in entry or "tags" in (entry.get("vars") or ())
        if has_tags or not imported or not _is_only_ours(imported[0], os.path.dirname(path)):
            return False
    return True


def _runs_only_ours(typed: CommandLine) -> bool:
    """Whether it names nothing but our playbooks and untagged imports of them, so that no tag can be the user's."""
    return all(_is_only_ours(playbook, "") for playbook in typed.playbooks)


def explain_skipped_run() -> None:
    """For a playbook whose first task did not run. No task can say so, as some choice of tags skips any task."""
    typed = command_line()
    options = {
        "--tags": ",".join(typed.tags),
        "--skip-tags": ",".join(typed.skip_tags),
        "--start-at-task": typed.start_at_task,
    }
    choice = " ".join(f"{option} {value}" for option, value in options.items() if value)
    if typed.only_lists or not choice:
        return
    if _runs_only_ours(typed):
        problem = f"Nothing was done: with {choice}, Ansible skips a playbook that runs whole or not at all."
        remedy = f"leave that out, also from ANSIBLE_RUN_TAGS, ANSIBLE_SKIP_TAGS and ansible.cfg. {PARTS}"
        raise Failure(Finding("bad-input", choice, problem, remedy))
    say(f"evenkeel.cluster: this playbook is skipped, as {choice} does not select the whole of it.")


def skipped_in_vain(is_users_own: Callable[[str], bool]) -> list[Finding]:
    """`--skip-tags drain` must not start an upgrade that drains."""
    typed = command_line()
    # Molecule skips the tags that end in notest in every run.
    unused = [tag for tag in typed.skip_tags if tag != "never" and not tag.endswith("notest") and not is_users_own(tag)]
    if not unused or not _runs_only_ours(typed):
        return []
    problem = f"--skip-tags {','.join(unused)} would skip nothing: the collection's tasks have no tags."
    remedy = f"leave that out, also from ANSIBLE_SKIP_TAGS and ansible.cfg. {PARTS}"
    return [Finding("bad-input", "--skip-tags", problem, remedy)]
