"""Tags and --start-at-task. No task of ours has a tag, so Ansible runs the whole of a playbook or none of it."""

from __future__ import annotations

from collections.abc import Callable

from ...module_utils.rules.findings import Failure, Finding
from .. import command_line
from ..waiting import say

PARTS = "To do less, use --check, --limit, evenkeel_stop_after, or the playbooks preflight and stage."


def explain_skipped_run() -> None:
    """For a playbook whose first task did not run. No task can say so, as some choice of tags skips any task."""
    typed = command_line.read()
    options = {
        "--tags": ",".join(typed.tags),
        "--skip-tags": ",".join(typed.skip_tags),
        "--start-at-task": typed.start_at_task,
    }
    choice = " ".join(f"{option} {value}" for option, value in options.items() if value)
    if typed.only_lists or not choice:
        return
    if command_line.runs_only_ours(typed):
        problem = f"Nothing was done: with {choice}, Ansible skips a playbook that runs whole or not at all."
        remedy = f"leave that out, also from ANSIBLE_RUN_TAGS, ANSIBLE_SKIP_TAGS and ansible.cfg. {PARTS}"
        raise Failure(Finding("bad-input", choice, problem, remedy))
    say(f"evenkeel.cluster: this playbook is skipped, as {choice} does not select the whole of it.")


def skipped_in_vain(is_users_own: Callable[[str], bool]) -> list[Finding]:
    """`--skip-tags drain` must not start an upgrade that drains."""
    typed = command_line.read()
    # Molecule skips the tags that end in notest in every run.
    unused = [tag for tag in typed.skip_tags if tag != "never" and not tag.endswith("notest") and not is_users_own(tag)]
    if not unused or not command_line.runs_only_ours(typed):
        return []
    problem = f"--skip-tags {','.join(unused)} would skip nothing: the collection's tasks have no tags."
    remedy = f"leave that out, also from ANSIBLE_SKIP_TAGS and ansible.cfg. {PARTS}"
    return [Finding("bad-input", "--skip-tags", problem, remedy)]
