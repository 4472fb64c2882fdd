#!/usr/bin/python
# Copyright (c) the evenkeel.cluster contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The documentation of node_drain. Its action plugin does the work."""

from __future__ import annotations

DOCUMENTATION = r"""
module: node_drain
short_description: Evict a node's pods, so that its applications keep serving
version_added: 0.1.0
author: The evenkeel.cluster contributors (!UNKNOWN)
description:
  - Cordons the node, waits until a controller manager is at work, waits for the Jobs that an eviction would fail, tries
    each eviction in a dry run, and then evicts the pods.
  - Static pods and those of DaemonSets stay. Pods that can run nowhere else go last.
  - A workload's last ready pod stays until another is ready, also when one play drains several nodes at once. For a
    Deployment's only ready pod, or one whose budget has no margin, the replacement starts first.
  - It records the workloads' ready counts on the Node, for M(evenkeel.cluster.wait_workloads_ready).
  - Pods are followed by UID, so a successor of the same name on another node is left alone.
  - A PodDisruptionBudget is never bypassed, except for the pods that O(delete_pods) or O(allow_downtime) cover.
  - KubeVirt's VMs are live-migrated first, whatever their eviction strategy. Longhorn's share managers go after
    their clients, and its instance managers once no volume needs them. A chart's Job is not evicted in the middle
    of Helm's work.
  - Before it changes anything, it refuses pods that have no controller, data in an emptyDir, workloads that would
    stay down or could not start again, budgets that never allow an eviction, fail-closed webhooks that would not come
    back, VMs that cannot move, and Longhorn volumes that would hold up the drain or fail by it.
  - After a time-out the node stays cordoned. Lift that with M(evenkeel.cluster.node_cordon). Only if a Job outlasts
    the time is the node left as it was found.
options:
  name:
    description: The Node's name. It is required without O(claim).
    type: str
  timeout:
    description:
      - How long to wait for Jobs, and then for the next pod to leave, in seconds or as a duration such as V(10m).
      - A pod that began to shut down in that time gets its grace period and 30 seconds more, even past it.
    type: str
    default: 10m
  leave_pods:
    description: Pods to leave on the node, as C(NAMESPACE/POD). C(*) matches any text.
    type: list
    elements: str
    default: []
  delete_pods:
    description:
      - Pods to delete instead of evicting them, written as in O(leave_pods).
      - They get their grace period, but no budget protects them, and they need no controller.
    type: list
    elements: str
    default: []
  waivers:
    description: Refusals to set aside, as C(ID:OBJECT). The message of a refusal gives the exact text.
    type: list
    elements: str
    default: []
  allow_downtime:
    description:
      - Whether to accept that workloads which cannot run elsewhere are down until the node is uncordoned.
      - Pods to which no other node is open are then deleted despite their budgets.
    type: bool
    default: false
  stop_vms:
    description:
      - VMs to stop instead of migrating them, as C(NAMESPACE/VM) or C(LABEL=VALUE). C(*) in a name matches any text.
      - M(evenkeel.cluster.node_cordon) starts them again when it uncordons the node.
    type: list
    elements: str
    default: []
  migration_timeout:
    description: How long to wait for the next VM to leave the node. O(timeout) begins once all have left.
    type: str
    default: 30m
extends_documentation_fragment:
  - evenkeel.cluster.cluster
  - evenkeel.cluster.cluster.claim
  - evenkeel.cluster.cluster.attributes
seealso:
  - module: evenkeel.cluster.node_cordon
  - module: evenkeel.cluster.wait_volumes_healthy
  - module: evenkeel.cluster.wait_workloads_ready
"""

EXAMPLES = r"""
- name: Drain a node
  evenkeel.cluster.node_drain:
    name: agent-1
    kubeconfig: ~/.kube/production
    timeout: 15m
    delete_pods: [default/debug-*]
    waivers: [statefulset-emptydir:monitoring/prometheus]
"""

RETURN = r"""
evicted:
  description: The pods that were evicted, as C(NAMESPACE/POD).
  type: list
  elements: str
  returned: success
deleted:
  description: The pods that were deleted.
  type: list
  elements: str
  returned: success
left:
  description: The pods that stay on the node.
  type: list
  elements: str
  returned: success
migrated_vms:
  description: The VMs that were live-migrated, as C(NAMESPACE/VM).
  type: list
  elements: str
  returned: success
stopped_vms:
  description: The VMs that were stopped.
  type: list
  elements: str
  returned: success
evicted_jobs:
  description: The Jobs that were still running when their pods were evicted, as C(NAMESPACE/JOB).
  type: list
  elements: str
  returned: success
findings:
  description: What blocks the drain. Each entry has an C(id), an C(object), a C(problem) and a C(remedy).
  type: list
  elements: dict
  returned: failure
"""
