#!/usr/bin/python
# Copyright (c) the evenkeel.cluster contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

DOCUMENTATION = r"""
module: _begin_run
short_description: Begins a run, and checks its variables
options:
  job:
    description: The kind of run.
    type: str
    required: true
    choices:
      [upgrade, preflight, stage, reboot, configure, rotate_certificates,
       take_out, bring_back, verify, status, rollback]
  hosts:
    description: The cluster's hosts.
    type: list
    elements: str
    default: []
  takes_hops:
    description: Whether the playbook can take a route of several hops.
    type: bool
    default: false
extends_documentation_fragment: [evenkeel.cluster.cluster.private]
"""
EXAMPLES = "# fmt: text\nOnly the collection uses it.\n"
