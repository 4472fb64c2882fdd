# Copyright (c) the evenkeel.cluster contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Tells the roles how the run stands. They know it as the variable _evenkeel_run."""

from __future__ import annotations

DOCUMENTATION = r"""
name: _run
short_description: How the run stands
extends_documentation_fragment: [evenkeel.cluster.cluster.private]
"""

from typing import Any

from ansible.plugins.lookup import LookupBase

from ..plugin_utils.ansible_internals import temporary_folder
from ..plugin_utils.state.run import OF_THE_ROLES, Run
from ..plugin_utils.steps import hooks, node_queue, play_hosts


def _facts(run: Run, host: str) -> dict[str, object]:
    setup, outcome, due = run.setup.read(), run.outcome.read(), [entry for entry in run.entries if entry.due]
    goes_on = bool(run.id) and not run.halted
    restarts, upgrades = goes_on and run.kind.restarts_nodes, goes_on and run.kind.upgrades
    is_new_agent = any(entry.host == host and entry.role == "agent" and not entry.unfinished for entry in due)
    return {
        "id": run.id,
        "is_checked": bool(run.id) and not setup.is_identified,
        "addon_timeout": setup.settings.addon_timeout,
        "remove_finalizers": setup.settings.remove_finalizers,
        "failed": run.failed,
        "is_other_host": bool(run.id) and host not in (setup.selected or [setup.first]),
        # A hook that is overdue may still be at work, and the end of the play would cut it short.
        "has_stopped": run.starts_no_node and not node_queue.with_slots(run) and not run.hooks.read().is_overdue,
        # From here on, each is false once the run has failed or has only a plan to show.
        "goes_on": goes_on,
        "is_locked": goes_on and run.locked,
        "upgrades": upgrades,
        "restarts_nodes": restarts,
        "rolls_back": goes_on and run.kind.restores_backup and bool(due),
        "has_hook_before_run": restarts and (bool(due) or not run.is_in_last_hop) and hooks.is_due(run, "before_run"),
        "addons_are_untried": upgrades and not outcome.addons_were_tried,
        "addons_may_roll": goes_on and outcome.addons_may_roll,
        "is_on_the_way": upgrades and not run.is_in_last_hop and not run.starts_no_node,
        "can_begin_next_hop": upgrades and run.can_begin_next_hop,
        "is_new_agent": goes_on and is_new_agent,
    }


class LookupModule(LookupBase):  # type: ignore[misc]
    def run(self, _terms: list[str], variables: dict[str, Any], **_: object) -> list[dict[str, object]]:
        # Without a run, every record is empty.
        run = play_hosts.current_run(variables) or Run(temporary_folder() / OF_THE_ROLES)
        return [_facts(run, variables["inventory_hostname"])]
