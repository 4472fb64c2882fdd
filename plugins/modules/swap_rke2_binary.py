#!/usr/bin/python
# Copyright (c) the evenkeel.cluster contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The documentation of swap_rke2_binary. Its action plugin does the work."""

from __future__ import annotations

DOCUMENTATION = r"""
module: swap_rke2_binary
short_description: Restart one host cleanly on another release of RKE2 or K3s
version_added: 0.1.0
author: The evenkeel.cluster contributors (!UNKNOWN)
description:
  - This module is also called C(evenkeel.cluster.swap_binary).
  - Verifies a release on the controller, stages it on the host, and imports its images. A host without image
    archives pulls them from its registries, and one that is installed from RPMs downloads the new ones.
  - Then stops the service, kills every pod, replaces the installed files and starts the service. This runs on the
    host as the unit C(evenkeel-restart), so it goes on if SSH or the controller dies. A later call attaches to it.
  - Succeeds once the service, and on a server the control plane, run the new release with no process of an older
    one left.
  - Refuses a downgrade, a server's skipped minor version, a restart that would cost etcd its quorum, and a host whose
    configuration would keep the service from starting.
  - If the new release does not start, the old one is started again where that is safe, and the task fails. The host
    does that by itself if the controller is gone.
  - The old release's image archives stay in place, for nodes may still need them. The playbook moves them aside.
  - B(It does not drain the node.) It uses the API only with O(claim), to check once more that the other nodes can spare
    this one.
  - With a claim of the role C(evenkeel.cluster.node), the run has staged the release, C(evenkeel_reboot) can end the
    restart in a reboot, and the revert is left to the role.
options:
  version:
    description: The release to run, such as V(v1.33.4+rke2r1) or V(v1.33.4+k3s1). A channel will not do.
    type: str
    required: true
  artifacts:
    description:
      - A folder on the controller or a mirror's URL. The release's files lie directly in it, or in a subfolder
        named for the version.
      - The default is upstream's release page.
    type: str
  artifacts_ca:
    description: The mirror's certificate authority, as a file on the controller or as PEM text.
    type: str
  keep_pods:
    description: Restart the service and leave the pods running. Only for a patch release of K3s.
    type: bool
    default: false
  timeout:
    description: How long the restart may make no progress, in seconds or as a duration such as V(10m).
    type: str
    default: 15m
  waivers:
    description: Refusals to set aside, as C(ID:OBJECT). The message of a refusal gives the exact text.
    type: list
    elements: str
    default: []
requirements:
  - RKE2 or K3s, systemd, Python 3.8 or later and root, on the host
extends_documentation_fragment:
  - evenkeel.cluster.cluster
  - evenkeel.cluster.cluster.claim
  - evenkeel.cluster.cluster.attributes
seealso:
  - module: evenkeel.cluster.node_drain
"""

EXAMPLES = r"""
- name: Restart this host on the new release
  evenkeel.cluster.swap_rke2_binary:
    version: v1.33.4+rke2r1
    artifacts: /srv/rke2
  become: true

- name: Take a patch release of K3s, and leave the pods running
  evenkeel.cluster.swap_binary:
    version: v1.33.5+k3s1
    keep_pods: true
  become: true
"""

RETURN = r"""
node:
  description: The name of the host's Node.
  type: str
  returned: success
role:
  description: V(server) or V(agent).
  type: str
  returned: success
previous:
  description: The release that the host ran before.
  type: str
  returned: success
  sample: v1.32.3+rke2r1
version:
  description: The release that it runs now.
  type: str
  returned: success
  sample: v1.33.4+rke2r1
findings:
  description: What went wrong. Each entry has an C(id), an C(object), a C(problem) and a C(remedy).
  type: list
  elements: dict
  returned: failure
"""
