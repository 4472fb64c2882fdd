#!/usr/bin/python
# Copyright (c) the evenkeel.cluster contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The documentation of wait_workloads_ready. Its action plugin does the work."""

from __future__ import annotations

DOCUMENTATION = r"""
module: wait_workloads_ready
short_description: Wait until the workloads that a drain evicted are back
version_added: 0.1.0
author: The evenkeel.cluster contributors (!UNKNOWN)
description:
  - M(evenkeel.cluster.node_drain) records on the Node how many ready pods each workload had. This module waits until
    each has that many again, whether a Deployment, a StatefulSet or an operator's resource owns the pods. It also
    waits for the node's DaemonSet pods that were ready.
  - A workload that is scaled down or deleted meanwhile is followed. One that had 2 of 3 pods ready must return to 2.
  - Run it after the uncordon. It removes the record when it succeeds. Without a record, it only waits for the Node to
    be Ready.
  - With O(claim), it also waits for the VMs that the drain stopped and until the service has been up for 10 seconds,
    and the record stays until M(evenkeel.cluster.node_release).
  - A failure quotes the reason that Kubernetes gives, such as the scheduler's message or C(ReplicaFailure).
options:
  name:
    description: The Node's name. It is required without O(claim).
    type: str
  state:
    description:
      - V(ready) waits, after the uncordon, until the workloads are back.
      - V(started) waits, after the drain, until the replacements that were scheduled on other nodes have started. If
        they cannot start there, the node is still as it was and can take its pods back.
    type: str
    choices: [ready, started]
    default: ready
  soak:
    description:
      - With O(state=ready), how long the Node must first stay Ready.
      - With O(claim), its service must not crash in that time either, and a request to stop the run cuts it short.
    type: str
    default: 0s
  timeout:
    description: How long to wait, in seconds or as a duration such as V(10m).
    type: str
    default: 10m
  waivers:
    description: Workloads not to wait for, as C(workload-not-ready:NAMESPACE/NAME).
    type: list
    elements: str
    default: []
extends_documentation_fragment:
  - evenkeel.cluster.cluster
  - evenkeel.cluster.cluster.claim
  - evenkeel.cluster.cluster.attributes
attributes:
  check_mode:
    support: partial
    details: It lists the workloads, and does not wait.
seealso:
  - module: evenkeel.cluster.node_drain
  - module: evenkeel.cluster.node_cordon
"""

EXAMPLES = r"""
- name: Open the node to pods again
  evenkeel.cluster.node_cordon:
    name: agent-1
    state: uncordoned
    kubeconfig: ~/.kube/production

- name: Wait until its workloads are back
  evenkeel.cluster.wait_workloads_ready:
    name: agent-1
    kubeconfig: ~/.kube/production
"""

RETURN = r"""
workloads:
  description: The workloads that it waited for, each with its C(kind), C(namespace), C(name) and C(ready) count.
  type: list
  elements: dict
  returned: success
interruptions:
  description:
    - The workloads that lost their last ready pod to the drain.
    - Each has a C(kind), a C(namespace), a C(name), the C(node), the time C(since) when it was down, and for how many
      C(seconds).
  type: list
  elements: dict
  returned: success
findings:
  description: What is not back. Each entry has an C(id), an C(object), a C(problem) and a C(remedy).
  type: list
  elements: dict
  returned: failure
"""
