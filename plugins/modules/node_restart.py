#!/usr/bin/python
# Copyright (c) the evenkeel.cluster contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The documentation of node_restart. Its action plugin does the work."""

from __future__ import annotations

DOCUMENTATION = r"""
module: node_restart
short_description: Restart one host cleanly on its release, perhaps with new configuration or new certificates
version_added: 0.1.0
author: The evenkeel.cluster contributors (!UNKNOWN)
description:
  - Stops the service, kills every pod, makes the change and starts the service. This runs on the host as the unit
    C(evenkeel-restart), so it goes on if SSH or the controller dies.
  - Refuses a restart that would cost etcd its quorum, and a configuration with which the service would not start.
  - If the service does not start with the new files, it gets the old ones back, and the task fails. The host does that
    by itself if the controller is gone. With a claim of the role C(evenkeel.cluster.node), the role reverts it.
  - B(It does not drain the node.) It uses the API only with O(claim), to check once more that the other nodes can spare
    this one.
options:
  config_dir:
    description:
      - A folder on the controller. Its files go to the same places under C(/etc/rancher/rke2) or C(/etc/rancher/k3s).
      - A file that ends in C(.j2) is a template, and C(NAME.absent) removes C(NAME).
      - The host is not restarted if its service has started with these files.
    type: str
  rotate_certificates:
    description: Whether to replace the certificates, but no authority. It succeeds once the new ones are served.
    type: bool
    default: false
  keep_pods:
    description: Restart the service and leave the pods running. Only for K3s.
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
attributes:
  diff_mode:
    support: full
    details: It shows the change of the files, with secrets masked.
  idempotent:
    support: partial
    details: Without O(config_dir), each call restarts the host.
seealso:
  - module: evenkeel.cluster.node_drain
  - module: evenkeel.cluster.swap_rke2_binary
"""

EXAMPLES = r"""
- name: Restart this drained host with the files in config/
  evenkeel.cluster.node_restart:
    claim: "{{ claimed.claim }}"
    config_dir: "{{ playbook_dir }}/config"
  become: true
"""

RETURN = r"""
node:
  description: The name of the host's Node.
  type: str
  returned: success
findings:
  description: What went wrong. Each entry has an C(id), an C(object), a C(problem) and a C(remedy).
  type: list
  elements: dict
  returned: failure
"""
