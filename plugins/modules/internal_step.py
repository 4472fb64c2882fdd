#!/usr/bin/python
# Copyright (c) the evenkeel.cluster contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The documentation of internal_step. Its action plugin does the work."""

from __future__ import annotations

DOCUMENTATION = r"""
module: internal_step
short_description: Internal to the collection's playbooks
version_added: 0.1.0
author: The evenkeel.cluster contributors (!UNKNOWN)
description:
  - Carries out one step of a run, on the controller.
  - B(This module is private.) It can change or go in any release.
options:
  step:
    description: The step.
    type: str
    required: true
  hosts:
    description: The cluster's hosts, for the first step.
    type: list
    elements: str
    default: []
  playbook:
    description: The playbook that runs, for the first step.
    type: str
    default: upgrade
    choices: [upgrade, preflight, stage, verify, reboot, status, rollback]
  hook:
    description: The moment whose hook is about to run.
    type: str
"""

EXAMPLES = r"""
- name: Use the playbooks instead, or a public module such as this one
  evenkeel.cluster.node_cordon:
    name: agent-1
"""
