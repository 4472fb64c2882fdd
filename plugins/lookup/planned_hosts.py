# Copyright (c) the evenkeel.cluster contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Gives a play its hosts in the plan's order."""

from __future__ import annotations

DOCUMENTATION = r"""
name: planned_hosts
short_description: The hosts that a run has yet to take, in the plan's order
version_added: 0.1.0
author: The evenkeel.cluster contributors (!UNKNOWN)
description:
  - Use it for the C(hosts) of the play with the role C(evenkeel.cluster.node), after C(evenkeel.cluster.prepare).
  - A node that an earlier run left unfinished comes first, then the servers with their leaders last, then the agents.
  - It matches no host after a failure, after a planned stop, and in check mode.
options:
  _terms:
    description:
      - V(unfinished), V(servers) or V(agents), for a part of the plan. The last two leave out the unfinished nodes.
      - The default is the whole plan.
    type: list
    elements: str
"""

EXAMPLES = r"""
- name: Take one node at a time
  hosts: "{{ query('evenkeel.cluster.planned_hosts') }}"
  serial: 1
  become: true
  roles: [evenkeel.cluster.node]
"""

RETURN = r"""
_raw:
  description: Host names, or a pattern that matches nothing.
  type: list
  elements: str
"""

from typing import Any

from ansible.errors import AnsibleError
from ansible.plugins.lookup import LookupBase

from ..plugin_utils.steps import play_hosts


class LookupModule(LookupBase):  # type: ignore[misc]
    def run(self, terms: list[str], variables: dict[str, Any], **_: object) -> list[str]:
        if unknown := [part for part in terms if part not in play_hosts.PARTS]:
            raise AnsibleError(f"planned_hosts takes unfinished, servers or agents, and not {unknown[0]!r}.")
        run = play_hosts.current_run(variables)
        return [x.host for part in terms or ["all"] for x in play_hosts.planned(run, part)] or play_hosts.NOBODY
