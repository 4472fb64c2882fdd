#!/usr/bin/python
# Copyright (c) the evenkeel.cluster contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The documentation of node_release. Its action plugin does the work."""

from __future__ import annotations

DOCUMENTATION = r"""
module: node_release
short_description: End the claim on a node, so that the next one can be claimed
version_added: 0.1.0
author: The evenkeel.cluster contributors (!UNKNOWN)
description:
  - Takes the node off the list in the cluster's lock, and removes what the drain has recorded on its Node.
  - It refuses a node that still has the claim's cordon. Wait for the workloads and the volumes first.
  - If M(evenkeel.cluster.node_claim) took the lock, this releases it. In the role C(evenkeel.cluster.node), it waits
    for the gates in C(evenkeel_gates) instead, and the run keeps the lock.
options:
  claim:
    description: The C(claim) that M(evenkeel.cluster.node_claim) has returned.
    type: dict
    required: true
  completed:
    description: Whether the work is done. Set it to V(false) in a rescue that has returned the node to service.
    type: bool
    default: true
  reason:
    description:
      - With a reason, the node stays cordoned and is recorded as taken out for repair. Drain it first.
      - No node can be claimed then until the playbook C(evenkeel.cluster.bring_back) has returned it to service.
    type: str
extends_documentation_fragment:
  - evenkeel.cluster.cluster
  - evenkeel.cluster.cluster.attributes
attributes:
  idempotent:
    support: none
    details: A claim can be released once.
seealso:
  - module: evenkeel.cluster.node_claim
"""

EXAMPLES = r"""
- name: Let the next node start
  evenkeel.cluster.node_release:
    claim: "{{ claimed.claim }}"
    kubeconfig: ~/.kube/production
"""

RETURN = r"""
findings:
  description: What went wrong. Each entry has an C(id), an C(object), a C(problem) and a C(remedy).
  type: list
  elements: dict
  returned: failure
"""
