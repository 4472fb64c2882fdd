#!/usr/bin/python
# Copyright (c) the evenkeel.cluster contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The documentation of wait_volumes_healthy. Its action plugin does the work."""

from __future__ import annotations

DOCUMENTATION = r"""
module: wait_volumes_healthy
short_description: Wait until Longhorn, Ceph and Postgres are healthy, or a node's volumes are detached
version_added: 0.1.0
author: The evenkeel.cluster contributors (!UNKNOWN)
description:
  - Judges each attached Longhorn volume by its replicas, its engine and their nodes. A detached one is not unhealthy.
  - Waits until each Rook-Ceph cluster has its OSDs and monitors up and no degraded data, by a status that is newer than
    their start. Other health warnings and external clusters are ignored.
  - Waits until each CloudNativePG cluster has its instances ready and a settled primary. Hibernated clusters and
    fenced instances are ignored.
  - With O(claim), it requires only the health that Ceph and Postgres had at the claim. Without one, it does not know
    what was unhealthy before, so name that in O(waivers).
  - Fails at once when waiting cannot help, and names the nodes to uncordon or the volume to fix.
  - Without any of the three it returns at once. An error of the API is never taken for that.
  - It changes nothing, and waits in check mode too.
options:
  state:
    description:
      - V(healthy) waits for every Longhorn volume, Rook-Ceph cluster and CloudNativePG cluster.
      - V(detached) waits, after a drain, until the volumes of any CSI driver have left O(node), and until Longhorn's
        shared volumes serve again. The volumes of pods that are still there are not waited for, unless they keep a
        Longhorn engine on the node.
    type: str
    choices: [healthy, detached]
    default: healthy
  node:
    description:
      - With V(healthy), a node that has just been restarted and uncordoned. Longhorn must be back on it too.
      - With V(detached), the drained node. It is required then.
      - With O(claim), the default is the claimed node.
    type: str
  timeout:
    description: How long to wait at most, in seconds or as a duration such as V(10m).
    type: str
    default: 6h
  stall_timeout:
    description: How long to wait while nothing makes progress.
    type: str
    default: 15m
  stable_for:
    description:
      - How long the volumes must look healthy, because Longhorn reports a failure some seconds late.
      - With O(claim), this applies only to a cluster that has Longhorn volumes.
    type: str
    default: 15s
  waivers:
    description: Findings to set aside, as C(ID:OBJECT). The message of a failure gives the exact text.
    type: list
    elements: str
    default: []
extends_documentation_fragment:
  - evenkeel.cluster.cluster
  - evenkeel.cluster.cluster.claim
  - evenkeel.cluster.cluster.attributes
seealso:
  - module: evenkeel.cluster.node_drain
"""

EXAMPLES = r"""
- name: After the drain, wait until nothing is attached
  evenkeel.cluster.wait_volumes_healthy:
    state: detached
    node: agent-1
    kubeconfig: ~/.kube/production

- name: After the uncordon, wait for the rebuilds
  evenkeel.cluster.wait_volumes_healthy:
    node: agent-1
    kubeconfig: ~/.kube/production
    waivers: [volume-degraded:ci/cache, postgres-not-recovered:ci/*]
"""

RETURN = r"""
longhorn:
  description: Whether Longhorn is installed.
  type: bool
  returned: success
ceph:
  description: Whether Rook runs a Ceph cluster on these nodes.
  type: bool
  returned: success, with O(state=healthy)
postgres:
  description: Whether there is a CloudNativePG cluster.
  type: bool
  returned: success, with O(state=healthy)
findings:
  description: What went wrong. Each entry has an C(id), an C(object), a C(problem) and a C(remedy).
  type: list
  elements: dict
  returned: failure
"""
