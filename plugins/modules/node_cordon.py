#!/usr/bin/python
# Copyright (c) the evenkeel.cluster contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The documentation of node_cordon. Its action plugin does the work."""

from __future__ import annotations

DOCUMENTATION = r"""
module: node_cordon
short_description: Cordon a node, or lift a cordon that this collection made
version_added: 0.1.0
author: The evenkeel.cluster contributors (!UNKNOWN)
description:
  - Marks a Node unschedulable, and records in the same patch that the cordon is this collection's.
  - A cordon that someone else made is never taken over and never lifted.
  - An uncordon also gives their run state back to the VMs that M(evenkeel.cluster.node_drain) stopped on the node,
    and removes the spare pods of a drain that was killed.
options:
  name:
    description: The Node's name. It is required without O(claim).
    type: str
  state:
    description: Whether the node should be closed to new pods.
    type: str
    choices: [cordoned, uncordoned]
    default: cordoned
extends_documentation_fragment:
  - evenkeel.cluster.cluster
  - evenkeel.cluster.cluster.claim
  - evenkeel.cluster.cluster.attributes
seealso:
  - module: evenkeel.cluster.node_drain
"""

EXAMPLES = r"""
- name: Close a node to new pods
  evenkeel.cluster.node_cordon:
    name: agent-1
    kubeconfig: ~/.kube/production

- name: Open it again, with the admin kubeconfig of a server
  evenkeel.cluster.node_cordon:
    name: agent-1
    state: uncordoned
  delegate_to: server-1
  become: true
"""

RETURN = r"""
cordoned:
  description: Whether the node is cordoned now.
  type: bool
  returned: success
foreign:
  description: Whether it has a cordon that someone else made.
  type: bool
  returned: success
started_vms:
  description: The VMs that were given their run state back, as C(NAMESPACE/VM).
  type: list
  elements: str
  returned: success
findings:
  description: What went wrong. Each entry has an C(id), an C(object), a C(problem) and a C(remedy).
  type: list
  elements: dict
  returned: failure
"""
