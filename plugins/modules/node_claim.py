#!/usr/bin/python
# Copyright (c) the evenkeel.cluster contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The documentation of node_claim. Its action plugin does the work."""

from __future__ import annotations

DOCUMENTATION = r"""
module: node_claim
short_description: Wait until the cluster can spare a node, and claim it under the cluster's lock
version_added: 0.1.0
author: The evenkeel.cluster contributors (!UNKNOWN)
description:
  - Takes the cluster's lock, which the collection's playbooks take too. It fails while another run holds the lock, and
    takes over from one that has shown no life for 20 seconds.
  - Waits until no other node is cordoned or NotReady, etcd keeps its quorum without this one, and Longhorn, Rook-Ceph
    and CloudNativePG are healthy. It also checks that the host's service would start again.
  - Give its RV(claim) to the other modules, and end with M(evenkeel.cluster.node_release). Until then a process on the
    controller renews the lock, so your own tasks may take as long as they need.
  - If the playbook fails or is killed after the cordon, the node stays unfinished. No other node can be claimed until
    this one has been claimed again and released.
  - Run it as root on the node's own host, in a play with one host at a time.
options:
  timeout:
    description: How long to wait for etcd and the other nodes, in seconds or as a duration such as V(10m).
    type: str
    default: 5m
  waivers:
    description: Refusals to set aside, as C(ID:OBJECT). They also count for each module that is given the claim.
    type: list
    elements: str
    default: []
  allow_downtime:
    description: Whether to accept that workloads which cannot run elsewhere are down until the node is uncordoned.
    type: bool
    default: false
  claim:
    description: A claim to check again, as another node may have failed during a long drain. Nothing else is done then.
    type: dict
  run:
    description:
      - The id of a run that the role C(evenkeel.cluster.prepare) has begun. The role C(evenkeel.cluster.node) sets it.
      - That run's lock, plan and variables then take the place of O(timeout), O(waivers) and O(allow_downtime). The
        claim is empty if the plan has no work for the host, or if the run has stopped.
    type: str
requirements:
  - RKE2 or K3s, systemd, Python 3.8 or later and root, on the host
extends_documentation_fragment:
  - evenkeel.cluster.cluster
  - evenkeel.cluster.cluster.attributes
attributes:
  check_mode:
    details: It waits as usual, takes no lock, and returns a claim for tasks in check mode.
  idempotent:
    support: none
    details: A second claim before the release finds the lock held.
seealso:
  - module: evenkeel.cluster.node_release
"""

EXAMPLES = r"""
- name: Wait until the cluster can spare this node
  evenkeel.cluster.node_claim:
    kubeconfig: ~/.kube/production
  become: true
  register: claimed

- name: Drain it
  evenkeel.cluster.node_drain:
    claim: "{{ claimed.claim }}"
    kubeconfig: ~/.kube/production
  become: true
"""

RETURN = r"""
claim:
  description: What the other modules take as their option C(claim). It holds until ansible-playbook ends.
  type: dict
  returned: success
node:
  description: The name of the host's Node.
  type: str
  returned: when the node is claimed
version:
  description: The release that the node is to run.
  type: str
  returned: when the node is claimed with O(run)
cordon:
  description: Whether the node needs a cordon. An interrupted run may have got past its restart.
  type: bool
  returned: when the node is claimed with O(run)
restart:
  description: Whether it needs a restart. One that is taken out for repair does not.
  type: bool
  returned: when the node is claimed with O(run)
swap:
  description: Whether that is for M(evenkeel.cluster.swap_rke2_binary), and not for M(evenkeel.cluster.node_restart).
  type: bool
  returned: when the node is claimed with O(run)
config_dir:
  description: The folder with the files that it is to get, if the run changes the configuration.
  type: str
  returned: when the node is claimed with O(run)
rotate_certificates:
  description: Whether it is to get new certificates.
  type: bool
  returned: when the node is claimed with O(run)
reason:
  description: Why it is taken out for repair, if it is.
  type: str
  returned: when the node is claimed with O(run)
drain:
  description: Whether it needs a drain first.
  type: bool
  returned: when the node is claimed with O(run)
soak:
  description: Whether it is to soak. The very last node does not.
  type: bool
  returned: when the node is claimed with O(run)
hooks:
  description: The hooks that are set for it, such as V(after_drain).
  type: list
  elements: str
  returned: when the node is claimed with O(run)
findings:
  description: What stands in the way. Each entry has an C(id), an C(object), a C(problem) and a C(remedy).
  type: list
  elements: dict
  returned: failure
"""
