# Copyright (c) the evenkeel.cluster contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Tells the playbooks and roles which hosts a play or a task is for."""

from __future__ import annotations

DOCUMENTATION = r"""
name: _hosts
short_description: The hosts of a play or a task
options:
  _terms:
    description: A name from one of this file's tables, or a part of the plan followed by V(serial) or V(strategy).
    required: true
extends_documentation_fragment: [evenkeel.cluster.cluster.private]
"""

from collections.abc import Callable, Sequence
from typing import Any

from ansible.errors import AnsibleError
from ansible.plugins.lookup import LookupBase

from ..module_utils.rules.findings import Failure
from ..module_utils.rules.hosts.hosts import Host
from ..module_utils.rules.plans import plans, rotations
from ..plugin_utils.ansible_internals import default_strategy
from ..plugin_utils.state.run import Run
from ..plugin_utils.steps import diagnostics, play_hosts, tags

Table = dict[str, Callable[[Run], Sequence[str]]]


def _checked(run: Run) -> list[str]:
    """One that may be no node may lack the cluster's variables too, so the others read it by delegation."""
    setup = run.setup.read()
    return [name for name in setup.selected if name not in setup.uncertain] or setup.selected


def _api_server(run: Run) -> list[str]:
    def rank(host: Host) -> tuple[bool, ...]:
        return not host.has_apiserver, not host.is_server, host.service_state != "active", rotations.has_expired(host)

    hosts = sorted(run.hosts(), key=rank)
    return [hosts[0].name if hosts else run.setup.read().first]


def _to_probe(run: Run) -> list[str]:
    probing = run.probing.read()
    return [probing.hosts[name] for name in probing.to_probe]


def _expired(run: Run, role: str) -> list[str]:
    return [name for name in run.plan.read().expired if run.host(name).role == role]


def _planned(run: Run, part: str) -> list[str]:
    return [entry.host for entry in play_hosts.planned(run, part)]


def _rolling_back(run: Run, *roles: str) -> list[str]:
    return [entry.host for entry in play_hosts.planned(run, "all") if entry.role in roles]


def _failed(run: Run) -> list[str]:
    return diagnostics.reachable(run, diagnostics.named_hosts(run)) if run.setup.read().report_dir else []


PLAYS: Table = {
    "checked": lambda run: [] if run.failed else _checked(run),
    "on_the_way": lambda run: [] if run.starts_no_node or run.is_in_last_hop else run.setup.read().selected,
    "agents_on_the_way": lambda run: [] if run.is_in_last_hop else _planned(run, "agents"),
    "before_addons": lambda run: (
        [] if run.halted or run.outcome.read().addons_were_tried else run.setup.read().selected
    ),
    "rolling_back": lambda run: _rolling_back(run, "server", "agent"),
    "servers_rolling_back": lambda run: _rolling_back(run, "server"),
    "agents_rolling_back": lambda run: _rolling_back(run, "agent"),
    "reporting": lambda run: run.setup.read().selected or [run.setup.read().first],
}
# For a loop on every host of a play. Each host gets its share of the list, and nothing once the run has halted.
SHARED: Table = {
    "to_discover": lambda run: run.setup.read().hosts,
    "to_check": lambda run: [] if run.kind.configures else run.setup.read().selected,
    "to_compare": lambda run: run.setup.read().selected if run.kind.configures else [],
    "expired": lambda run: run.plan.read().expired,
    "expired_servers": lambda run: _expired(run, "server"),
    "expired_agents": lambda run: _expired(run, "agent"),
    "to_protect": lambda run: list(run.exposed_files),
    "to_stage": lambda run: list(run.plan.read().to_stage) if run.kind.stages else [],
    "to_probe": _to_probe,
    "to_back_up": lambda run: play_hosts.backup_holders(run) if run.kind.upgrades else [],
    "to_verify": lambda run: run.setup.read().hosts if run.kind.restarts_nodes else [],
    "restarted": lambda run: [entry.host for entry in run.entries if entry.due],
    "servers_in_hop": lambda run: [entry.host for entry in run.entries if entry.role == "server" and entry.host],
    "to_tidy": lambda run: list(run.plan.read().to_tidy),
    "to_watch": lambda run: [host.name for host in run.hosts() if host.rolls_back or host.restart_unfinished],
    "to_roll_back": PLAYS["rolling_back"],
}
# For a task that runs once, or a loop that all hosts share.
DELEGATES: Table = {
    "servers": lambda run: [host.name for host in run.hosts() if host.is_server],
    "servers_on_the_way": lambda run: [] if run.is_in_last_hop else _planned(run, "servers"),
    "expired_in_order": lambda run: [] if run.halted else _expired(run, "server"),
    "api_server": _api_server,
    "restorer": lambda run: [entry.host for entry in run.entries[:1] if entry.due and not run.failed],
    "report_server": lambda run: diagnostics.report_server(run) or [run.setup.read().first],
    "failed": _failed,
}


def _share(run: Run, hosts: Sequence[str], own: str, in_play: Sequence[str]) -> list[str]:
    """Each host does its own work, and by delegation a part of that of the hosts outside its play."""
    selected = set(run.setup.read().selected)
    workers = {name: number for number, name in enumerate(name for name in in_play if name in selected)}
    if own not in workers:
        return []
    outside = [name for name in hosts if name not in workers]
    return ([own] if own in hosts else []) + outside[workers[own] :: len(workers)]


def _batches(run: Run | None, part: str) -> list[int]:
    sizes = list(map(len, plans.batches(play_hosts.planned(run, part), run.plan.read().width))) if run else []
    return sizes if max(sizes, default=1) > 1 else [1]


class LookupModule(LookupBase):  # type: ignore[misc]
    def run(self, terms: list[str], variables: dict[str, Any], **_: object) -> Sequence[object]:
        run, name = play_hosts.current_run(variables), terms[0]
        if terms[1:] == ["serial"]:
            return _batches(run, name)
        if terms[1:] == ["strategy"]:
            return [default_strategy() if _batches(run, name) == [1] else "ansible.builtin.host_pinned"]
        # A playbook's second play asks for these. Its hosts are looked up whatever the tags are.
        if run is None and name == "checked":
            try:
                tags.explain_skipped_run()
            except Failure as failure:
                raise AnsibleError(str(failure)) from None
        if name in PLAYS:
            return (run and PLAYS[name](run)) or play_hosts.NOBODY
        own = variables["inventory_hostname"]
        if name in SHARED:
            return (
                _share(run, SHARED[name](run), own, variables["ansible_play_batch"]) if run and not run.halted else []
            )
        return DELEGATES[name](run) if run else [own]
