#!/usr/bin/python
# Copyright (c) the evenkeel.cluster contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The documentation of wait_node_ready. Its action plugin does the work."""

from __future__ import annotations

DOCUMENTATION = r"""
module: wait_node_ready
short_description: Wait until a node is Ready, and prove that a pod works on it
version_added: 0.1.0
author: The evenkeel.cluster contributors (!UNKNOWN)
description:
  - Waits until the host's service is up and its Node is Ready. A service that keeps crashing is not up.
  - Then starts a probe pod on the node, which may be cordoned, and one on another node. It checks that the pod starts
    and gets an address (V(pod-starts)), reaches the other pod (V(reaches-pod)), is reached from it
    (V(reached-by-pod)), reaches the API's Service (V(api-service)), and gets an answer from cluster DNS
    (V(cluster-dns)).
  - The probe pods use each node's own pause image and meet the restricted Pod Security level. They are removed at the
    end, or by Kubernetes if the playbook is killed.
  - With O(claim), a Node that keeps its version must send a new heartbeat, as it stays Ready for a time when down.
  - Run it as root on the node's own host. It also connects to the host of the other node, which it finds in the
    inventory by that Node's name or address. Without such a host, the checks between nodes are not made.
options:
  name:
    description: The Node's name. The task fails if its host is another Node. The default is the host's own Node.
    type: str
  version:
    description:
      - The release that the kubelet must run, such as V(v1.33.4+rke2r1).
      - With O(claim), the default is the release that the node was restarted on. Otherwise any will do.
    type: str
  require:
    description:
      - The checks that must pass. Give it the RV(passed) of a call from before the restart, or an empty list to
        require nothing.
      - The default is what passed on this node when the playbooks last recorded a baseline. Without a baseline, the
        pod must start, and must be able to do what a pod on the other nodes can.
    type: list
    elements: str
    choices: [pod-starts, reaches-pod, reached-by-pod, api-service, cluster-dns]
  timeout:
    description:
      - How long to wait for the service, for the Node and for the checks, each, in seconds or as a duration such as
        V(10m).
      - A check that keeps failing ends the wait after 90 seconds, unless the node's CNI or kube-proxy is still
        starting.
    type: str
    default: 15m
  waivers:
    description: Failures to set aside, as C(ID:OBJECT). The message of a failure gives the exact text.
    type: list
    elements: str
    default: []
requirements:
  - RKE2 or K3s, systemd, Python 3.8 or later and root, on the hosts
extends_documentation_fragment:
  - evenkeel.cluster.cluster
  - evenkeel.cluster.cluster.claim
  - evenkeel.cluster.cluster.attributes
attributes:
  check_mode:
    support: partial
    details: It creates no pod, and returns every check as V(not-checked).
seealso:
  - module: evenkeel.cluster.swap_rke2_binary
"""

EXAMPLES = r"""
- name: See what works before the restart
  evenkeel.cluster.wait_node_ready:
    kubeconfig: ~/.kube/production
    require: []
  become: true
  register: before

- name: Require the same after the restart
  evenkeel.cluster.wait_node_ready:
    kubeconfig: ~/.kube/production
    version: v1.33.4+rke2r1
    require: "{{ before.passed }}"
  become: true
"""

RETURN = r"""
node:
  description: The name of the host's Node.
  type: str
  returned: success
passed:
  description: The checks that passed, and that a new pod should pass again.
  type: list
  elements: str
  returned: success
checks:
  description:
    - Each check's C(state), which is V(passed), V(failed) or V(not-checked), and the C(cause) if it did not pass.
    - Cluster DNS is not checked while all its pods wait for this node's uncordon. Call the module again after that.
      With O(claim), M(evenkeel.cluster.wait_workloads_ready) does so.
  type: dict
  returned: success
findings:
  description: What went wrong. Each entry has an C(id), an C(object), a C(problem) and a C(remedy).
  type: list
  elements: dict
  returned: failure
"""
